#include "agent/explore/strategy.h"

#include "agent/explore/census_taker.h"
#include "agent/explore/priorities.h"
#include "agent/explore/search_random.h"
#include "agent/explore/steering.h"
#include "agent/explore/uniform_sampling.h"
#include "agent/explore/unusual_wakes.h"
#include "agent/explore/wait_condition.h"
#include "agent/explore/weak_choices.h"

enum algorithm {
    /* At random steps, every thread gets a new random priority. */
    RANDOM_WALK,
    /* Burckhardt et al. 2010: at a few random steps the running thread gets the lowest priority. */
    PCT,
    /*
     * Yuan et al. 2018: each step draws a new priority for its own thread, and for every thread
     * whose next step conflicts with it.
     */
    PARTIAL_ORDER,
    /*
     * A thread often gets the lowest priority at a call or a fence, and never at an access. Its
     * stores then stay invisible while other threads complete whole operations.
     */
    STALL,
    UNIFORM,  /* see uniform_sampling.h. Its other steps are those of a random walk */
    STEERING, /* see steering.h */
};

enum {
    MAX_CHANGE_POINTS = 5,
    /* Without an occasional shuffle, two threads that keep waking each other starve a third. */
    STEPS_BETWEEN_SHUFFLES = 2048,
};

#define ACCESSES (1U << OP_READ | 1U << OP_WRITE | 1U << OP_LOAD | 1U << OP_STORE | 1U << OP_MODIFY)

static struct strategy {
    enum algorithm algorithm;
    uint32_t rarity; /* a random walk or a stall acts at one step in this many */
    uint32_t steps;  /* the number of calls of update_priorities() so far */
    uint32_t change_points[MAX_CHANGE_POINTS]; /* for PCT: values of `steps` */
    /* The run's *focus*: the steps at which priorities may change, besides blocking and polling. */
    uint32_t operations;   /* one bit for each enum operation */
    uint32_t place_rarity; /* one place in this many */
    bool lowers_pollers;   /* HINT_POLLS gives a thread the lowest priority */
    bool lowers_sleepers;  /* so does blocking: a waker then goes on before the thread it woke */
} strategy;

static enum algorithm draw_algorithm(void)
{
    static const enum algorithm shares[] = {
        RANDOM_WALK, RANDOM_WALK, PCT,      PCT,      PARTIAL_ORDER, STALL,
        UNIFORM,     UNIFORM,     STEERING, STEERING, STEERING,      STEERING,
    };
    const enum algorithm algorithm = shares[random_below(sizeof shares / sizeof *shares)];

    return algorithm == UNIFORM && !uniform_start() ? RANDOM_WALK : algorithm;
}

/* Most bugs involve few operations and addresses, and a narrow focus finds them sooner. */
static void draw_focus(void)
{
    strategy.operations = UINT32_MAX;
    strategy.place_rarity = 1;
    if (strategy.algorithm == STALL) {
        strategy.operations = ~ACCESSES;
    } else if (strategy.algorithm != STEERING) {
        strategy.operations = one_in(4) ? UINT32_MAX : random_below(UINT32_MAX);
        strategy.place_rarity += one_in(2) ? random_below(4) : 0;
    } else if (one_in(2)) { /* Its kinds of step are a focus already. */
        strategy.operations = random_below(UINT32_MAX);
        strategy.place_rarity <<= random_below(3);
    }
}

void strategy_start(uint64_t seed, uint32_t default_choices)
{
    if (!seed)
        return;
    random_start(seed);
    strategy.algorithm = draw_algorithm();
    strategy.rarity = strategy.algorithm == STALL ? 2 + random_below(2) : 1U << random_below(7);
    strategy.lowers_pollers = one_in(2);
    strategy.lowers_sleepers = one_in(2);
    draw_focus();

    /* Threads that contend take more steps than they do under the default policy. */
    const uint32_t length = 2 + (default_choices << random_below(3)) / strategy.place_rarity /
                                    (strategy.operations == UINT32_MAX ? 1 : 4);
    if (strategy.algorithm == PCT) {
        for (uint32_t i = 0, count = 1 + random_below(MAX_CHANGE_POINTS); i < count; i++)
            strategy.change_points[i] = 1 + random_below(length);
    }
    if (strategy.algorithm == STEERING)
        steering_start();
    unusual_wakes_start(length);
    weak_choices_start(strategy.algorithm == STALL);
}

