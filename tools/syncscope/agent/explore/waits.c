/* Condvars and barriers, whose waiters are only in the scheduler's queues; and semaphores. */
#include "agent/explore/clock.h"
#include "agent/explore/genuine.h"
#include "agent/explore/locks.h"
#include "agent/explore/scheduler.h"
#include "agent/glibc.h"

static int wait_on_condvar(pthread_cond_t *condvar, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *time)
{
    struct hindrance hindrance = {condvar, .queue = QUEUE_CONDVAR, .cancellable = true};

    if (!deadline_at(clock, time, &hindrance.deadline))
        return EINVAL;
    scheduler_point(OP_WAIT, condvar);
    pthread_testcancel();

    int error = GENUINE(pthread_mutex_unlock)(mutex);
    if (error)
        return error;

    const enum waking waking = scheduler_block(&hindrance);
    scheduler_point(OP_LOCK, mutex);
    error = mutex_await(mutex, NO_DEADLINE);
    /* A thread that is cancelled takes no signal. */
    if (!hindrance.woken)
        pthread_testcancel();
    return error ? error : waking == WAKES_BY_TIMEOUT ? ETIMEDOUT : 0;
}

static int wake_condvar(pthread_cond_t *condvar, uint32_t count)
{
    scheduler_point(OP_WAKE, condvar);
    (void)scheduler_wake(QUEUE_CONDVAR, condvar, count, 0);
    scheduler_point(OP_AFTER, condvar);
    return 0;
}

static int cond_clockwait(pthread_cond_t *condvar, pthread_mutex_t *mutex, clockid_t clock,
                          const struct timespec *time)
{
    return scheduler_controls() ? wait_on_condvar(condvar, mutex, clock, time)
                                : GENUINE(pthread_cond_clockwait)(condvar, mutex, clock, time);
}

static int cond_timedwait(pthread_cond_t *condvar, pthread_mutex_t *mutex,
                          const struct timespec *time)
{
    return cond_clockwait(condvar, mutex, condvar_clock(condvar), time);
}

static int cond_wait(pthread_cond_t *condvar, pthread_mutex_t *mutex)
{
    return scheduler_controls() ? wait_on_condvar(condvar, mutex, CLOCK_REALTIME, NULL)
                                : GENUINE(pthread_cond_wait)(condvar, mutex);
}

static int cond_signal(pthread_cond_t *condvar)
{
    return scheduler_controls() ? wake_condvar(condvar, 1) : GENUINE(pthread_cond_signal)(condvar);
}

static int cond_broadcast(pthread_cond_t *condvar)
{
    return scheduler_controls() ? wake_condvar(condvar, UINT32_MAX)
                                : GENUINE(pthread_cond_broadcast)(condvar);
}

static int c11_wait(cnd_t *condvar, mtx_t *mutex)
{
    return c11_result(cond_wait((pthread_cond_t *)condvar, (pthread_mutex_t *)mutex));
}

static int c11_timedwait(cnd_t *condvar, mtx_t *mutex, const struct timespec *time)
{
    return c11_result(cond_timedwait((pthread_cond_t *)condvar, (pthread_mutex_t *)mutex, time));
}

static int c11_signal(cnd_t *condvar)
{
    return c11_result(cond_signal((pthread_cond_t *)condvar));
}

static int c11_broadcast(cnd_t *condvar)
{
    return c11_result(cond_broadcast((pthread_cond_t *)condvar));
}

static bool condvar_is_unused(const volatile void *condvar)
{
    return scheduler_count_waiters(QUEUE_CONDVAR, condvar) == 0;
}

static bool barrier_is_unused(const volatile void *barrier)
{
    return scheduler_count_waiters(QUEUE_BARRIER, barrier) == 0;
}

/* glibc destroys an object only when its waiters have left. Without any, this takes no step. */
static void await_unused(const volatile void *object,
                         bool (*is_unused)(const volatile void *object))
{
    while (scheduler_controls() && !is_unused(object))
        (void)scheduler_block(&(struct hindrance){object, is_unused, .deadline = NO_DEADLINE});
}

