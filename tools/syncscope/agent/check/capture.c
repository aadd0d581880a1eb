/* Copies the checker's records of threads, waits and holds into a snapshot. */
#include "agent/check/capture.h"

#include <sync/impl/reader_shards.h>

#include "agent/check/holds.h"
#include "agent/check/tasks.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/glibc.h"

/* Much longer than a thread keeps its record locked, unless the program has suspended it there. */
#define RECORD_LOCK_TIMEOUT INT64_C(20000000)

static bool lock_record(struct checked_thread *record) SYNC_TRY_ACQUIRES(true, record->lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_microlock_trylock(&record->lock) ||
           sync_microlock_lock_until(&record->lock, sync_deadline_after(RECORD_LOCK_TIMEOUT));
}

static struct resource resource_at(const volatile void *address, struct lock_mode mode)
{
    return (struct resource){(uintptr_t)address, .kind = mode.kind, .bit = mode.bit};
}

static struct resource join_of(uintptr_t handle)
{
    return (struct resource){handle, .kind = KIND_JOIN};
}

static struct snapshot_wait copy_wait(const struct open_wait *wait)
{
    return (struct snapshot_wait){
        .id = wait->id,
        .object = wait->mode.kind == KIND_JOIN ? join_of(wait->joined)
                                               : resource_at(wait->address, wait->mode),
        .mutex = resource_at(wait->mutex, (struct lock_mode){.kind = KIND_MUTEX}),
        .stack = (uintptr_t)wait->stack,
        .has_deadline = wait->mode.may_fail,
        .reads = wait->mode.reads,
        .yields_to_writer = wait->yields_to_writer,
        .destroys = wait->destroys,
        /* A spinlock does not record whether it is process-shared. */
        .may_be_shared = wait->shared || wait->mode.kind == KIND_SPINLOCK,
    };
}

/*
 * If the handler interrupted a wait for another object, the interrupted call was not on this lock.
 */
static bool interrupts_lock_call(const struct open_wait *wait, const struct open_wait *outer)
{
    return wait->stack && wait->stack->interrupts_wrapper &&
           resource_is_pthread_lock(resource_at(wait->address, wait->mode)) &&
           (!outer || outer->address == wait->address || outer->mutex == wait->address);
}

/*
 * The thread cannot leave its wait while its record is locked, so the lock's memory is still there.
 */
static void read_lock_state(const struct open_wait *wait, struct snapshot_wait *copy,
                            struct wait_history *history)
{
    history->mutex_has_sleepers =
        wait->mutex && (uint32_t)mutex_state(wait->mutex) > MUTEX_HELD_WITHOUT_SLEEPERS;
    switch (wait->mode.kind) {
    case KIND_MUTEX:
        copy->owner_id = mutex_owner(wait->address);
        break;
    case KIND_RWLOCK:
        copy->owner_id = rwlock_writer(wait->address);
        break;
    case KIND_SPINLOCK:
        history->spinlock_is_held = spinlock_may_be_held(wait->address);
        break;
    case KIND_SYNC_RWLOCK:
        /* If no writer is waiting for the readers to leave, unchecked code has taken the lock. */
        copy->has_unseen_writer =
            !(__atomic_load_n((const volatile uint32_t *)wait->address, __ATOMIC_RELAXED) &
              SYNC_IMPL_RWLOCK_CLOSED);
        break;
    default:
        break;
    }
}

/* Returns false if the record is unused. One that cannot be locked counts as a running thread. */
static bool copy_thread(struct checked_thread *record, struct snapshot_thread *thread)
{
    *thread = (struct snapshot_thread){(uintptr_t)record, .liveness = THREAD_IS_ALIVE};
    if (record_state(record) == RECORD_FREE)
        return false;
    if (!lock_record(record))
        return true;

    const enum record_state state = record_state(record);
    thread->liveness = state == RECORD_EXITED ? THREAD_HAS_EXITED
                       : state == RECORD_LOST ? THREAD_LOST_IN_FORK
                                              : THREAD_IS_ALIVE;
    thread->id = record->who.id;
    thread->handle = join_of(record->handle);

    const struct open_wait *wait = thread_innermost_wait(record);
    if (wait) {
        thread->wait = copy_wait(wait);
        thread->wait.interrupts_lock_call =
            interrupts_lock_call(wait, wait == record->waits ? NULL : wait - 1);
        read_lock_state(wait, &thread->wait, &record->history);
    }
    sync_microlock_unlock(&record->lock);
    return state != RECORD_FREE;
}

bool capture_threads(struct thread_snapshot *snapshot)
{
    *snapshot = thread_snapshot_empty();
    snapshot->is_fork_survivor = threads_were_all_lost();
    for (struct checked_thread *record = threads_first(); record; record = record->next) {
        struct snapshot_thread thread;

        if (!copy_thread(record, &thread))
            continue;
        /* Reading /proc's list of mappings is slow, and only this case of the analysis needs it. */
        if (thread.wait.interrupts_lock_call)
            thread.wait.may_be_shared = wait_may_be_in_shared_memory(&thread.wait);
        if (!thread_snapshot_add_thread(snapshot, &thread))
            return false;
    }
    return true;
}

bool capture_mark_stable(struct thread_snapshot *snapshot, int64_t now, int64_t age)
{
    bool any = false;

    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        struct wait_history *history = history_of(thread);

        if (history->wait_id != thread->wait.id)
            *history = (struct wait_history){thread->wait.id, .first_seen = now,
                                             .spinlock_is_held = history->spinlock_is_held,
                                             .mutex_has_sleepers = history->mutex_has_sleepers};
        thread->wait.is_stable = thread->wait.id && now - history->first_seen >= age;
        any |= thread->wait.is_stable;
    }
    return any;
}

bool capture_holds(struct thread_snapshot *snapshot)
{
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct checked_thread *record = record_of(snapshot_thread_at(snapshot, row));

        for (size_t at = thread_hold_count(record); at-- > 0;) {
            const struct hold hold = thread_hold(record, at);

            if (hold_is_valid(&hold) &&
                !thread_snapshot_add_hold(snapshot, row, resource_at(hold.address, hold.mode),
                                          hold.mode.reads))
                return false;
        }
    }
    return true;
}

bool capture_is_current(const struct snapshot_thread *thread)
{
    struct checked_thread *record = record_of(thread);

    if (!lock_record(record))
        return false;

    const struct open_wait *wait = thread_innermost_wait(record);
    const uint64_t id = wait ? wait->id : 0;
    sync_microlock_unlock(&record->lock);
    return id == thread->wait.id;
}

bool wait_may_be_in_shared_memory(const struct snapshot_wait *wait)
{
    return wait->may_be_shared &&
           (is_in_shared_mapping(pointer_to(wait->object)) != ANSWER_NO ||
            (wait->mutex.address && is_in_shared_mapping(pointer_to(wait->mutex)) != ANSWER_NO));
}
