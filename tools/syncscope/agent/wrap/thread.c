/* Wrappers for the calls that create and join threads. */
#include "agent/collector.h"
#include "agent/process.h"
#include "agent/registry.h"
#include "agent/stack_bounds.h"
#include "agent/wrap/wait.h"
#include "base/arena.h"

/* What a new thread needs from its creator. It is allocated, and the new thread frees it. */
struct start {
    any_function_t *routine;
    void *argument;
    size_t stack_size;
};

/* Returns NULL if the agent is not recording or has no memory. The thread is then not tracked. */
static struct start *prepare(any_function_t *routine, void *argument,
                             const pthread_attr_t *attributes)
{
    struct start *start = NULL;
    struct guard guard;

    agent_start();
    if (agent_is_recording() && guard_enter(&guard)) {
        start = arena_allocate(sizeof *start);
        guard_leave(&guard);
    }
    if (start) {
        *start = (struct start){routine, argument, stack_size_of(attributes)};
        registry_expect_thread();
        event_creates_thread(start);
    }
    return start;
}

static struct start take(struct start *start)
{
    const struct start copy = *start;
    struct guard guard;

    if (guard_enter(&guard)) {
        arena_free(start, sizeof *start);
        guard_leave(&guard);
    }
    return copy;
}

static void finish(struct start *start, bool started)
{
    if (started) {
        collector_start();
    } else {
        (void)take(start);
        registry_cancel_thread();
    }
}

static struct start begin_thread(void *argument)
{
    const struct start start = take(argument);

    stack_note_own(start.stack_size);
    registry_thread_started();
    registry_note_routine((uintptr_t)start.routine);
    event_thread_starts(argument);
    return start;
}

static void *run_pthread(void *argument)
{
    const struct start start = begin_thread(argument);

    return ((void *(*)(void *))start.routine)(start.argument);
}

static int run_c11_thread(void *argument)
{
    const struct start start = begin_thread(argument);

    return ((thrd_start_t)start.routine)(start.argument);
}

WRAPPER int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                           void *(*start_routine)(void *), void *arg)
{
    struct start *start = prepare((any_function_t *)start_routine, arg, attr);

    if (!start)
        return NEXT(pthread_create)(newthread, attr, start_routine, arg);

    const int error = NEXT(pthread_create)(newthread, attr, run_pthread, start);
    finish(start, error == 0);
    return error;
}

WRAPPER int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    struct start *start = prepare((any_function_t *)func, arg, NULL);

    if (!start)
        return NEXT(thrd_create)(thr, func, arg);

    const int result = NEXT(thrd_create)(thr, run_c11_thread, start);
    finish(start, result == thrd_success);
    return result;
}

static void begin_join(struct wait *wait, pthread_t thread, const struct timespec *deadline)
{
    *wait = (struct wait){.object = {.address = NULL, .kind = KIND_JOIN},
                          .thread = thread,
                          .timed = has_deadline(deadline)};
    wait_begins(wait);
}

WRAPPER int pthread_join(pthread_t th, void **thread_return)
{
    struct wait wait;

    begin_join(&wait, th, NULL);
    return wait_ends(&wait, CANCELLABLE(&wait, NEXT(pthread_join)(th, thread_return)));
}

WRAPPER int pthread_timedjoin_np(pthread_t th, void **thread_return, const struct timespec *abstime)
{
    struct wait wait;

    begin_join(&wait, th, abstime);
    return wait_ends(&wait,
                     CANCELLABLE(&wait, NEXT(pthread_timedjoin_np)(th, thread_return, abstime)));
}

WRAPPER int pthread_clockjoin_np(pthread_t th, void **thread_return, clockid_t clockid,
                                 const struct timespec *abstime)
{
    struct wait wait;

    begin_join(&wait, th, abstime);
    return wait_ends(
        &wait, CANCELLABLE(&wait, NEXT(pthread_clockjoin_np)(th, thread_return, clockid, abstime)));
}

WRAPPER int thrd_join(thrd_t thr, int *res)
{
    struct wait wait;

    begin_join(&wait, thr, NULL);
    return c11_wait_ends(&wait, CANCELLABLE(&wait, NEXT(thrd_join)(thr, res)));
}
