/* Simulated condvars. The waiters are in a queue of the scheduler's, and glibc never sees them. */
#include "agent/explore/scheduler.h"
#include "agent/explore/sim_locks.h"
#include "agent/explore/simulated.h"
#include "agent/glibc.h"

static int wait_on(pthread_cond_t *condvar, pthread_mutex_t *mutex, clockid_t clock,
                   const struct timespec *time)
{
    struct wait_condition wait = {condvar, .queue = QUEUE_CONDVAR, .cancellable = true};

    if (!deadline_at(clock, time, &wait.deadline))
        return EINVAL;
    scheduler_point(OP_WAIT, condvar);
    REAL(pthread_testcancel)();
    lock_note_release(mutex, mutex_may_be_ours(mutex), false);

    int error = REAL(pthread_mutex_unlock)(mutex);
    if (error)
        return error;

    const enum wake_reason reason = scheduler_block(&wait);
    error = mutex_reacquire(mutex);
    /* POSIX forbids a cancelled waiter to consume a signal, so one that was woken returns. */
    if (!wait.woken)
        REAL(pthread_testcancel)();
    return error ? error : reason == WAKES_BY_TIMEOUT ? ETIMEDOUT : 0;
}

static int wake(pthread_cond_t *condvar, uint32_t limit)
{
    scheduler_point(OP_WAKE, condvar);
    (void)scheduler_wake(QUEUE_CONDVAR, condvar, limit, 0);
    scheduler_point(OP_AFTER, condvar);
    return 0;
}

int simulated_pthread_cond_wait(pthread_cond_t *condvar, pthread_mutex_t *mutex)
{
    return wait_on(condvar, mutex, CLOCK_REALTIME, NULL);
}

int simulated_pthread_cond_timedwait(pthread_cond_t *condvar, pthread_mutex_t *mutex,
                                     const struct timespec *time)
{
    return wait_on(condvar, mutex, condvar_clock(condvar), time);
}

int simulated_pthread_cond_clockwait(pthread_cond_t *condvar, pthread_mutex_t *mutex,
                                     clockid_t clock, const struct timespec *time)
{
    return wait_on(condvar, mutex, clock, time);
}

int simulated_pthread_cond_signal(pthread_cond_t *condvar)
{
    return wake(condvar, 1);
}

int simulated_pthread_cond_broadcast(pthread_cond_t *condvar)
{
    return wake(condvar, UINT32_MAX);
}

static bool has_no_waiters(const volatile void *condvar)
{
    return queue_length(QUEUE_CONDVAR, condvar) == 0;
}

/* glibc's blocks until the waiters have left. */
int simulated_pthread_cond_destroy(pthread_cond_t *condvar)
{
    scheduler_block_until(has_no_waiters, condvar);
    return REAL(pthread_cond_destroy)(condvar);
}

int simulated_cnd_wait(cnd_t *condvar, mtx_t *mutex)
{
    return c11_result(
        simulated_pthread_cond_wait((pthread_cond_t *)condvar, (pthread_mutex_t *)mutex));
}

int simulated_cnd_timedwait(cnd_t *condvar, mtx_t *mutex, const struct timespec *time)
{
    return c11_result(simulated_pthread_cond_timedwait((pthread_cond_t *)condvar,
                                                       (pthread_mutex_t *)mutex, time));
}

int simulated_cnd_signal(cnd_t *condvar)
{
    return c11_result(simulated_pthread_cond_signal((pthread_cond_t *)condvar));
}

int simulated_cnd_broadcast(cnd_t *condvar)
{
    return c11_result(simulated_pthread_cond_broadcast((pthread_cond_t *)condvar));
}
