/*
 * An rwlock's writer shuts readers out while it sleeps until the present ones have left. Those may
 * be stopped, so a writer that is held must back out, or the suspender could not read.
 *
 * The monitor's lock orders the writer's note against the request. Either the requester sees the
 * note and unparks, or the writer sees that it is held.
 */
#include "parkinglot/unpark.h"
#include "runtime/member.h"
#include "wait/callout.h"

static bool is_caller_held(void)
{
    return sync_member_has_state(sync_member_self(), SYNC_MEMBER_HELD);
}

static bool may_go_on_draining(void *context)
{
    const struct sync_sleep *sleep = context;

    return !is_caller_held() && sleep->is_blocked(sleep->context);
}

static void note_drain(const volatile void *rwlock)
{
    sync_monitor_lock();
    sync_member_self()->impl_drains = rwlock;
    sync_monitor_unlock(0);
}

bool sync_member_drain(const struct sync_sleep *sleep, int64_t deadline)
{
    /* Only a wait that is a safepoint goes on to wait until it is resumed. */
    if (sync_member_self()->impl_depth != 1 || sync_callout_is_inside(SYNC_IN_OBSERVER))
        return sync_sleep_while(sleep, deadline);
    note_drain(sleep->key.address);

    const bool is_in_time = sync_sleep_while(
        &(struct sync_sleep){sleep->key, may_go_on_draining, (void *)sleep, false}, deadline);
    note_drain(NULL);
    return is_in_time && !is_caller_held();
}

/* The address is only a key, and a writer that is woken for nothing sleeps again. */
void sync_member_end_drain(sync_safepoint_thread_t *thread)
{
    const volatile void *rwlock = thread->impl_drains;

    if (rwlock) {
        sync_monitor_unlock(0);
        SYNC_FULL_FENCE(); /* pairs with sync_slot_settle(): we find the writer, or it sees HELD */
        (void)sync_unpark(sync_park_key(rwlock, SYNC_PARK_KIND_RWLOCK_DRAIN), SIZE_MAX);
        sync_monitor_lock();
    }
}
