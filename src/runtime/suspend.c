/* Suspending one thread, and stopping all. */
#include "copies/forward.h"
#include "runtime/member.h"

static bool is_no_stopper(const void *subject)
{
    const sync_safepoint_thread_t *thread = subject;

    return !thread->impl_group || thread->impl_group->impl_stopper != thread->impl_serial;
}

sync_safepoint_result_t sync_member_await_target(const sync_safepoint_thread_t *thread,
                                                 int64_t deadline)
{
    const struct sync_condition can_be_asked = {SYNC_NEWS_RELEASE, is_no_stopper, thread};
    const bool is_in_time =
        sync_member_await(thread == sync_runtime_self.member ? NULL : &can_be_asked, deadline);

    if (is_in_time && thread->impl_group)
        return SYNC_SAFEPOINT_OK;
    sync_monitor_unlock(0);
    return is_in_time ? SYNC_SAFEPOINT_NOT_ATTACHED : SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_suspend(sync_safepoint_thread_t *thread,
                                               sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_suspend(thread, deadline));
    const bool is_self = thread == sync_runtime_self.member;
    const sync_safepoint_result_t refusal = sync_member_await_target(thread, deadline.nanoseconds);
    bool has_stopped = true;

    if (refusal != SYNC_SAFEPOINT_OK)
        return refusal;
    if (!is_self) {
        /* Counted apart, so that no resume can take away a suspension that is not yet in force. */
        thread->impl_askers++;
        sync_member_publish(thread);
        sync_member_end_drain(thread);
        sync_monitor_unlock(0);
        has_stopped = sync_member_await(
            &(struct sync_condition){SYNC_NEWS_ANSWER, sync_member_is_stopped, thread},
            deadline.nanoseconds);
        thread->impl_askers--;
    }
    thread->impl_suspensions += has_stopped;
    sync_member_publish(thread);
    sync_monitor_unlock(0); /* after a timeout, it is not asleep for our sake */
    if (is_self)
        sync_member_give_way(thread);
    return has_stopped ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_resume(sync_safepoint_thread_t *thread)
{
    SYNC_FORWARD(sync_safepoint_resume(thread));
    sync_monitor_lock();

    const bool is_suspended = thread->impl_suspensions != 0;
    if (is_suspended) {
        thread->impl_suspensions--;
        sync_member_publish(thread);
    }
    sync_monitor_unlock(SYNC_NEWS_RELEASE);
    return is_suspended ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_NOT_SUSPENDED;
}

struct turn {
    const sync_safepoint_group_t *group;
    uintptr_t serial;
};

static bool has_turn(const void *subject)
{
    const struct turn *turn = subject;

    return !turn->group->impl_stopper || turn->group->impl_stopper == turn->serial;
}

bool sync_member_await_turn(const sync_safepoint_group_t *group, int64_t deadline)
{
    const struct turn turn = {group, sync_member_serial()};

    return sync_member_await(&(struct sync_condition){SYNC_NEWS_RELEASE, has_turn, &turn},
                             deadline);
}

/* With the lock. A stopper of 0 lets all go. */
static void set_stopper(sync_safepoint_group_t *group, uintptr_t stopper)
{
    group->impl_stopper = stopper;
    group->impl_unanswered = 0;
    for (sync_safepoint_thread_t *thread = group->impl_first; thread; thread = thread->impl_next) {
        sync_member_publish(thread);
        thread->impl_is_awaited = sync_member_is_in_stop(thread) && !sync_member_is_stopped(thread);
        group->impl_unanswered += thread->impl_is_awaited;
    }
}

static bool all_have_answered(const void *group)
{
    return ((const sync_safepoint_group_t *)group)->impl_unanswered == 0;
}

/* Lets go of the lock. */
static void end_stop(sync_safepoint_group_t *group)
{
    if (--group->impl_stops == 0)
        set_stopper(group, 0);
    sync_monitor_unlock(SYNC_NEWS_ANSWER | SYNC_NEWS_RELEASE);
}

sync_safepoint_result_t sync_safepoint_stop_all(sync_safepoint_group_t *group,
                                                sync_safepoint_function_t *late, void *context,
                                                sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_stop_all(group, late, context, deadline));
    const bool is_our_turn = sync_member_await_turn(group, deadline.nanoseconds);

    /* No other thread attaches or detaches during a stop, so the list stays as it is. */
    if (is_our_turn && group->impl_stops++ == 0) {
        set_stopper(group, sync_runtime_self.serial);
        for (sync_safepoint_thread_t *thread = group->impl_first; thread;
             thread = thread->impl_next)
            sync_member_end_drain(thread);
    }
    sync_monitor_unlock(0);
    if (!is_our_turn)
        return SYNC_SAFEPOINT_TIMED_OUT;
    if (sync_member_await(&(struct sync_condition){SYNC_NEWS_ANSWER, all_have_answered, group},
                          deadline.nanoseconds)) {
        sync_monitor_unlock(0);
        sync_runtime_self.stops++;
        return SYNC_SAFEPOINT_OK;
    }
    for (sync_safepoint_thread_t *thread = group->impl_first; thread; thread = thread->impl_next) {
        if (late && thread->impl_is_awaited)
            sync_member_call_out(late, context, thread);
    }
    end_stop(group);
    return SYNC_SAFEPOINT_TIMED_OUT;
}

sync_safepoint_result_t sync_safepoint_restart_all(sync_safepoint_group_t *group)
{
    SYNC_FORWARD(sync_safepoint_restart_all(group));
    const uintptr_t serial = sync_member_serial();

    sync_monitor_lock();
    if (!sync_runtime_self.stops || group->impl_stopper != serial) {
        sync_monitor_unlock(0);
        return SYNC_SAFEPOINT_NOT_SUSPENDED;
    }
    sync_runtime_self.stops--;
    end_stop(group);
    return SYNC_SAFEPOINT_OK;
}
