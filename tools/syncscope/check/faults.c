#include "check/faults.h"

#include "agent/glibc.h"
#include "check/dossier.h"
#include "check/holds.h"
#include "check/tasks.h"

AGENT_THREAD_LOCAL bool has_missed_read;

static const struct who nobody;

static const volatile void *address_of(const struct known_object *object)
{
    return (const void *)atomic_load_explicit(&object->address, memory_order_relaxed);
}

static struct grip grip_of(const struct known_object *object, bool reads)
{
    const unsigned tag = atomic_load_explicit(&object->tag, memory_order_relaxed) & TAG_IDENTITY;

    return (struct grip){(uint8_t)tag, (uint8_t)(tag >> 8), .reads = reads};
}

static void add_step(struct dossier *dossier, const struct order_step *step)
{
    struct who who = step->who;

    task_read_name(&who);
    dossier_who(dossier, VERB_THREAD, who);
    dossier_deed(dossier, VERB_HOLDS, address_of(step->from), grip_of(step->from, step->from_reads),
                 step->held_at, nobody);
    dossier_deed(dossier, VERB_TAKES, address_of(step->to), grip_of(step->to, step->to_reads),
                 step->taken_at, nobody);
}

static void report_steps(const struct order_step *steps, size_t count, enum cause cause)
{
    struct dossier dossier;
    uint64_t key = 0;

    for (size_t i = 0; i < count; i++)
        key += key_of_stacks(steps[i].held_at, steps[i].taken_at);
    if (!dossier_open(&dossier, FINDING_LOCK_ORDER, cause, key))
        return;
    for (size_t i = 0; i < count; i++)
        add_step(&dossier, &steps[i]);
    dossier_send(&dossier);
}

void report_cycle(const struct order_step *steps, size_t count)
{
    report_steps(steps, count, CAUSE_USUAL);
}

void report_reread(struct checked_thread *thread, const struct hold *held, const struct hold *taken)
{
    report_steps(&(struct order_step){held->object, taken->object, held->site, taken->site,
                                      thread->who, true, true},
                 1, CAUSE_REREAD);
}

/* What the calling thread does to a lock, and who else holds it, if anyone. */
struct deed {
    enum finding_kind kind;
    enum cause cause;
    enum verb verb;
    const volatile void *lock;
    struct grip grip;
    struct checked_thread *holder;
};

static void report_deed(struct checked_thread *thread, struct deed deed)
{
    const struct stack *stack = stack_capture(0);
    struct dossier dossier;

    if (!dossier_open(&dossier, deed.kind, deed.cause, key_of_stacks(stack, NULL)))
        return;
    dossier_thread(&dossier, thread, deed.lock);
    dossier_deed(&dossier, deed.verb, deed.lock, deed.grip, stack, nobody);
    if (deed.holder && deed.holder != thread)
        dossier_thread(&dossier, deed.holder, deed.lock);
    dossier_send(&dossier);
}

void report_relock(struct checked_thread *thread, const volatile void *lock, struct grip grip,
                   enum cause cause)
{
    report_deed(thread, (struct deed){FINDING_SELF_DEADLOCK, cause, VERB_TAKES, lock, grip, NULL});
}

/* By its bytes. A lock of a kind that we cannot read may always be held. */
static bool may_be_held(const volatile void *lock, enum kind kind)
{
    switch (kind) {
    case KIND_MUTEX:
        return __atomic_load_n(&((const pthread_mutex_t *)lock)->__data.__lock, __ATOMIC_RELAXED) !=
               0;
    case KIND_RWLOCK:
        return __atomic_load_n(&((const pthread_rwlock_t *)lock)->__data.__readers,
                               __ATOMIC_RELAXED) > RWLOCK_WRITE_PHASE;
    case KIND_SPINLOCK:
        return __atomic_load_n((const pthread_spinlock_t *)lock, __ATOMIC_RELAXED) != SPINLOCK_FREE;
    case KIND_SYNC_MICROLOCK:
        return sync_microlock_is_locked((const sync_microlock_t *)lock);
    default:
        return true;
    }
}

