/* Gives threads their records, and keeps the record of one that goes away with a lock held. */
#include "agent/check/thread_lifecycle.h"

#include <unistd.h>

#include "agent/check/crash.h"
#include "agent/check/holds.h"
#include "agent/check/misuse.h"
#include "agent/check/second_thread.h"
#include "agent/check/serial.h"
#include "agent/check/tasks.h"
#include "agent/registry.h"

static _Atomic bool started, leader_has_ended, all_lost;

struct checked_thread *thread_register(void)
{
    /* Pairs with the release in threads_start(). */
    if (this_thread || !atomic_load_explicit(&started, memory_order_acquire) ||
        !registry_watch_exit())
        return this_thread;

    struct checked_thread *thread = record_allocate(false);
    if (!thread)
        return NULL;
    thread_set_identity(thread, gettid());
    thread->has_misused = false;
    second_thread_count_new_thread();
    signal_stack_install(&thread->signal_stack);
    record_set_state(thread, RECORD_ALIVE);
    atomic_store_explicit(&all_lost, false, memory_order_relaxed);
    return this_thread = thread;
}

/*
 * Marks the thread's locks from `first_kind` on as abandoned. A thread that later acquires one must
 * have initialized it again, and so the hold is then dropped.
 */
static void mark_abandoned(const struct checked_thread *thread, enum kind first_kind)
{
    for (size_t at = 0; at < own_hold_count(thread); at++) {
        const struct hold *hold = &own_holds(thread)[at];

        if (hold->mode.kind < first_kind)
            continue;
        embedded_serial_distrust(hold->address);
        atomic_fetch_or_explicit(&hold->object->tag,
                                 hold->mode.reads ? TAG_ABANDONED_READING : TAG_ABANDONED_WRITING,
                                 memory_order_relaxed);
    }
}

/* The thread is gone. Its holds must have been purged, so that each has its object. */
static void keep_or_free_record(struct checked_thread *thread, enum record_state state)
{
    if (own_hold_count(thread)) {
        mark_abandoned(thread, KIND_MUTEX);
        record_set_state(thread, state);
    } else {
        thread->holds_hash = 0;
        record_free(thread);
    }
}

static void on_thread_exit(void)
{
    struct checked_thread *thread = this_thread;

    if (!thread)
        return;
    this_thread = NULL;
    signal_stack_remove(thread->signal_stack);
    if (thread->who.id == getpid())
        atomic_store_explicit(&leader_has_ended, true, memory_order_relaxed);
    check_thread_exit(thread);
    keep_or_free_record(thread, RECORD_EXITED);
}

bool threads_start(void)
{
    registry_on_exit(EXIT_RELEASE, on_thread_exit);
    /* Pairs with the acquire in thread_register(). */
    atomic_store_explicit(&started, true, memory_order_release);
    return thread_register() != NULL;
}

/*
 * A process-shared lock is still the parent's to release. A spinlock does not record whether it is
 * one, so ask /proc. glibc runs a once routine again in the child, whoever was in the middle of it.
 */
static void drop_parents_holds(struct checked_thread *thread)
{
    for (size_t at = 0; at < own_hold_count(thread); at++) {
        struct hold *hold = &own_holds(thread)[at];

        if (hold->mode.kind == KIND_SPINLOCK && is_in_shared_mapping(hold->address) != ANSWER_NO)
            hold->flags |= HOLD_SHARED;
    }
    holds_purge(thread, HOLD_SHARED, KIND_ONCE);
}

void threads_after_fork(void)
{
    records_after_fork();
    fiber_map_after_fork();
    atomic_store_explicit(&leader_has_ended, false, memory_order_relaxed);
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        const enum record_state state = record_state(thread);

        /* It is not known which fibers go on in the child. */
        if (thread->is_fiber) {
            holds_remove_all(thread);
            record_free(thread);
            continue;
        }
        drop_parents_holds(thread);
        if (thread == this_thread) {
            thread_set_identity(thread, gettid());
            /* A fork handler may reset a libsync lock by zeroing it, which no wrapper sees. */
            mark_abandoned(thread, FIRST_SYNC_KIND);
            continue;
        }
        keep_or_free_record(thread, state == RECORD_EXITED ? RECORD_EXITED : RECORD_LOST);
        if (state == RECORD_ALIVE)
            atomic_store_explicit(&all_lost, true, memory_order_relaxed);
    }
}

bool threads_leader_has_ended(void)
{
    return atomic_load_explicit(&leader_has_ended, memory_order_relaxed);
}

bool threads_were_all_lost(void)
{
    return atomic_load_explicit(&all_lost, memory_order_relaxed);
}
