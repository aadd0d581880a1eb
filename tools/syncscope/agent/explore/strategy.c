#include "agent/explore/strategy.h"

enum way {
    /* A random walk, which draws all priorities again at some steps. */
    WALK,
    /* Burckhardt et al. 2010: the running thread drops to the bottom at a few random steps. */
    PCT,
    /* Yuan et al. 2018: a step draws again for its own thread, and those that it conflicts with. */
    PARTIAL_ORDER,
    /*
     * A thread drops to the bottom before some kinds of step. There are far fewer kinds than steps,
     * which finds the one thread in a hundred that matters.
     */
    DELAY,
    /*
     * A thread often drops to the bottom at a call or a fence, and nowhere else. Stores then stay
     * in their buffers while whole operations of other threads go by.
     */
    STALL,
    WAY_COUNT,
};

enum {
    MAX_DROPS = 5,
    MAX_ODD_WAKES = 3,
    MAX_EARLY_TIMEOUTS = 8,
    /* Two threads that keep waking each other would starve a third. */
    STEPS_BETWEEN_SHUFFLES = 2048,
};

#define ACCESSES (1U << OP_READ | 1U << OP_WRITE | 1U << OP_LOAD | 1U << OP_STORE | 1U << OP_MODIFY)

static struct strategy {
    uint64_t random, salt;
    enum way way;
    uint32_t rarity; /* one step or kind in so many */
    uint32_t steps;  /* at which there was a choice */
    uint32_t length;
    uint32_t drops[MAX_DROPS];
    int64_t bottom;
    unsigned odd_wakes, early_timeouts; /* that are left */
    uint32_t stale_in_eight;
    uint32_t operations;   /* a bit for each at which priorities may change */
    uint32_t place_rarity; /* and at one address in so many */
    bool heeds_spins, delays_by_thread;
} strategy;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

static uint32_t below(uint32_t bound)
{
    return (uint32_t)(mix(strategy.random += UINT64_C(0x9e3779b97f4a7c15)) % bound);
}

void strategy_start(uint64_t seed, uint32_t usual_length)
{
    static const uint32_t staleness[] = {0, 2, 7, 8};

    strategy = (struct strategy){.random = mix(seed), .salt = mix(~seed)};
    strategy.way = below(WAY_COUNT);
    strategy.rarity = 1U << (strategy.way == WALK ? below(7) : 1 + below(6));
    /* Most bugs need few kinds of step and few addresses, and are likelier with the rest left out.
     */
    strategy.operations = below(4) == 0 ? UINT32_MAX : below(UINT32_MAX);
    strategy.place_rarity = 1 + below(2) * below(4);
    if (strategy.way == STALL) {
        strategy.operations = ~ACCESSES;
        strategy.place_rarity = 1;
        strategy.rarity = 2 + below(2);
    }
    /* Threads that meet take more steps than those that run in turn. */
    strategy.length = 2 + (usual_length << below(3)) / strategy.place_rarity /
                              (strategy.operations == UINT32_MAX ? 1 : 4);
    for (uint32_t i = 0, count = strategy.way == PCT ? 1 + below(MAX_DROPS) : 0; i < count; i++)
        strategy.drops[i] = 1 + below(strategy.length);
    strategy.odd_wakes = below(4) == 0 ? MAX_ODD_WAKES : 0;
    strategy.early_timeouts = below(2) == 0 ? 1 + below(MAX_EARLY_TIMEOUTS) : 0;
    strategy.stale_in_eight = strategy.way == STALL ? 8 : staleness[below(4)];
    strategy.heeds_spins = below(2);
    strategy.delays_by_thread = below(2);
}

void strategy_admit(struct explored_thread *actor)
{
    actor->priority = below(UINT32_MAX);
}

static void shuffle(void)
{
    for (uint32_t i = 0; i < stage.alive_count; i++)
        strategy_admit(stage.alive[i]);
}

static void drop(struct explored_thread *actor)
{
    actor->priority = --strategy.bottom;
}

static bool only_reads(enum operation operation)
{
    return operation == OP_READ || operation == OP_LOAD || operation == OP_CLOCK;
}

/* The step is about to be taken. */
static void redraw_rivals(const struct explored_thread *chosen)
{
    for (uint32_t i = 0; chosen->next.address && i < stage.alive_count; i++) {
        struct explored_thread *other = stage.alive[i];

        if (other->next.address == chosen->next.address &&
            !(only_reads(other->next.operation) && only_reads(chosen->next.operation)))
            strategy_admit(other);
    }
}

/* Only an address's place in its page is the same in every process. */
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
           mix((uintptr_t)self->next.address % 4096 + strategy.salt) % strategy.place_rarity == 0;
}

static void reconsider(struct explored_thread *self, enum urge urge)
{
    if (++strategy.steps % STEPS_BETWEEN_SHUFFLES == 0 ||
        (strategy.way == WALK && below(strategy.rarity) == 0))
        shuffle();
    if (strategy.way == PARTIAL_ORDER ||
        (self->hindrance && self->hindrance->deadline != NO_DEADLINE))
        strategy_admit(self);
    for (size_t i = 0; i < MAX_DROPS; i++) {
        if (strategy.drops[i] == strategy.steps)
            drop(self);
    }
    if (urge == URGE_YIELDS || (urge == URGE_LOOKS_AGAIN && strategy.heeds_spins) ||
        (strategy.way == DELAY && is_delayed(self)) ||
        (strategy.way == STALL && below(strategy.rarity) == 0))
        drop(self);
}

/* NULL, unless this is the moment for one. */
static struct explored_thread *find_odd_wake(enum waking *waking)
{
    if (!strategy.odd_wakes || below(1 + strategy.length / 4) != 0)
        return NULL;
    *waking = below(2) ? WAKES_SPURIOUSLY : WAKES_BY_SIGNAL;
    for (uint32_t i = 0, first = below(stage.alive_count); i < stage.alive_count; i++) {
        struct explored_thread *actor = stage.alive[(first + i) % stage.alive_count];

        if (actor_can_wake(actor, *waking)) {
            strategy.odd_wakes--;
            return actor;
        }
    }
    return NULL;
}

uint32_t strategy_choose(struct explored_thread *self, enum urge urge, uint32_t usual)
{
    enum waking waking = WAKES_NORMALLY;
    struct explored_thread *best = find_odd_wake(&waking);

    if (urge != URGE_NONE || self->hindrance || is_in_focus(self))
        reconsider(self, urge);
    if (best)
        return choice_of(best, waking);

    const int64_t too_late = strategy.early_timeouts ? first_long_deadline() : INT64_MIN;
    for (uint32_t i = 0; i < stage.alive_count; i++) {
        struct explored_thread *actor = stage.alive[i];

        if ((!best || actor->priority > best->priority) &&
            (actor_can_run(actor) || actor->hindrance->deadline < too_late))
            best = actor;
    }
    if (!best)
        return usual;
    if (strategy.way == PARTIAL_ORDER)
        redraw_rivals(best);
    if (actor_can_run(best))
        return choice_of(best, WAKES_NORMALLY);
    strategy.early_timeouts--;
    return choice_of(best, WAKES_BY_TIMEOUT);
}

uint32_t strategy_pick(enum operation operation, uint32_t count)
{
    return operation == OP_PICK_VALUE ? below(8) < strategy.stale_in_eight : below(count);
}
