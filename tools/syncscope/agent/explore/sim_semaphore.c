/* Simulated semaphores. The count stays in glibc's object, and a waiter blocks while it is 0. */
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/loops.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/simulated.h"
#include "agent/signals.h"

static bool has_permit(const volatile void *semaphore)
{
    int value;

    return REAL(sem_getvalue)((sem_t *)semaphore, &value) == 0 && value > 0;
}

static int take_permit(sem_t *semaphore)
{
    const int result = REAL(sem_trywait)(semaphore);

    footprint_order(semaphore);
    if (result == 0) {
        hb_acquire(semaphore, false);
        loops_note_acquire(semaphore);
    }
    return result;
}

/* The wrappers call this before every blocking call, so this is their scheduling point too. */
WRAPPER int sem_trywait(sem_t *sem)
{
    if (!thread_is_controlled())
        return REAL(sem_trywait)(sem);

    /* A wait that a handler could interrupt is a state of its own. */
    const bool will_wait = take_will_wait();
    const bool only_waits = will_wait && running_footprint && !program_has_handler(true);
    scheduler_step((struct step){OP_LOCK, sem, .is_ready = only_waits ? has_permit : NULL});
    if (will_wait && !run_is_of_version_1())
        REAL(pthread_testcancel)();
    return take_permit(sem);
}

WRAPPER int sem_getvalue(sem_t *sem, int *sval)
{
    if (thread_is_controlled() && !run_is_of_version_1()) {
        scheduler_point(OP_LOCK, sem);
        footprint_read(sem, 1);
    }
    return REAL(sem_getvalue)(sem, sval);
}

static int wait_on(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {semaphore, has_permit, .cancellable = true, .interruptible = true,
                                  .never_restarts = time != NULL};
    int error = deadline_at(clock, time, &wait.deadline) ? 0 : EINVAL;

    /* A cancellation may have come during the try. */
    if (!error && !run_is_of_version_1())
        REAL(pthread_testcancel)();
    while (!error && !has_permit(semaphore)) {
        const enum wake_reason reason = scheduler_block(&wait);

        REAL(pthread_testcancel)();
        error = error_of_wake(reason);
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
    footprint_enable(semaphore, !has_permit(semaphore));
    loops_note_release(semaphore);
    hb_release(semaphore, false);

    const int result = REAL(sem_post)(semaphore);
    polling_note_progress();
    scheduler_point(OP_AFTER, semaphore);
    return result;
}
