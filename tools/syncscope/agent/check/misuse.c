/* Checks unlocks, failed calls and thread exits against the record of who holds what. */
#include "agent/check/misuse.h"

#include <sync/mutex.h>

#include "agent/check/destroyed_mutexes.h"
#include "agent/check/emit.h"
#include "agent/check/holds.h"
#include "agent/check/objects.h"
#include "agent/glibc.h"

enum {
    /* So many failed trylocks on the locks of an exited thread count as waiting for them. */
    TRIES_OF_A_WAIT = 100
};

AGENT_THREAD_LOCAL bool has_missed_read;

static const struct thread_identity nobody;

void report_misuse(struct checked_thread *thread, struct misuse misuse)
{
    const struct stack *stack = stack_capture(0);
    struct finding_builder finding;

    if (!finding_open(&finding, misuse.kind, misuse.cause, key_of_stacks(stack, NULL)))
        return;
    finding_add_thread(&finding, thread, misuse.lock);
    finding_add_event(&finding, misuse.event_kind, misuse.lock, misuse.mode, stack, nobody);
    if (misuse.holder && misuse.holder != thread)
        finding_add_thread(&finding, misuse.holder, misuse.lock);
    finding_send(&finding);
}

void report_relock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   enum cause cause)
{
    report_misuse(thread,
                  (struct misuse){FINDING_SELF_DEADLOCK, cause, EVENT_TAKES, lock, mode, NULL});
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
    case KIND_SYNC_MUTEX:
        /* A checked hold is never biased, so the word shows it. */
        return __atomic_load_n((const volatile uint64_t *)lock, __ATOMIC_RELAXED) &
               SYNC_IMPL_MUTEX_HELD;
    default:
        return true;
    }
}

/* Whether a wrong unlock only returns an error. A program may make that call on purpose, to ask. */
static bool refuses_wrong_unlock(const volatile void *mutex)
{
    return mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK ||
           mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE ||
           (mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERITING));
}

/*
 * The checker misses lock calls that come before the agent starts, or from a signal handler that
 * could not be deferred. So a missing hold proves nothing. An unlock is reported only if another
 * thread holds the lock, or the lock is free.
 */
void check_unlock_without_hold(struct checked_thread *thread, const volatile void *lock,
                               struct lock_mode mode, bool aborts)
{
    if ((!aborts && (kind_is_libsyncs(mode.kind) || mode.kind == KIND_ONCE)) ||
        (mode.kind == KIND_MUTEX && (refuses_wrong_unlock(lock) || mutex_may_be_ours(lock))))
        return;

    struct known_object *object = object_find(lock, tag_of(mode));
    struct hold hold;
    struct checked_thread *holder = object ? find_holder(object, &hold) : NULL;

    /*
     * A holder that has exited already has a note, and one that was lost in fork can never unlock.
     */
    const bool is_wrong =
        holder ? record_state(holder) == RECORD_ALIVE && !(hold.mode.reads && has_missed_read)
               : !lock_may_be_held(lock, mode.kind);
    if (aborts || (is_wrong && !kind_is_foreign(mode.kind)))
        report_misuse(thread,
                      (struct misuse){FINDING_BAD_UNLOCK, aborts ? CAUSE_ABORTS : CAUSE_USUAL,
                                      EVENT_UNLOCKS, lock, mode, holder});
    if (holder)
        object_forget(object, hold.serial);
}

/* A single failed trylock may only be a probe: a JVM makes one on such a lock as it shuts down. */
void check_failed_call(struct checked_thread *thread, const volatile void *lock,
                       struct lock_mode mode, bool has_waited)
{
    if (mode.kind == KIND_MUTEX && mutex_kind(lock) == MUTEX_DESTROYED) {
        report_use_after_destroy(thread, lock);
        return;
    }

    struct known_object *object = mode.may_fail ? object_find(lock, tag_of(mode)) : NULL;
    struct hold hold;
    struct checked_thread *holder = object ? find_holder(object, &hold) : NULL;
    struct finding_builder finding;

    if (!holder || record_state(holder) != RECORD_EXITED ||
        (!has_waited && atomic_fetch_add_explicit(&holder->failed_tries, 1, memory_order_relaxed) <
                            TRIES_OF_A_WAIT) ||
        !finding_open(&finding, FINDING_EXIT_HOLDING_LOCK, CAUSE_USUAL, holder->finding_key))
        return;
    finding_add_thread(&finding, thread, NULL);
    finding_add_event(&finding, EVENT_TAKES, lock, mode, stack_capture(0), nobody);
    finding_add_thread(&finding, holder, lock);
    finding_send(&finding);
}

/* A robust mutex may outlive its owner. A once whose routine was cancelled or threw is not held. */
void check_thread_exit(struct checked_thread *thread)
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
        return;
    thread_refresh_name(thread);
    thread->finding_key = key_of_stacks(own_holds(thread)->site, NULL);
    record_set_state(thread, RECORD_EXITED);
    if (finding_open_as_note(&finding, FINDING_EXIT_HOLDING_LOCK, CAUSE_USUAL, thread->finding_key,
                             CAUSE_UNWANTED)) {
        finding_add_thread(&finding, thread, NULL);
        finding_send(&finding);
    }
}
