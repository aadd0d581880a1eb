/* pthread_once and call_once. Whoever runs the routine is the holder. */
#include <sync/deadline.h>

#include "agent/collector.h"
#include "agent/wrap/wrap.h"

struct call {
    struct wait wait;
    void (*routine)(void);
    bool waiting, ran;
};

static AGENT_THREAD_LOCAL struct call *current;

static void run_routine(void)
{
    struct call *call = current;

    call->ran = true;
    if (call->waiting) /* the last one to try was cancelled, or threw */
        event_wait_ends(&call->wait, WAIT_DONE);
    (void)report_take(call->wait.object.address, LOCK_MODE(KIND_ONCE), 0);
    call->routine();
    report_release(call->wait.object.address, KIND_ONCE);
}

SLOW_PATH int run_once(pthread_once_t *once, void (*routine)(void), int state, bool is_c11)
{
    struct call call = {
        .wait = {.object = {.address = once, .kind = KIND_ONCE},
                 .began = sync_deadline_after(0).nanoseconds},
        .routine = routine,
        /* The checker must know of a wait before it ends, and so assumes that any race is lost. */
        .waiting = (state & ONCE_RUNNING) || (FOLLOWS_HOLDS && !collector_is_alone()),
    };
    struct call *outer = current; /* of a call that a signal handler has interrupted */
    int error = 0;

    if (call.waiting)
        wait_begins(&call.wait);
    current = &call;
    if (is_c11)
        REAL(call_once)((once_flag *)once, run_routine);
    else
        error = REAL(pthread_once)(once, run_routine);
    current = outer;
    /* It lost a race to be first, which shows only now. */
    if (!call.ran && !call.waiting)
        wait_begins(&call.wait);
    if (!call.ran)
        event_wait_ends(&call.wait, WAIT_DONE);
    return error;
}

/* The real call follows in any case, and does the ordering. */
static int state_of(const pthread_once_t *once)
{
    return guard_is_held ? ONCE_DONE : once_state(once);
}

WRAPPER int pthread_once(pthread_once_t *once_control, void (*init_routine)(void))
{
    const int state = state_of(once_control);

    if (state & ONCE_DONE)
        return REAL(pthread_once)(once_control, init_routine);
    return run_once(once_control, init_routine, state, false);
}

WRAPPER void call_once(once_flag *flag, void (*func)(void))
{
    const int state = state_of((pthread_once_t *)flag);

    if (state & ONCE_DONE)
        REAL(call_once)(flag, func);
    else
        (void)run_once((pthread_once_t *)flag, func, state, true);
}
