/*
 * How a safepoint interrupts an rwlock's writer that is waiting for the readers to drain.
 *
 * Such a writer keeps new readers out. The present readers may be stopped, so a writer that is
 * asked to stop must give up its claim. Otherwise the suspender could never take a read lock.
 *
 * The writer records the rwlock in impl_drains, and the monitor's lock orders that against the
 * request. Either the requester sees the record and unparks the writer, or the writer sees
 * STOP_REQUESTED.
 */
#include "runtime/drain.h"

#include "parkinglot/unpark.h"
#include "runtime/mutator.h"
#include "wait/callout.h"

static bool is_caller_asked_to_stop(void)
{
    return sync_mutator_has_state(sync_mutator_self(), SYNC_MUTATOR_STOP_REQUESTED);
}

static bool may_keep_draining(void *context)
{
    const struct sync_sleep *sleep = context;

    return !is_caller_asked_to_stop() && sleep->is_blocked(sleep->context);
}

static void note_drain(const volatile void *rwlock)
{
    sync_monitor_lock();
    sync_mutator_self()->impl_drains = rwlock;
    sync_monitor_unlock(0);
}

bool sync_mutator_drain(const struct sync_sleep *sleep, int64_t deadline)
{
    /* A wait that is not a safepoint would not stop afterwards, so it is not interrupted. */
    if (sync_mutator_self()->impl_depth != 1 || sync_callout_is_inside(SYNC_IN_OBSERVER))
        return sync_sleep_while(sleep, deadline);
    note_drain(sleep->key.address);

    const bool is_in_time = sync_sleep_while(
        &(struct sync_sleep){sleep->key, may_keep_draining, (void *)sleep, false}, deadline);
    note_drain(NULL);
    return is_in_time && !is_caller_asked_to_stop();
}

/*
 * The rwlock may have been freed, so its address is used only to look up waiters. Any other writer
 * that this wakes just sleeps again.
 */
void sync_mutator_end_drain(sync_safepoint_thread_t *thread)
{
    const volatile void *rwlock = thread->impl_drains;

    if (rwlock) {
        sync_monitor_unlock(0);
        /* Pairs with sync_slot_settle(): we find the writer, or it sees STOP_REQUESTED. */
        SYNC_FULL_FENCE();
        (void)sync_unpark(sync_park_key(rwlock, SYNC_PARK_KIND_RWLOCK_DRAIN), SIZE_MAX);
        sync_monitor_lock();
    }
}
