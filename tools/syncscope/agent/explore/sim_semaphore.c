/* Simulated semaphores. The count stays in glibc's object, and a waiter blocks while it is 0. */
#include "agent/explore/happens_before.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/simulated.h"

static int take_permit(sem_t *semaphore)
{
    const int result = REAL(sem_trywait)(semaphore);

    if (result == 0)
        hb_acquire(semaphore, false);
    return result;
}

/* The wrappers call this before every blocking call, so this is their scheduling point too. */
WRAPPER int sem_trywait(sem_t *sem)
{
    if (!thread_is_controlled())
        return REAL(sem_trywait)(sem);
    scheduler_point(OP_LOCK, sem);
    return take_permit(sem);
}

static bool has_permit(const volatile void *semaphore)
{
    int value;

    return sem_getvalue((sem_t *)semaphore, &value) == 0 && value > 0;
}

static int wait_on(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {semaphore, has_permit, .cancellable = true,
                                  .interruptible = true};
    int error = deadline_at(clock, time, &wait.deadline) ? 0 : EINVAL;

    while (!error && !has_permit(semaphore)) {
        const enum wake_reason reason = scheduler_block(&wait);

        pthread_testcancel();
        error = reason == WAKES_BY_TIMEOUT ? ETIMEDOUT : reason == WAKES_BY_SIGNAL ? EINTR : 0;
    }
    if (!error)
        return take_permit(semaphore);
    errno = error;
    return -1;
}

int simulated_sem_wait(sem_t *semaphore)
{
    return wait_on(semaphore, CLOCK_REALTIME, NULL);
}

int simulated_sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return wait_on(semaphore, CLOCK_REALTIME, time);
}

int simulated_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return wait_on(semaphore, clock, time);
}

int simulated_sem_post(sem_t *semaphore)
{
    scheduler_point(OP_WAKE, semaphore);
    hb_release(semaphore, false);

    const int result = REAL(sem_post)(semaphore);
    polling_note_progress();
    scheduler_point(OP_AFTER, semaphore);
    return result;
}
