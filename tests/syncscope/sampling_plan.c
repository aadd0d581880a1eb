/* The sampler's plan, on simulated time. */
#include "host/profile/sampling_plan.h"

#include "model/common.h"

#define RUN_TIME (600 * SECOND)
#define TICK_COST (800 * MICROSECOND)

/* In each cycle a thread waits at first, during a hold that has two phases. */
struct load {
    int64_t cycle, first, second;
    bool is_busy;
};

struct outcome {
    int64_t weights[3]; /* the two phases, and then the rest */
    int64_t waiting_ticks, cost;
};

static struct outcome sample(struct load load, int64_t run_time)
{
    struct sampling_plan plan = sampling_plan_start(SECOND);
    struct outcome outcome = {0};

    for (int64_t now = plan.next_poll; now < SECOND + run_time; now = plan.next_poll) {
        const int64_t phase = now % load.cycle;
        const int part = (phase >= load.first) + (phase >= load.first + load.second);
        const int64_t weight = sampling_plan_poll(&plan, now, part < 2, load.is_busy);

        if (!weight)
            continue;
        outcome.weights[part] += weight;
        outcome.waiting_ticks += part < 2;
        outcome.cost += TICK_COST;
        sampling_plan_charge(&plan, part < 2, TICK_COST, load.is_busy);
    }
    return outcome;
}

TEST(the_phases_of_an_occasional_hold_get_their_true_shares)
{
    static const struct load loads[] = {
        {60 * MILLISECOND, 3 * MILLISECOND, 6 * MILLISECOND, true},
        {60 * MILLISECOND, 3 * MILLISECOND, 6 * MILLISECOND, false},
        {80 * MILLISECOND, 5 * MILLISECOND, 15 * MILLISECOND, true},
        {300 * MILLISECOND, 100 * MILLISECOND, 100 * MILLISECOND, true},
        {20 * MILLISECOND, 100 * MICROSECOND, 400 * MICROSECOND, true},
    };

    for (const struct load *load = loads; load < loads + COUNT_OF(loads); load++) {
        const struct outcome outcome = sample(*load, RUN_TIME);
        const int64_t waited = outcome.weights[0] + outcome.weights[1];
        const int64_t truth = 100 * load->first / (load->first + load->second);

        assert_in_range(100 * outcome.weights[0], (truth - 4) * waited, (truth + 4) * waited);
        assert_in_range(100 * waited / (RUN_TIME / load->cycle * (load->first + load->second)), 90,
                        110);
    }
}

TEST(a_busy_machine_pays_under_two_percent_and_mostly_for_the_waiting)
{
    const struct outcome outcome =
        sample((struct load){20 * MILLISECOND, MILLISECOND, MILLISECOND, true}, RUN_TIME);

    assert_true(outcome.cost < RUN_TIME / 50);
    assert_true(outcome.waiting_ticks * TICK_COST > outcome.cost / 2);
}

TEST(a_short_run_loses_little_after_its_last_tick)
{
    for (int64_t run = 100 * MILLISECOND; run < 3 * SECOND; run += 7 * MILLISECOND)
        assert_true(sample((struct load){SECOND, 0, 0, true}, run).weights[2] > run / 5 * 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_phases_of_an_occasional_hold_get_their_true_shares),
        cmocka_unit_test(a_busy_machine_pays_under_two_percent_and_mostly_for_the_waiting),
        cmocka_unit_test(a_short_run_loses_little_after_its_last_tick),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
