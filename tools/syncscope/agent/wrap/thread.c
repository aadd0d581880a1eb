/* Starting and joining threads. The collector runs for as long as the program has any. */
#include "agent/collector.h"
#include "agent/process.h"
#include "agent/stack.h"
#include "agent/wrap/wrap.h"
#include "base/arena.h"

struct start {
    any_function_t *routine;
    void *argument;
    size_t stack_size;
};

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 1;

    if (attributes || pthread_attr_init(&defaults) == 0)
        (void)pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

/* NULL if the thread is to start without us. */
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
        collector_thread_will_start();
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
        collector_thread_did_not_start();
    }
}

static struct start begin_thread(void *argument)
{
    const struct start start = take(argument);

    stack_note_own(start.stack_size);
    collector_thread_started();
    event_thread_starts();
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
        return REAL(pthread_create)(newthread, attr, start_routine, arg);

    const int error = REAL(pthread_create)(newthread, attr, run_pthread, start);
    finish(start, error == 0);
    return error;
}

WRAPPER int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    struct start *start = prepare((any_function_t *)func, arg, NULL);

    if (!start)
        return REAL(thrd_create)(thr, func, arg);

    const int result = REAL(thrd_create)(thr, run_c11_thread, start);
    finish(start, result == thrd_success);
    return result;
}

static void begin_join(struct wait *wait, pthread_t thread, const struct timespec *deadline)
{
    *wait = (struct wait){.object = {.address = NULL, .kind = KIND_JOIN},
                          .thread = thread,
                          .timed = is_deadline(deadline)};
    wait_begins(wait);
}

WRAPPER int pthread_join(pthread_t th, void **thread_return)
{
    struct wait wait;

    begin_join(&wait, th, NULL);
    return wait_ends(&wait, CANCELLABLE(&wait, REAL(pthread_join)(th, thread_return)));
}

WRAPPER int pthread_timedjoin_np(pthread_t th, void **thread_return, const struct timespec *abstime)
{
    struct wait wait;

    begin_join(&wait, th, abstime);
    return wait_ends(&wait,
                     CANCELLABLE(&wait, REAL(pthread_timedjoin_np)(th, thread_return, abstime)));
}

WRAPPER int pthread_clockjoin_np(pthread_t th, void **thread_return, clockid_t clockid,
                                 const struct timespec *abstime)
{
    struct wait wait;

    begin_join(&wait, th, abstime);
    return wait_ends(
        &wait, CANCELLABLE(&wait, REAL(pthread_clockjoin_np)(th, thread_return, clockid, abstime)));
}

WRAPPER int thrd_join(thrd_t thr, int *res)
{
    struct wait wait;

    begin_join(&wait, thr, NULL);
    return c11_wait_ends(&wait, CANCELLABLE(&wait, REAL(thrd_join)(thr, res)));
}
