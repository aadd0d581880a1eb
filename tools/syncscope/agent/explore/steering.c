#include "agent/explore/steering.h"

#include "agent/explore/priorities.h"
#include "agent/explore/search_random.h"
#include "agent/explore/step_traits.h"
#include "agent/registry.h"

enum {
    MIN_PACES = 3,
    MAX_PACES = 7,
    MAX_PATIENCE = 3,
};

/* What tells threads apart, for their paces and for their kinds of step. */
enum grouping {
    BY_THREAD,
    BY_CODE,
    PACE_BY_THREAD_KIND_BY_CODE,
};

static struct steering {
    enum grouping grouping;
    /*
     * A thread is lowered at one kind of step in so many, which is its *pace*. In a model of
     * SafeStack, unequal paces found the bug at least twice as often as the best single one.
     */
    uint32_t paces[MAX_PACES], pace_count;
    uint32_t patience; /* one store in this many raises a thread that waits for it. If 0, none */
    bool is_waiting[MAX_EXPLORED_THREADS];
} steering;

void steering_start(void)
{
    static const enum grouping shares[] = {BY_THREAD, BY_THREAD, BY_CODE,
                                           PACE_BY_THREAD_KIND_BY_CODE};

    steering.grouping = shares[random_below(sizeof shares / sizeof *shares)];
    steering.patience = one_in(4) ? 1 + random_below(MAX_PATIENCE) : 0;
    /* Few paces suit a few threads that contend. A crowd needs some code that runs undisturbed. */
    if (steering.grouping == BY_CODE)
        steering.pace_count = MAX_PACES;
    else
        steering.pace_count = MIN_PACES + (one_in(2) ? random_below(MAX_PACES - MIN_PACES + 1) : 0);
    /* The first powers of two, in a random order. */
    for (uint32_t i = 0; i < steering.pace_count; i++) {
        const uint32_t at = random_below(i + 1);

        steering.paces[i] = steering.paces[at];
        steering.paces[at] = 1U << i;
    }
}

/* The thread's routine, and in instrumented code its calls: all std::threads have one routine. */
static uint64_t code_of(const struct explored_thread *self, uint32_t routine)
{
    const uint32_t depth = self->depth < KEPT_CALLS ? self->depth : KEPT_CALLS;

    return random_join_keys(routine, depth ? self->calls[depth - 1].site : 0);
}

void steering_note_arrival(struct explored_thread *self)
{
    if (steering.patience && !step_may_read(self->next))
        return;

    const uint32_t routine = place_of((const void *)registry_own_routine());
    const uint64_t who = steering.grouping == BY_THREAD ? self->number : code_of(self, routine);
    const uint64_t what = place_of(self->next.address) * OP_COUNT + self->next.operation;
    const uint32_t pace =
        steering.paces[steering.grouping == BY_CODE ? random_for_key(routine, steering.pace_count)
                                                    : self->number % steering.pace_count];

    if (random_for_key(random_join_keys(who, what), pace) == 0) {
        priority_lower(self);
        steering.is_waiting[self->number] = true;
    }
}

void steering_note_step(const struct explored_thread *thread)
{
    steering.is_waiting[thread->number] = false;
    if (!steering.patience || !step_is_use(thread->next) || step_only_reads(thread->next))
        return;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct explored_thread *other = thread_table.alive[i];

        if (steering.is_waiting[other->number] && other->next.address == thread->next.address &&
            one_in(steering.patience)) {
            steering.is_waiting[other->number] = false;
            priority_raise(other);
        }
    }
}
