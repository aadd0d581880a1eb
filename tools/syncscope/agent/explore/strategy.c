#include "agent/explore/strategy.h"

#include "agent/explore/wait_condition.h"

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
     * A thread gets the lowest priority before some random kinds of step, where a kind is an
     * operation on an address. There are far fewer kinds than steps, so this finds the one thread
     * in a hundred that matters.
     */
    DELAY,
    /*
     * A thread often gets the lowest priority at a call or a fence, and never at an access. Its
     * stores then stay invisible while other threads complete whole operations.
     */
    STALL,
    ALGORITHM_COUNT,
};

enum {
    MAX_CHANGE_POINTS = 5,
    MAX_EARLY_WAKES = 3, /* spurious wakes and EINTRs */
    MAX_EARLY_TIMEOUTS = 8,
    /* Without an occasional shuffle, two threads that keep waking each other starve a third. */
    STEPS_BETWEEN_SHUFFLES = 2048,
};

#define ACCESSES (1U << OP_READ | 1U << OP_WRITE | 1U << OP_LOAD | 1U << OP_STORE | 1U << OP_MODIFY)

static struct strategy {
    uint64_t random; /* the state of the generator */
    uint64_t salt;   /* for choices that must be the same each time that an address comes up */
    enum algorithm algorithm;
    uint32_t rarity; /* the algorithm acts at one step, or one kind of step, in this many */
    uint32_t steps;  /* the number of calls of update_priorities() so far */
    uint32_t length; /* an estimate of that number at the end of the run */
    uint32_t change_points[MAX_CHANGE_POINTS]; /* for PCT: values of `steps` */
    int64_t lowest_priority;
    unsigned early_wakes, early_timeouts; /* how many more this run may make */
    uint32_t stale_in_eight;              /* the chance that a load reads a stale value if it can */
    bool fails_spuriously;                /* a weak compare-and-swap may */
    /* The run's *focus*: the steps at which priorities may change, besides blocking and polling. */
    uint32_t operations;     /* one bit for each enum operation */
    uint32_t address_rarity; /* one address in this many */
    bool lowers_pollers;     /* HINT_POLLS gives a thread the lowest priority */
    bool delays_by_thread;   /* for DELAY: the thread is part of a step's kind */
} strategy;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

static uint32_t random_below(uint32_t bound)
{
    return (uint32_t)(mix(strategy.random += UINT64_C(0x9e3779b97f4a7c15)) % bound);
}

void strategy_start(uint64_t seed, uint32_t default_choices)
{
    static const uint32_t staleness[] = {0, 1, 2, 4, 4, 6, 7, 8};

    strategy = (struct strategy){.random = mix(seed), .salt = mix(~seed)};
    strategy.algorithm = random_below(ALGORITHM_COUNT);
    strategy.rarity =
        1U << (strategy.algorithm == RANDOM_WALK ? random_below(7) : 1 + random_below(6));
    /* Most bugs involve few operations and addresses, and a narrow focus finds them sooner. */
    strategy.operations = random_below(4) == 0 ? UINT32_MAX : random_below(UINT32_MAX);
    strategy.address_rarity = 1 + random_below(2) * random_below(4);
    if (strategy.algorithm == STALL) {
        strategy.operations = ~ACCESSES;
        strategy.address_rarity = 1;
        strategy.rarity = 2 + random_below(2);
    }
    /* Threads that contend take more steps than they do under the default policy. */
    strategy.length = 2 + (default_choices << random_below(3)) / strategy.address_rarity /
                              (strategy.operations == UINT32_MAX ? 1 : 4);
    for (uint32_t i = 0,
                  count = strategy.algorithm == PCT ? 1 + random_below(MAX_CHANGE_POINTS) : 0;
         i < count; i++)
        strategy.change_points[i] = 1 + random_below(strategy.length);
    strategy.early_wakes = random_below(4) == 0 ? MAX_EARLY_WAKES : 0;
    strategy.early_timeouts = random_below(2) == 0 ? 1 + random_below(MAX_EARLY_TIMEOUTS) : 0;
    strategy.stale_in_eight = strategy.algorithm == STALL ? 8 : staleness[random_below(8)];
    strategy.lowers_pollers = random_below(2);
    strategy.delays_by_thread = random_below(2);
    strategy.fails_spuriously = random_below(4) == 0;
}

static void draw_priority(struct explored_thread *thread)
{
    thread->priority = random_below(UINT32_MAX);
}

void strategy_add_thread(struct explored_thread *thread)
{
    draw_priority(thread);
}

static void shuffle(void)
{
    for (uint32_t i = 0; i < thread_table.count; i++)
        draw_priority(thread_table.alive[i]);
}