/* Whether the program is told of its mistake, and may have meant to ask. */
static bool checks_itself(const volatile void *lock, struct grip grip)
{
    return grip.kind == KIND_MUTEX &&
           mutex_type((const pthread_mutex_t *)lock) == PTHREAD_MUTEX_ERRORCHECK;
}

/* glibc then returns EPERM, and the holder keeps it. */
static bool refuses_strangers(const volatile void *lock, struct grip grip)
{
    const pthread_mutex_t *mutex = (const pthread_mutex_t *)lock;

    return grip.kind == KIND_MUTEX &&
           (mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE ||
            (mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERITING)));
}

/*
 * We miss the calls that come before the agent starts, or in a handler that has interrupted it. So
 * the lack of a hold proves nothing: it takes another's hold, or a lock that is free.
 */
void judge_unlock(struct checked_thread *thread, const volatile void *lock, struct grip grip,
                  bool aborts)
{
    if ((!aborts && (grip.kind >= FIRST_SYNC_KIND || grip.kind == KIND_ONCE)) ||
        checks_itself(lock, grip) || (grip.kind == KIND_MUTEX && mutex_is_ours(lock)))
        return;

    struct known_object *object = object_find(lock, tag_of(grip));
    struct hold hold;
    struct checked_thread *holder = object ? find_holder(object, &hold) : NULL;

    /* One that has ended has had its finding, and one that fork has lost cannot unlock. */
    if (aborts ||
        (holder ? thread_life(holder) == LIFE_ALIVE && !(hold.grip.reads && has_missed_read)
                : !may_be_held(lock, grip.kind)))
        report_deed(thread, (struct deed){FINDING_BAD_UNLOCK, aborts ? CAUSE_ABORTS : CAUSE_USUAL,
                                          VERB_UNLOCKS, lock, grip, holder});
    if (holder && !refuses_strangers(lock, grip))
        object_forget(object, hold.serial);
}

void judge_discard(void *how, struct known_object *object)
{
    const enum discarding discarding = *(enum discarding *)how;
    const volatile void *lock = address_of(object);
    const struct grip grip = grip_of(object, false);
    struct hold hold;

    if (!lock || discarding == DISCARD_REPLACES || kind_is_idle(grip.kind) ||
        grip.kind == KIND_ONCE || (discarding != DISCARD_UNMAPS && !may_be_held(lock, grip.kind)))
        return;

    /* A shared lock outlives our mapping of it. */
    struct checked_thread *holder = find_holder(object, &hold);
    if (holder && thread_life(holder) == LIFE_ALIVE && thread_register() &&
        !(discarding == DISCARD_UNMAPS && (hold.flags & HOLD_SHARED)))
        report_deed(this_thread,
                    (struct deed){FINDING_DESTROY_HELD, CAUSE_USUAL,
                                  discarding == DISCARD_DESTROYS ? VERB_DESTROYS : VERB_FREES, lock,
                                  grip, holder});
}

/* A once whose routine was cancelled or threw is not held any more. */
bool judge_exit(struct checked_thread *thread)
{
    struct dossier dossier;

    for (size_t at = 0; at < own_hold_count(thread); at++) {
        const struct hold *hold = &own_holds(thread)[at];

        if (object_is_stale(hold->object))
            object_forget(hold->object, hold->serial);
    }
    holds_purge(thread, HOLD_ROBUST, KIND_ONCE);
    holds_purge(thread, 0, KIND_SYNC_ONCE);
    if (own_hold_count(thread) == 0)
        return false;
    thread_refresh_name(thread);
    thread->finding_key = key_of_stacks(own_holds(thread)->site, NULL);
    thread_set_life(thread, LIFE_ENDED);
    if (dossier_open(&dossier, FINDING_EXIT_HOLDING_LOCK, CAUSE_USUAL, thread->finding_key)) {
        dossier_thread(&dossier, thread, NULL);
        dossier_send(&dossier);
    }
    return true;
}
