#include "agent/check/faults.h"

#include "agent/check/destruction.h"
#include "agent/check/emit.h"
#include "agent/check/holds.h"
#include "agent/check/tasks.h"
#include "agent/glibc.h"

enum {
    TRIES_OF_A_WAIT = 100
};

AGENT_THREAD_LOCAL bool has_missed_read;

static const struct thread_identity nobody;

static void add_step(struct finding_builder *finding, const struct order_step *step)
{
    struct thread_identity who = step->who;

    task_read_name(&who);
    finding_begin_thread(finding, EVENT_THREAD, who);
    finding_add_event(finding, EVENT_HOLDS, object_address(step->from),
                      object_mode(step->from, step->from_reads), step->held_at, nobody);
    finding_add_event(finding, EVENT_TAKES, object_address(step->to),
                      object_mode(step->to, step->to_reads), step->taken_at, nobody);
}

/* A cycle is one mistake for each set of places in the code, however long it is. */
static uint64_t key_of_places(const struct order_step *steps, size_t count, size_t *places)
{
    struct place {
        uint64_t key;
    };
    struct table seen = TABLE_OF(struct place);
    uint64_t sum = 0;

    *places = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of_stacks(steps[i].held_at, steps[i].taken_at);

        if (table_find(&seen, &key) != NO_ROW)
            continue;
        (void)table_intern(&seen, &key);
        sum += key;
        ++*places;
    }
    table_clear(&seen);
    return sum;
}

/*
 * One thread cannot deadlock by its orders. But if a single call takes its locks in whatever order
 * its data gives, there is no order at all, and any second caller of that code can deadlock.
 */
static void report_steps(const struct order_step *steps, size_t count, enum cause cause)
{
    size_t places;
    const uint64_t key = key_of_places(steps, count, &places);
    const bool is_excused = !threads_have_been_many() && !(count > 1 && places == 1);
    struct finding_builder finding;

    if (!finding_open_as_note(&finding, FINDING_LOCK_ORDER, cause, key,
                              is_excused ? CAUSE_ONE_THREAD : CAUSE_USUAL))
        return;
    for (size_t i = 0; i < count; i++)
        add_step(&finding, &steps[i]);
    finding_send(&finding);
    if (is_excused)
        threads_tell_of_second();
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

void report_deed(struct checked_thread *thread, struct deed deed)
{
    const struct stack *stack = stack_capture(0);
    struct finding_builder finding;

    if (!finding_open(&finding, deed.kind, deed.cause, key_of_stacks(stack, NULL)))
        return;
    finding_add_thread(&finding, thread, deed.lock);
    finding_add_event(&finding, deed.event_kind, deed.lock, deed.mode, stack, nobody);
    if (deed.holder && deed.holder != thread)
        finding_add_thread(&finding, deed.holder, deed.lock);
    finding_send(&finding);
}

void report_relock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   enum cause cause)
{
    report_deed(thread, (struct deed){FINDING_SELF_DEADLOCK, cause, EVENT_TAKES, lock, mode, NULL});
}

bool lock_may_be_held(const volatile void *lock, enum kind kind)
{
    switch (kind) {
    case KIND_MUTEX:
        return mutex_state(lock) != 0;
    case KIND_RWLOCK:
        return rwlock_may_be_held(lock);
    case KIND_SPINLOCK:
        return spinlock_may_be_held(lock);
    case KIND_SYNC_MICROLOCK:
        return sync_microlock_is_locked((const sync_microlock_t *)lock);
    default:
        return true;
    }
}

/*
 * The call then changes nothing, and tells the program of its mistake. That may have meant to ask.
 */
static bool refuses_wrong_unlock(const volatile void *mutex)
{
    return mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK ||
           mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE ||
           (mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERITING));
}

/*
 * We miss the calls that come before the agent starts, or in a handler that could not be put off.
 * So the lack of a hold proves nothing: it takes another's hold, or a lock that is free.
 */
void judge_unlock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                  bool aborts)
{
    if ((!aborts && (mode.kind >= FIRST_SYNC_KIND || mode.kind == KIND_ONCE)) ||
        (mode.kind == KIND_MUTEX && (refuses_wrong_unlock(lock) || mutex_may_be_ours(lock))))
        return;

    struct known_object *object = object_find(lock, tag_of(mode));
    struct hold hold;
    struct checked_thread *holder = object ? find_holder(object, &hold) : NULL;

    /* One that has ended has had its note, and one that fork has lost cannot unlock. */
    if (aborts ||
        (holder ? thread_life(holder) == LIFE_ALIVE && !(hold.mode.reads && has_missed_read)
                : !lock_may_be_held(lock, mode.kind)))
        report_deed(thread, (struct deed){FINDING_BAD_UNLOCK, aborts ? CAUSE_ABORTS : CAUSE_USUAL,
                                          EVENT_UNLOCKS, lock, mode, holder});
    if (holder)
        object_forget(object, hold.serial);
}

/* One failed trylock may only be a question. A JVM asks it of such a lock as it shuts down. */
void judge_failure(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   bool has_waited)
{
    if (mode.kind == KIND_MUTEX && mutex_kind(lock) == MUTEX_DESTROYED) {
        report_use_after_destroy(thread, lock);
        return;
    }

    struct known_object *object = mode.may_fail ? object_find(lock, tag_of(mode)) : NULL;
    struct hold hold;
    struct checked_thread *holder = object ? find_holder(object, &hold) : NULL;
    struct finding_builder finding;

    if (!holder || thread_life(holder) != LIFE_ENDED ||
        (!has_waited && atomic_fetch_add_explicit(&holder->failed_tries, 1, memory_order_relaxed) <
                            TRIES_OF_A_WAIT) ||
        !finding_open(&finding, FINDING_EXIT_HOLDING_LOCK, CAUSE_USUAL, holder->finding_key))
        return;
    finding_add_thread(&finding, thread, NULL);
    finding_add_event(&finding, EVENT_TAKES, lock, mode, stack_capture(0), nobody);
    finding_add_thread(&finding, holder, lock);
    finding_send(&finding);
}

/* A once whose routine was cancelled or threw is not held any more. */
bool judge_exit(struct checked_thread *thread)
{
    struct finding_builder finding;

    holds_purge(thread, HOLD_ROBUST, KIND_ONCE);
    for (size_t at = 0; at < own_hold_count(thread); at++) {
        const struct hold *hold = &own_holds(thread)[at];

        if (object_is_stale(hold->object))
            object_forget(hold->object, hold->serial);
    }
    holds_purge(thread, 0, KIND_SYNC_ONCE);
    if (own_hold_count(thread) == 0)
        return false;
    thread_refresh_name(thread);
    thread->finding_key = key_of_stacks(own_holds(thread)->site, NULL);
    thread_set_life(thread, LIFE_ENDED);
    if (finding_open_as_note(&finding, FINDING_EXIT_HOLDING_LOCK, CAUSE_USUAL, thread->finding_key,
                             CAUSE_UNWANTED)) {
        finding_add_thread(&finding, thread, NULL);
        finding_send(&finding);
    }
    return true;
}
