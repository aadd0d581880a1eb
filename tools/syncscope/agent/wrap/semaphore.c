/* Semaphores and barriers. */
#include "agent/wrap/wrap.h"

/* Returns whether the real call must follow; the wait has then begun. */
static bool must_wait(struct wait *wait, sem_t *sem, bool may_try, bool timed)
{
    const int saved_errno = errno;

    if (may_try && sem_trywait(sem) == 0)
        return false;
    errno = saved_errno;
    *wait = (struct wait){.object = {.address = sem,
                                     .kind = KIND_SEMAPHORE,
                                     .shared = glibc_may_be_shared(sem, glibc.semaphore_shared)},
                          .timed = timed};
    wait_begins(wait);
    return true;
}

static int finish(const struct wait *wait, int result)
{
    (void)wait_ends(wait, result == 0 ? 0 : errno);
    return result;
}

/* glibc acts on a pending cancellation even if the semaphore is free, except in sem_clockwait. */

WRAPPER int sem_wait(sem_t *sem)
{
    struct wait wait;

    pthread_testcancel();
    return must_wait(&wait, sem, true, false)
               ? finish(&wait, CANCELLABLE(&wait, REAL(sem_wait)(sem)))
               : 0;
}

WRAPPER int sem_timedwait(sem_t *sem, const struct timespec *abstime)
{
    const bool valid = is_valid_deadline(CLOCK_REALTIME, abstime);
    struct wait wait;

    if (valid)
        pthread_testcancel();
    return must_wait(&wait, sem, valid, is_deadline(abstime))
               ? finish(&wait, CANCELLABLE(&wait, REAL(sem_timedwait)(sem, abstime)))
               : 0;
}

WRAPPER int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime)
{
    struct wait wait;

    if (!must_wait(&wait, sem, is_valid_deadline(clock, abstime), is_deadline(abstime)))
        return 0;
    return finish(&wait, CANCELLABLE(&wait, REAL(sem_clockwait)(sem, clock, abstime)));
}

WRAPPER int sem_post(sem_t *sem)
{
    report_release(sem, KIND_SEMAPHORE);
    return REAL(sem_post)(sem);
}

/* glibc makes the last to arrive the serial thread. It is the one that the others waited for. */
WRAPPER int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    struct wait wait = {.object = {.address = barrier,
                                   .kind = KIND_BARRIER,
                                   .shared = glibc_may_be_shared(barrier, glibc.barrier_shared)}};

    wait_begins(&wait);

    const int result = REAL(pthread_barrier_wait)(barrier);
    event_wait_ends(&wait, result == 0 ? WAIT_DONE : WAIT_VOID);
    if (!FOLLOWS_HOLDS && result == PTHREAD_BARRIER_SERIAL_THREAD)
        report_release(barrier, KIND_BARRIER);
    return result;
}
