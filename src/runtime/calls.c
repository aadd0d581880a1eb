/*
 * Functions that are run for a thread. A call that waits holds the thread, until its caller finds
 * the thread stopped and runs it, or the thread does. The thread does so at a poll, and also when
 * calls are all that keeps it from going on, since their callers may themselves be suspended.
 */
#include "copies/forward.h"
#include "runtime/member.h"
#include "wait/callout.h"

/* On its caller's stack. Once it is done, the thread may have gone. */
struct sync_impl_safepoint_call {
    struct sync_impl_safepoint_call *next;
    sync_safepoint_thread_t *thread;
    sync_safepoint_function_t *function;
    void *context;
    uintptr_t caller; /* its serial */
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

void sync_member_call_out(sync_safepoint_function_t *function, void *context,
                          sync_safepoint_thread_t *thread)
{
    struct sync_callout callout;

    sync_monitor_unlock(SYNC_NEWS_ANSWER); /* for a call before this one */
    sync_callout_begin(&callout, SYNC_IN_CALLBACK);
    function(context, thread);
    sync_callout_end(&callout);
    sync_monitor_lock();
}

/* With the lock. At a depth above 0, the runner's waits and polls are no safepoints. */
static void execute(struct sync_impl_safepoint_call *call)
{
    sync_safepoint_thread_t *thread = call->thread;
    struct sync_runtime_self *locals = sync_member_locals();
    sync_safepoint_thread_t *self = locals->member;

    call->is_begun = thread->impl_is_in_call = locals->is_in_call = true;
    sync_member_publish(thread);
    if (self)
        self->impl_depth++;
    sync_member_call_out(call->function, call->context, thread);
    if (self)
        self->impl_depth--;
    call->is_done = true;
    thread->impl_is_in_call = locals->is_in_call = false;
    withdraw_call(call);
    sync_member_note_answer(thread);
}

void sync_member_run_calls(sync_safepoint_thread_t *self)
{
    sync_monitor_lock();
    while (sync_member_has_state(self, SYNC_MEMBER_CALLED))
        execute(self->impl_calls);
    sync_monitor_unlock(SYNC_NEWS_ANSWER);
}

static bool needs_its_caller(const void *subject)
{
    const struct sync_impl_safepoint_call *call = subject;

    if (call->is_begun)
        return call->is_done;

    const uintptr_t stopper = call->thread->impl_group->impl_stopper;
    return (!stopper || stopper == call->caller) && sync_member_is_stopped(call->thread);
}

sync_safepoint_result_t sync_safepoint_run(sync_safepoint_thread_t *thread,
                                           sync_safepoint_function_t *function, void *context,
                                           sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_run(thread, function, context, deadline));
    struct sync_impl_safepoint_call call = {NULL,  thread, function, context, sync_member_serial(),
                                            false, false};
    const struct sync_condition condition = {SYNC_NEWS_ANSWER, needs_its_caller, &call};
    const sync_safepoint_result_t refusal = sync_member_await_target(thread, deadline.nanoseconds);

    if (refusal != SYNC_SAFEPOINT_OK)
        return refusal;
    *link_to_call(thread, NULL) = &call;
    sync_member_publish(thread);
    sync_member_end_drain(thread);
    sync_monitor_unlock(0);

    const bool is_in_time = sync_member_await(&condition, deadline.nanoseconds);
    if (call.is_begun) {
        sync_monitor_unlock(0);
        (void)sync_member_await(&condition, SYNC_NEVER);
    } else if (is_in_time) {
        execute(&call);
    } else {
        withdraw_call(&call);
    }
    sync_monitor_unlock(SYNC_NEWS_ANSWER | SYNC_NEWS_RELEASE);
    return call.is_done ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_TIMED_OUT;
}
