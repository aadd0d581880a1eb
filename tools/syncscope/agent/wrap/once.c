/*
 * Wrappers for pthread_once and call_once. A once is reported as a lock: the thread that runs the
 * routine holds it, and the others wait for it.
 */
#include <sync/deadline.h>

#include "agent/registry.h"
#include "agent/wrap/wait.h"

struct call {
    struct wait wait;
    void (*routine)(void);
    bool waiting, ran;
};

/* The routine of a once takes no argument, so run_routine() finds its call here. */
static AGENT_THREAD_LOCAL struct call *current;

static void run_routine(void)
{
    struct call *call = current;

    call->ran = true;
    if (call->waiting) /* it was only a possible wait, or the last runner did not finish */
        event_wait_ends(&call->wait, WAIT_DONE);
    (void)event_lock_ends(call->wait.object.address, LOCK_MODE(KIND_ONCE), 0);
    call->routine();
    event_unlock_begins(call->wait.object.address, LOCK_MODE(KIND_ONCE));
    report_release(call->wait.object.address, KIND_ONCE);
}

SLOW_PATH int run_once(pthread_once_t *once, void (*routine)(void), int state, bool is_c11)
{
    struct call call = {
        .wait = {.object = {.address = once, .kind = KIND_ONCE},
                 .began = sync_deadline_after(0).nanoseconds},
        .routine = routine,
        .waiting = (state & ONCE_RUNNING) || ((event_subscriptions() & SUBSCRIBE_POSSIBLE_WAITS) &&
                                              !registry_is_single_threaded()),
    };
    struct call *outer = current; /* restored for a call that a signal handler interrupted */
    int error = 0;

    if (call.waiting)
        wait_begins(&call.wait);
    current = &call;
    if (is_c11)
        NEXT(call_once)((once_flag *)once, run_routine);
    else
        error = NEXT(pthread_once)(once, run_routine);
    current = outer;
    /* Another thread won the race to run the routine, so this call was a wait after all. */
    if (!call.ran && !call.waiting)
        wait_begins(&call.wait);
    if (!call.ran)
        event_wait_ends(&call.wait, WAIT_DONE);
    return error;
}

/* A relaxed read is enough: the real call always follows, and orders the memory accesses. */
static int state_of(const pthread_once_t *once)
{
    return guard_is_held ? ONCE_DONE : once_state(once);
}

WRAPPER int pthread_once(pthread_once_t *once_control, void (*init_routine)(void))
{
    const int state = state_of(once_control);

    if (state & ONCE_DONE)
        return NEXT(pthread_once)(once_control, init_routine);
    return run_once(once_control, init_routine, state, false);
}

WRAPPER void call_once(once_flag *flag, void (*func)(void))
{
    const int state = state_of((pthread_once_t *)flag);

    if (state & ONCE_DONE)
        NEXT(call_once)(flag, func);
    else
        (void)run_once((pthread_once_t *)flag, func, state, true);
}
