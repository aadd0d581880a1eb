/*
 * sync_safepoint_run(): running a function on behalf of a mutator.
 *
 * A pending call asks the mutator to stop. Either the caller finds it stopped and runs the
 * function, or the mutator runs it. The mutator does so at a poll, and also when pending calls are
 * all that keeps it from leaving a safepoint, since their callers may themselves be suspended.
 */
#include "copies/forward.h"
#include "runtime/drain.h"
#include "runtime/mutator.h"
#include "runtime/suspend.h"
#include "wait/callout.h"

/* It lives on its caller's stack. Once `is_done` is set, `thread` may have detached. */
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
    sync_mutator_publish(call->thread);
}

void sync_mutator_call_out(sync_safepoint_function_t *function, void *context,
                           sync_safepoint_thread_t *thread)
{
    struct sync_callout callout;

    sync_monitor_unlock(SYNC_MONITOR_ACKNOWLEDGED); /* an earlier call may have just finished */
    sync_callout_begin(&callout, SYNC_IN_CALLBACK);
    function(context, thread);
    sync_callout_end(&callout);
    sync_monitor_lock();
}

/*
 * Call it with the lock. It raises impl_depth, so that waits and polls inside the function are not
 * safepoints.
 */
static void execute(struct sync_impl_safepoint_call *call)
{
    sync_safepoint_thread_t *thread = call->thread;
    struct sync_runtime_locals *locals = sync_mutator_locals();
    sync_safepoint_thread_t *self = locals->mutator;

    call->is_begun = thread->impl_is_in_call = locals->is_in_call = true;
    sync_mutator_publish(thread);
    if (self)
        self->impl_depth++;
    sync_mutator_call_out(call->function, call->context, thread);
    if (self)
        self->impl_depth--;
    call->is_done = true;
    thread->impl_is_in_call = locals->is_in_call = false;
    withdraw_call(call);
    sync_mutator_acknowledge(thread);
}

void sync_mutator_run_calls(sync_safepoint_thread_t *self)
{
    sync_monitor_lock();
    while (sync_mutator_has_state(self, SYNC_MUTATOR_CALL_PENDING))
        execute(self->impl_calls);
    sync_monitor_unlock(SYNC_MONITOR_ACKNOWLEDGED);
}

/* Whether the caller should wake: the function has finished, or the caller may now run it. */
static bool needs_its_caller(const void *subject)
{
    const struct sync_impl_safepoint_call *call = subject;

    if (call->is_begun)
        return call->is_done;

    const uintptr_t stopper = call->thread->impl_group->impl_stopper;
    return (!stopper || stopper == call->caller) && sync_mutator_is_stopped(call->thread);
}

sync_safepoint_result_t sync_safepoint_run(sync_safepoint_thread_t *thread,
                                           sync_safepoint_function_t *function, void *context,
                                           sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_safepoint_run(thread, function, context, deadline));
    struct sync_impl_safepoint_call call = {NULL,  thread, function, context, sync_mutator_serial(),
                                            false, false};
    const struct sync_condition condition = {SYNC_MONITOR_ACKNOWLEDGED, needs_its_caller, &call};
    const sync_safepoint_result_t refusal = sync_mutator_await_target(thread, deadline.nanoseconds);

    if (refusal != SYNC_SAFEPOINT_OK)
        return refusal;
    *link_to_call(thread, NULL) = &call;
    sync_mutator_publish(thread);
    sync_mutator_end_drain(thread);
    sync_monitor_unlock(0);

    const bool is_in_time = sync_mutator_await(&condition, deadline.nanoseconds);
    if (call.is_begun) {
        sync_monitor_unlock(0);
        (void)sync_mutator_await(&condition, SYNC_NEVER);
    } else if (is_in_time) {
        execute(&call);
    } else {
        withdraw_call(&call);
    }
    sync_monitor_unlock(SYNC_MONITOR_ACKNOWLEDGED | SYNC_MONITOR_RESUMED);
    return call.is_done ? SYNC_SAFEPOINT_OK : SYNC_SAFEPOINT_TIMED_OUT;
}
