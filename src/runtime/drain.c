/*
 * An rwlock's writer shuts readers out while it sleeps until the present ones have left. Those may
 * be stopped, so a writer that is held must back out, or the suspender could not read.
 *
 * The monitor's lock orders the writer's note against the request. Either the requester sees the
 * note and unparks, or the writer's validate sees that it is held.
 */
#include "parkinglot/callout.h"
#include "parkinglot/unpark.h"
#include "runtime/member.h"

static bool is_caller_held(void)
{
    return sync_member_has_state(sync_runtime_self.member, SYNC_MEMBER_HELD);
}

static bool may_go_on_draining(void *context)
{
    const sync_park_options_t *options = context;

    return !is_caller_held() && options->validate(options->context);
}

static void note_drain(const volatile void *rwlock)
{
    sync_monitor_lock();
    sync_runtime_self.member->impl_drains = rwlock;
    sync_monitor_unlock(0);
}

sync_park_result_t sync_member_drain(sync_park_key_t key, const sync_park_options_t *options,
                                     int64_t deadline, uintptr_t *token)
{
    const sync_park_options_t own = {.validate = may_go_on_draining, .context = (void *)options};

    /* Only a wait that is a safepoint goes on to wait until it is resumed. */
    if (sync_runtime_self.member->impl_depth != 1 || sync_callout_is_inside(SYNC_IN_OBSERVER))
        return sync_park(key, options, deadline, token);
    note_drain(key.address);

    const sync_park_result_t result = sync_park(key, &own, deadline, token);
    note_drain(NULL);
    return is_caller_held() ? SYNC_PARK_TIMED_OUT : result;
}

/* The address is only a key, and a writer that is woken for nothing sleeps again. */
void sync_member_end_drain(sync_safepoint_thread_t *thread)
{
    const volatile void *rwlock = thread->impl_drains;

    if (rwlock) {
        sync_monitor_unlock(0);
        (void)sync_unpark(sync_park_key(rwlock, SYNC_PARK_KIND_RWLOCK_DRAIN), 1, NULL, NULL);
        sync_monitor_lock();
    }
}