static void lower_priority(struct explored_thread *thread)
{
    thread->priority = --strategy.lowest_priority;
}

static bool only_reads(enum operation operation)
{
    return operation == OP_READ || operation == OP_LOAD || operation == OP_CLOCK;
}

/* Two steps conflict if they touch one address and either may write. */
static void redraw_conflicting(const struct explored_thread *chosen)
{
    for (uint32_t i = 0; chosen->next.address && i < thread_table.count; i++) {
        struct explored_thread *other = thread_table.alive[i];

        if (other->next.address == chosen->next.address &&
            !(only_reads(other->next.operation) && only_reads(chosen->next.operation)))
            draw_priority(other);
    }
}

/* With address randomization, only the offset within a page is the same in every process. */
static bool is_delayed(const struct explored_thread *self)
{
    const uint64_t kind = ((uintptr_t)self->next.address % 4096 * OP_COUNT + self->next.operation) *
                              MAX_EXPLORED_THREADS +
                          (strategy.delays_by_thread ? self->number : 0);

    return mix(kind ^ strategy.salt) % strategy.rarity == 0;
}

static bool is_in_focus(const struct explored_thread *self)
{
    return (strategy.operations >> self->next.operation & 1) &&
           mix((uintptr_t)self->next.address % 4096 + strategy.salt) % strategy.address_rarity == 0;
}

static void update_priorities(struct explored_thread *self, enum yield_hint hint)
{
    if (++strategy.steps % STEPS_BETWEEN_SHUFFLES == 0 ||
        (strategy.algorithm == RANDOM_WALK && random_below(strategy.rarity) == 0))
        shuffle();
    if (strategy.algorithm == PARTIAL_ORDER || (self->wait && self->wait->deadline != NO_DEADLINE))
        draw_priority(self);
    for (size_t i = 0; i < MAX_CHANGE_POINTS; i++) {
        if (strategy.change_points[i] == strategy.steps)
            lower_priority(self);
    }
    if (hint == HINT_YIELDS || (hint == HINT_POLLS && strategy.lowers_pollers) ||
        (strategy.algorithm == DELAY && is_delayed(self)) ||
        (strategy.algorithm == STALL && random_below(strategy.rarity) == 0))
        lower_priority(self);
}

/* Now and then returns a blocked thread that is to wake spuriously or by a signal. Else NULL. */
static struct explored_thread *find_early_wake(enum wake_reason *reason)
{
    if (!strategy.early_wakes || random_below(1 + strategy.length / 4) != 0)
        return NULL;
    *reason = random_below(2) ? WAKES_SPURIOUSLY : WAKES_BY_SIGNAL;
    for (uint32_t i = 0, first = random_below(thread_table.count); i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[(first + i) % thread_table.count];

        if (thread_can_wake(thread, *reason)) {
            strategy.early_wakes--;
            return thread;
        }
    }
    return NULL;
}

uint32_t strategy_choose_thread(struct explored_thread *self, enum yield_hint hint,
                                uint32_t by_default)
{
    enum wake_reason reason = WAKES_NORMALLY;
    struct explored_thread *best = find_early_wake(&reason);

    if (hint != HINT_NONE || self->wait || is_in_focus(self))
        update_priorities(self, hint);
    if (best)
        return thread_choice(best->number, reason);

    /* A blocked thread is a candidate too if its deadline is before this: it then times out. */
    const int64_t too_late = strategy.early_timeouts ? first_long_deadline() : INT64_MIN;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[i];

        if ((!best || thread->priority > best->priority) &&
            (thread_can_run(thread) || thread->wait->deadline < too_late))
            best = thread;
    }
    if (!best)
        return by_default;
    if (strategy.algorithm == PARTIAL_ORDER)
        redraw_conflicting(best);
    if (thread_can_run(best))
        return thread_choice(best->number, WAKES_NORMALLY);
    strategy.early_timeouts--;
    return thread_choice(best->number, WAKES_BY_TIMEOUT);
}

void strategy_note_chosen(const struct explored_thread *thread)
{
    (void)thread;
    control_block->census.steps += control_block->request.takes_census;
}

uint32_t strategy_choose_option(enum operation operation, uint32_t count)
{
    switch (operation) {
    case OP_PICK_VALUE:
        /* Most bugs need a load to miss every store that it may, or just the last. */
        if (random_below(8) >= strategy.stale_in_eight)
            return 0;
        return random_below(2) ? count - 1 : 1 + random_below(count - 1);
    case OP_PICK_PLACE:
        return strategy.stale_in_eight && random_below(4) == 0 ? 1 + random_below(count - 1) : 0;
    case OP_PICK_FAILURE:
        return strategy.fails_spuriously && random_below(4) == 0;
    default:
        return random_below(count);
    }
}
