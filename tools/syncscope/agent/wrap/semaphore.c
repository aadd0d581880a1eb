/* Wrappers for POSIX semaphores. */
#include "agent/wrap/wait.h"

/*
 * Tries the semaphore. If that fails, begins the wait and returns true: the caller must then block.
 * sem_trywait is called by name, so that an agent that wraps it sees this try too.
 */
static bool must_wait(struct wait *wait, sem_t *sem, bool may_try, bool timed)
{
    const int saved_errno = errno;

    note_try(may_try && !timed);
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

    REAL(pthread_testcancel)();
    return must_wait(&wait, sem, true, false)
               ? finish(&wait, CANCELLABLE(&wait, NEXT(sem_wait)(sem)))
               : 0;
}

WRAPPER int sem_timedwait(sem_t *sem, const struct timespec *abstime)
{
    const bool valid = is_valid_deadline(CLOCK_REALTIME, abstime);
    struct wait wait;

    if (valid)
        REAL(pthread_testcancel)();
    return must_wait(&wait, sem, valid, has_deadline(abstime))
               ? finish(&wait, CANCELLABLE(&wait, NEXT(sem_timedwait)(sem, abstime)))
               : 0;
}

WRAPPER int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime)
{
    struct wait wait;

    if (!must_wait(&wait, sem, is_valid_deadline(clock, abstime), has_deadline(abstime)))
        return 0;
    return finish(&wait, CANCELLABLE(&wait, NEXT(sem_clockwait)(sem, clock, abstime)));
}

WRAPPER int sem_post(sem_t *sem)
{
    report_release(sem, KIND_SEMAPHORE);
    return NEXT(sem_post)(sem);
}
