/* The simulated calls that create, join, cancel and signal threads. */
#include "agent/explore/ending.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/sim_heap.h"
#include "agent/explore/simulated.h"
#include "agent/stack_bounds.h"

static void *run_thread(void *argument)
{
    struct explored_thread *self = argument;
    const struct start_routine start = self->start;

    scheduler_enter(self);
    /* glibc reuses stacks. The descriptor is at the top, above the thread-local variables. */
    heap_forget(pthread_self() + 1 - start.stack_size, start.stack_size);
    if (start.is_c11)
        return (void *)(intptr_t)((thrd_start_t)start.function)(start.argument);
    return ((void *(*)(void *))start.function)(start.argument);
}

static int create(pthread_t *handle, const pthread_attr_t *attributes, struct start_routine start)
{
    scheduler_fence();

    struct explored_thread *thread = scheduler_add_thread();
    thread->start = start;
    thread->start.stack_size = stack_size_of(attributes);
    thread->processors = current_thread->processors;

    /*
     * No other thread may run during the real call. It holds locks of libc's, and may call an
     * allocator that would come to scheduling points.
     */
    thread_set_in_scheduler(current_thread, true);
    const int error = REAL(pthread_create)(handle, attributes, run_thread, thread);
    thread_set_in_scheduler(current_thread, false);
    if (error) {
        thread_table_remove(thread);
        return error;
    }
    thread->handle = *handle;
    polling_note_progress();
    scheduler_point(OP_AFTER, NULL);
    return 0;
}

int simulated_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    return create(handle, attributes,
                  (struct start_routine){(any_function_t *)routine, argument, .is_c11 = false});
}

int simulated_thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    return c11_result(create(
        handle, NULL, (struct start_routine){(any_function_t *)routine, argument, .is_c11 = true}));
}

static bool has_ended(const volatile void *thread)
{
    return ((const volatile struct explored_thread *)thread)->ended;
}

/* Returns 0 or an errno value. It returns 0 at once for a thread that is not in the table. */
static int wait_for_end(pthread_t handle, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {.is_met = has_ended, .cancellable = true};

    if (!deadline_at(clock, time, &wait.deadline))
        return EINVAL;
    scheduler_point(OP_WAIT, NULL);
    wait.address = thread_table_find_handle(handle);
    if (wait.address == current_thread)
        return EDEADLK;
    while (wait.address && !has_ended(wait.address)) {
        pthread_testcancel();
        if (scheduler_block(&wait) == WAKES_BY_TIMEOUT)
            return ETIMEDOUT;
    }
    hb_acquire((const void *)handle, false);
    polling_note_progress();
    return 0;
}

static int join(pthread_t handle, void **result, clockid_t clock, const struct timespec *time)
{
    const int error = wait_for_end(handle, clock, time);

    return error ? error : REAL(pthread_join)(handle, result);
}

int simulated_pthread_join(pthread_t handle, void **result)
{
    return join(handle, result, CLOCK_REALTIME, NULL);
}

int simulated_pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *time)
{
    return join(handle, result, CLOCK_REALTIME, time);
}

int simulated_pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
                                   const struct timespec *time)
{
    return join(handle, result, clock, time);
}

int simulated_thrd_join(thrd_t handle, int *result)
{
    if (wait_for_end(handle, CLOCK_REALTIME, NULL) != 0)
        return thrd_error;
    return REAL(thrd_join)(handle, result);
}

WRAPPER int pthread_tryjoin_np(pthread_t th, void **thread_return)
{
    if (thread_is_controlled())
        scheduler_point(OP_WAIT, NULL);

    const int error = REAL(pthread_tryjoin_np)(th, thread_return);
    if (!error && thread_is_controlled())
        hb_acquire((const void *)th, false);
    return error;
}

/* The target makes the real call itself: see deliver_cancellation() in scheduler.c. */
WRAPPER int pthread_cancel(pthread_t th)
{
    if (thread_is_controlled()) {
        scheduler_point(OP_WAKE, NULL);

        struct explored_thread *target = thread_table_find_handle(th);
        if (target && target != current_thread) {
            target->cancel_pending = true;
            return 0;
        }
    }
    return REAL(pthread_cancel)(th);
}

WRAPPER int pthread_kill(pthread_t threadid, int signo)
{
    if (thread_is_controlled() && signo && threadid != pthread_self())
        ending_note_signal_sent();
    return REAL(pthread_kill)(threadid, signo);
}

/*
 * The kernel gives a signal for the process to any thread that does not block it, and the handler
 * would run beside the running thread. So the sender takes it itself if it can, as POSIX allows.
 */
WRAPPER int kill(pid_t pid, int sig)
{
    sigset_t blocked;

    if (!thread_is_controlled() || pid != getpid() || !sig)
        return REAL(kill)(pid, sig);
    (void)pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    if (sigismember(&blocked, sig) || run_is_of_version_1()) {
        ending_note_signal_sent();
        return REAL(kill)(pid, sig);
    }

    siginfo_t info = {.si_signo = sig, .si_code = SI_USER};
    info.si_pid = pid;
    info.si_uid = getuid();
    return (int)REAL(syscall)(SYS_rt_tgsigqueueinfo, pid, gettid(), sig, &info);
}