static int cond_destroy(pthread_cond_t *condvar)
{
    await_unused(condvar, condvar_is_unused);
    return GENUINE(pthread_cond_destroy)(condvar);
}

static int barrier_destroy(pthread_barrier_t *barrier)
{
    await_unused(barrier, barrier_is_unused);
    return GENUINE(pthread_barrier_destroy)(barrier);
}

/* A barrier that was never initialized has a size of 0, and glibc crashes on it. */
static int barrier_wait(pthread_barrier_t *barrier)
{
    if (!scheduler_controls() || barrier_size(barrier) == 0)
        return GENUINE(pthread_barrier_wait)(barrier);
    scheduler_point(OP_WAIT, barrier);
    if (scheduler_count_waiters(QUEUE_BARRIER, barrier) + 1 < barrier_size(barrier)) {
        (void)scheduler_block(
            &(struct hindrance){barrier, .deadline = NO_DEADLINE, .queue = QUEUE_BARRIER});
        return 0;
    }
    (void)scheduler_wake(QUEUE_BARRIER, barrier, UINT32_MAX, 0);
    scheduler_point(OP_AFTER, barrier);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}

/* The wrappers call this too, before they wait. */
WRAPPER int sem_trywait(sem_t *sem)
{
    if (scheduler_controls())
        scheduler_point(OP_LOCK, sem);
    return REAL(sem_trywait)(sem);
}

static bool has_permit(const volatile void *semaphore)
{
    int value;

    return sem_getvalue((sem_t *)semaphore, &value) == 0 && value > 0;
}

static int wait_on_semaphore(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    struct hindrance hindrance = {semaphore, has_permit, .cancellable = true,
                                  .interruptible = true};
    int error = deadline_at(clock, time, &hindrance.deadline) ? 0 : EINVAL;

    while (!error && !has_permit(semaphore)) {
        const enum waking waking = scheduler_block(&hindrance);

        pthread_testcancel();
        error = waking == WAKES_BY_TIMEOUT ? ETIMEDOUT : waking == WAKES_BY_SIGNAL ? EINTR : 0;
    }
    if (!error)
        return GENUINE(sem_trywait)(semaphore);
    errno = error;
    return -1;
}

static int semaphore_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return scheduler_controls() ? wait_on_semaphore(semaphore, clock, time)
                                : GENUINE(sem_clockwait)(semaphore, clock, time);
}

static int semaphore_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return semaphore_clockwait(semaphore, CLOCK_REALTIME, time);
}

static int semaphore_wait(sem_t *semaphore)
{
    return scheduler_controls() ? wait_on_semaphore(semaphore, CLOCK_REALTIME, NULL)
                                : GENUINE(sem_wait)(semaphore);
}

static int semaphore_post(sem_t *semaphore)
{
    if (!scheduler_controls())
        return GENUINE(sem_post)(semaphore);
    scheduler_point(OP_WAKE, semaphore);

    const int result = GENUINE(sem_post)(semaphore);
    scheduler_note_progress();
    scheduler_point(OP_AFTER, semaphore);
    return result;
}

void simulate_waits(void)
{
    STAND_IN(pthread_cond_wait, cond_wait);
    STAND_IN(pthread_cond_timedwait, cond_timedwait);
    STAND_IN(pthread_cond_clockwait, cond_clockwait);
    STAND_IN(pthread_cond_signal, cond_signal);
    STAND_IN(pthread_cond_broadcast, cond_broadcast);
    STAND_IN(pthread_cond_destroy, cond_destroy);
    STAND_IN(pthread_barrier_destroy, barrier_destroy);
    STAND_IN(cnd_wait, c11_wait);
    STAND_IN(cnd_timedwait, c11_timedwait);
    STAND_IN(cnd_signal, c11_signal);
    STAND_IN(cnd_broadcast, c11_broadcast);
    STAND_IN(pthread_barrier_wait, barrier_wait);
    STAND_IN(sem_wait, semaphore_wait);
    STAND_IN(sem_timedwait, semaphore_timedwait);
    STAND_IN(sem_clockwait, semaphore_clockwait);
    STAND_IN(sem_post, semaphore_post);
}