void strategy_add_thread(struct explored_thread *thread)
{
    priority_draw(thread);
}

static bool is_in_focus(struct step step)
{
    return (strategy.operations >> step.operation & 1) &&
           random_for_key(place_of(step.address), strategy.place_rarity) == 0;
}

static void apply_algorithm(struct explored_thread *self)
{
    switch (strategy.algorithm) {
    case RANDOM_WALK:
    case UNIFORM:
        if (one_in(strategy.rarity))
            priorities_shuffle();
        break;
    case PCT:
        for (size_t i = 0; i < MAX_CHANGE_POINTS; i++) {
            if (strategy.change_points[i] == strategy.steps)
                priority_lower(self);
        }
        break;
    case PARTIAL_ORDER:
        priority_draw(self);
        break;
    case STALL:
        if (one_in(strategy.rarity))
            priority_lower(self);
        break;
    case STEERING:
        steering_note_arrival(self);
        break;
    }
}

static void update_priorities(struct explored_thread *self, enum yield_hint hint)
{
    if (++strategy.steps % STEPS_BETWEEN_SHUFFLES == 0) {
        priorities_shuffle();
        if (strategy.algorithm == UNIFORM)
            uniform_draw_next_user();
    }
    if (self->wait && self->wait->deadline != NO_DEADLINE)
        priority_draw(self);
    apply_algorithm(self);
    if (hint == HINT_YIELDS || (hint == HINT_POLLS && strategy.lowers_pollers) ||
        (self->wait && strategy.lowers_sleepers))
        priority_lower(self);
}

/* Returns the thread of the highest priority that can run or may time out, or else NULL. */
static struct explored_thread *find_best(void)
{
    const int64_t timeout_limit = early_timeout_limit();
    const bool is_uniform = strategy.algorithm == UNIFORM;
    struct explored_thread *best = NULL;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[i];

        if ((!best || thread->priority > best->priority) &&
            (thread_can_run(thread) || thread->wait->deadline < timeout_limit) &&
            !(is_uniform && uniform_holds(thread)))
            best = thread;
    }
    /* A lowered thread may be polling for one that is held back. */
    if (is_uniform && (!best || priority_is_lowered(best))) {
        struct explored_thread *released = uniform_release();

        if (released && (!best || released->priority > best->priority))
            return released;
    }
    return best;
}

uint32_t strategy_choose_thread(struct explored_thread *self, enum yield_hint hint,
                                uint32_t by_default)
{
    enum wake_reason reason = WAKES_NORMALLY;
    const struct explored_thread *early = early_wake_find(&reason);

    if (hint != HINT_NONE || self->wait || is_in_focus(self->next))
        update_priorities(self, hint);
    if (early)
        return thread_choice(early->number, reason);

    const struct explored_thread *best = find_best();
    if (!best)
        return by_default;
    if (thread_can_run(best))
        return thread_choice(best->number, wake_is_late(best) ? WAKES_BY_TIMEOUT : WAKES_NORMALLY);
    early_timeout_note();
    return thread_choice(best->number, WAKES_BY_TIMEOUT);
}

void strategy_note_chosen(const struct explored_thread *thread)
{
    if (control_block->request.takes_census)
        census_count_step(thread);
    else if (strategy.algorithm == PARTIAL_ORDER)
        priorities_draw_conflicting(thread->next);
    else if (strategy.algorithm == UNIFORM)
        uniform_note_step(thread);
    else if (strategy.algorithm == STEERING)
        steering_note_step(thread);
}

uint32_t strategy_choose_option(enum operation operation, uint32_t count)
{
    switch (operation) {
    case OP_PICK_VALUE:
        return weak_choose_value(count);
    case OP_PICK_PLACE:
        return weak_choose_place(count);
    case OP_PICK_FAILURE:
        return weak_choose_failure();
    default:
        return random_below(count);
    }
}
