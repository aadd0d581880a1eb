/* The parking lot's own calls. The chaos thread wakes and moves whoever the workers have parked. */
#include <inttypes.h>

#include "stress/stress.h"

enum {
    KEYS = 4,
    WAKE_TOKEN = 0x5eed,
};

static char addresses[KEYS / 2];
static uint64_t unparked; /* the chaos thread's */

/* How many are queued on each key. Each is guarded by the key's bucket. */
static int64_t queued[KEYS];

static sync_park_key_t key_at(size_t index)
{
    return sync_park_key(&addresses[index / 2], (uint32_t)index % 2);
}

static bool count_arrival(void *count)
{
    ++*(int64_t *)count;
    return true;
}

static void count_timeout(void *context, sync_park_key_t key, bool more_waiters)
{
    int64_t *count = &queued[((const char *)key.address - addresses) * 2 + key.kind];

    (void)context;
    REQUIRE((--*count > 0) == more_waiters, "a timeout misreported who else waits");
}

static void parking_step(struct worker *worker)
{
    const size_t index = roll(worker, KEYS);
    const sync_deadline_t deadline = roll(worker, 2) ? soon(worker) : sync_deadline_never();
    const sync_park_options_t options = {.validate = count_arrival,
                                         .timed_out = count_timeout,
                                         .context = &queued[index],
                                         .token = roll(worker, 3)};
    uintptr_t token = 0;

    if (sync_parkinglot_park(key_at(index), &options, deadline, &token) == SYNC_PARK_UNPARKED) {
        REQUIRE(token == WAKE_TOKEN, "an unparked thread got the wrong token");
        worker->count++;
    } else {
        require_passed(deadline);
    }
}

struct move {
    size_t from, to;
};

static uintptr_t count_departures(void *context, sync_unpark_result_t result)
{
    const struct move *move = context;

    unparked += result.unparked;
    queued[move->from] -= (int64_t)(result.unparked + result.requeued);
    if (result.requeued)
        queued[move->to] += (int64_t)result.requeued;
    REQUIRE((queued[move->from] > 0) == result.more_waiters, "an unpark misreported who is left");
    return WAKE_TOKEN;
}

static sync_unpark_choice_t choose_by_token(void *context, uintptr_t token)
{
    (void)context;
    return (sync_unpark_choice_t)token;
}

static void wake_some(struct worker *worker, const pthread_t *workers)
{
    const size_t from = roll(worker, KEYS);
    struct move move = {from, (from + 1 + roll(worker, KEYS - 1)) % KEYS};
    const sync_requeue_options_t options = {NULL, count_departures, &move, roll(worker, 2),
                                            roll(worker, 4)};
    const uint32_t draw = roll(worker, 8);

    (void)workers;
    if (draw == 0)
        sync_parkinglot_unpark_all(key_at(from), count_departures, &move);
    else if (draw == 1)
        sync_parkinglot_unpark_one(key_at(from), count_departures, &move);
    else if (draw == 2)
        sync_parkinglot_unpark_filter(key_at(from), choose_by_token, count_departures, &move);
    else
        sync_parkinglot_requeue(key_at(from), key_at(move.to), &options);
    dawdle(worker);
}

void stress_parking(const struct trial *trial)
{
    const uint64_t woken = run_workers(trial, NULL, parking_step, wake_some);

    REQUIRE(woken == unparked, "%" PRIu64 " threads were unparked, but %" PRIu64 " returned so",
            unparked, woken);
}
