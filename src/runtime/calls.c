/*
 * Functions that are run for a thread. A call that waits holds the thread, so that one of two
 * things must happen: the thread polls and runs it, or the thread stops and the caller does.
 */
#include "platform/platform.h"
#include "runtime/member.h"

/* On its caller's stack. Once it is done, the thread may have gone. */
struct sync_impl_safepoint_call {
    struct sync_impl_safepoint_call *next;
    sync_safepoint_thread_t *thread;
    sync_safepoint_function_t *function;
    void *context;
    bool is_begun, is_done;
};

/* The link that leads to the call. For NULL, that is the end of the list. */
static struct sync_impl_safepoint_call **link_to_call(sync_safepoint_thread_t *thread,
                                                      const struct sync_impl_safepoint_call *call)
{
    struct sync_impl_safepoint_call **link = &thread->impl_calls;

    while (*link != call)
        link = &(*link)->next;
    return link;
}

static void withdraw_call(struct sync_impl_safepoint_call *call)
{
    *link_to_call(call->thread, call) = call->next;
    sync_member_publish(call->thread);
}

/* With the lock, which it lets go meanwhile. */
static void execute(struct sync_impl_safepoint_call *call, enum sync_runner runner)
{
    sync_safepoint_thread_t *thread = call->thread;

    call->is_begun = true;
    thread->impl_runner = (uint8_t)runner;
    sync_member_publish(thread);
    sync_monitor_unlock(SYNC_NEWS_ANSWER); /* for the call before this */
    call->function(call->context, thread);
    sync_monitor_lock();
    call->is_done = true;
    thread->impl_runner = SYNC_RUNNER_NOBODY;
    withdraw_call(call);
}

void sync_member_run_calls(sync_safepoint_thread_t *self)
{
    sync_monitor_lock();
    while (self->impl_calls)
        execute(self->impl_calls, SYNC_RUNNER_ITSELF);
    sync_monitor_unlock(SYNC_NEWS_ANSWER);
}

static bool needs_its_caller(const void *subject)
{
    const struct sync_impl_safepoint_call *call = subject;

    return call->is_done || (call->thread->impl_runner == SYNC_RUNNER_NOBODY &&
                             sync_member_is_stopped(call->thread));
}

sync_safepoint_result_t sync_safepoint_run(sync_safepoint_thread_t *thread,
                                           sync_safepoint_function_t *function, void *context,
                                           sync_deadline_t deadline)
{
    struct sync_impl_safepoint_call call = {NULL, thread, function, context, false, false};
    const struct sync_condition condition = {SYNC_NEWS_ANSWER, needs_its_caller, &call};

    if (thread == sync_runtime_self.member && thread->impl_depth)
        sync_platform_die(__func__, thread, -1, "in a blocking region, it would wait for itself");
    (void)sync_member_await(NULL, SYNC_NEVER);
    if (!thread->impl_group) {
        sync_monitor_unlock(0);
        return SYNC_SAFEPOINT_NOT_ATTACHED;
    }
    *link_to_call(thread, NULL) = &call;
    sync_member_publish(thread);
    sync_monitor_unlock(0);

    const bool is_in_time = sync_member_await(&condition, deadline.nanoseconds);
    if (call.is_begun) {
        sync_monitor_unlock(0);
        (void)sync_member_await(&condition, SYNC_NEVER);
    } else if (is_in_time) {
        execute(&call, SYNC_RUNNER_CALLER);
    } else {
        withdraw_call(&call);
    }
    sync_monitor_unlock(SYNC_NEWS_ANSWER | SYNC_NEWS_RELEASE);
    return call.is_done ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_TIMED_OUT;
}
