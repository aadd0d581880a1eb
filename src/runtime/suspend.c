/* Suspending one mutator, and stopping a whole group. The thread that does so is its stopper. */
#include "runtime/suspend.h"

#include "copies/forward.h"
#include "runtime/drain.h"
#include "runtime/mutator.h"

static bool is_not_stopper(const void *subject)
{
    const sync_safepoint_thread_t *thread = subject;

    return !thread->impl_group || thread->impl_group->impl_stopper != thread->impl_serial;
}

sync_safepoint_result_t sync_mutator_await_target(const sync_safepoint_thread_t *thread,
                                                  int64_t deadline)
{
    const struct sync_condition can_be_asked = {SYNC_MONITOR_RESUMED, is_not_stopper, thread};
    const bool is_in_time =
        sync_mutator_await(thread == sync_runtime_self.mutator ? NULL : &can_be_asked, deadline);

    if (is_in_time && thread->impl_group)
        return SYNC_SAFEPOINT_OK;
    sync_monitor_unlock(0);
    return is_in_time ? SYNC_SAFEPOINT_NOT_ATTACHED : SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_suspend(sync_safepoint_thread_t *thread,
                                               sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_suspend(thread, deadline));
    const bool is_self = thread == sync_runtime_self.mutator;
    const sync_safepoint_result_t refusal = sync_mutator_await_target(thread, deadline.nanoseconds);
    bool has_stopped = true;

    if (refusal != SYNC_SAFEPOINT_OK)
        return refusal;
    if (!is_self) {
        /*
         * Count it in impl_askers until the thread has stopped, so that a resume cannot cancel a
         * suspension that is not yet in force.
         */
        thread->impl_askers++;
        sync_mutator_publish(thread);
        sync_mutator_end_drain(thread);
        sync_monitor_unlock(0);
        has_stopped = sync_mutator_await(
            &(struct sync_condition){SYNC_MONITOR_ACKNOWLEDGED, sync_mutator_is_stopped, thread},
            deadline.nanoseconds);
        thread->impl_askers--;
    }
    thread->impl_suspensions += has_stopped;
    sync_mutator_publish(thread);
    /* No wake is needed: after a timeout, the thread has not stopped for this request. */
    sync_monitor_unlock(0);
    if (is_self)
        sync_mutator_serve_requests(thread);
    return has_stopped ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_resume(sync_safepoint_thread_t *thread)
{
    SYNC_FORWARD(sync_safepoint_resume(thread));
    sync_monitor_lock();

    const bool is_suspended = thread->impl_suspensions != 0;
    if (is_suspended) {
        thread->impl_suspensions--;
        sync_mutator_publish(thread);
    }
    sync_monitor_unlock(SYNC_MONITOR_RESUMED);
    return is_suspended ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_NOT_SUSPENDED;
}

struct requester {
    const sync_safepoint_group_t *group;
    uintptr_t serial;
};

static bool has_no_other_stopper(const void *subject)
{
    const struct requester *requester = subject;

    return !requester->group->impl_stopper || requester->group->impl_stopper == requester->serial;
}

bool sync_mutator_await_restart(const sync_safepoint_group_t *group, int64_t deadline)
{
    const struct requester requester = {group, sync_mutator_serial()};

    return sync_mutator_await(
        &(struct sync_condition){SYNC_MONITOR_RESUMED, has_no_other_stopper, &requester}, deadline);
}

/* Call it with the lock. A stopper of 0 restarts the group. */
static void set_stopper(sync_safepoint_group_t *group, uintptr_t stopper)
{
    group->impl_stopper = stopper;
    group->impl_unanswered = 0;
    for (sync_safepoint_thread_t *thread = group->impl_first; thread; thread = thread->impl_next) {
        sync_mutator_publish(thread);
        thread->impl_is_awaited =
            sync_mutator_is_in_stop(thread) && !sync_mutator_is_stopped(thread);
        group->impl_unanswered += thread->impl_is_awaited;
    }
}

static bool all_have_acknowledged(const void *group)
{
    return ((const sync_safepoint_group_t *)group)->impl_unanswered == 0;
}

/* Ends one of the caller's nested stops, and releases the lock. */
static void end_stop(sync_safepoint_group_t *group)
{
    if (--group->impl_stops == 0)
        set_stopper(group, 0);
    sync_monitor_unlock(SYNC_MONITOR_ACKNOWLEDGED | SYNC_MONITOR_RESUMED);
}

sync_safepoint_result_t sync_safepoint_stop_all(sync_safepoint_group_t *group,
                                                sync_safepoint_function_t *late, void *context,
                                                sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_stop_all(group, late, context, deadline));
    const bool may_stop = sync_mutator_await_restart(group, deadline.nanoseconds);

    /* No other thread attaches or detaches during a stop, so the list stays as it is. */
    if (may_stop && group->impl_stops++ == 0) {
        set_stopper(group, sync_runtime_self.serial);
        for (sync_safepoint_thread_t *thread = group->impl_first; thread;
             thread = thread->impl_next)
            sync_mutator_end_drain(thread);
    }
    sync_monitor_unlock(0);
    if (!may_stop)
        return SYNC_SAFEPOINT_TIMED_OUT;
    if (sync_mutator_await(
            &(struct sync_condition){SYNC_MONITOR_ACKNOWLEDGED, all_have_acknowledged, group},
            deadline.nanoseconds)) {
        sync_monitor_unlock(0);
        sync_runtime_self.stops++;
        return SYNC_SAFEPOINT_OK;
    }
    for (sync_safepoint_thread_t *thread = group->impl_first; thread; thread = thread->impl_next) {
        if (late && thread->impl_is_awaited)
            sync_mutator_call_out(late, context, thread);
    }
    end_stop(group);
    return SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_restart_all(sync_safepoint_group_t *group)
{
    SYNC_FORWARD(sync_safepoint_restart_all(group));
    const uintptr_t serial = sync_mutator_serial();

    sync_monitor_lock();
    if (!sync_runtime_self.stops || group->impl_stopper != serial) {
        sync_monitor_unlock(0);
        return SYNC_SAFEPOINT_NOT_SUSPENDED;
    }
    sync_runtime_self.stops--;
    end_stop(group);
    return SYNC_SAFEPOINT_OK;
}
