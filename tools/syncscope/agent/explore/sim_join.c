/* The simulated calls that join and cancel threads. */
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/simulated.h"

static bool has_ended(const volatile void *thread)
{
    return ((const volatile struct explored_thread *)thread)->ended;
}

/* Returns 0 or an errno value. It returns 0 at once for a thread that the run has not had. */
static int wait_for_end(pthread_t handle, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {.is_met = has_ended, .cancellable = true};

    if (!deadline_at(clock, time, &wait.deadline))
        return EINVAL;

    /* A thread that has ended is no longer in the table, but its end must still come first. */
    const struct explored_thread *target = thread_table_find_latest(handle);
    if (running_footprint && target && target != current_thread && !time)
        scheduler_step((struct step){OP_WAIT, target, .is_ready = has_ended});
    else
        scheduler_point(OP_WAIT, NULL);
    footprint_order(target);
    wait.address = target;
    if (wait.address == current_thread)
        return EDEADLK;
    while (wait.address && !has_ended(wait.address)) {
        REAL(pthread_testcancel)();
        if (scheduler_block(&wait) == WAKES_BY_TIMEOUT)
            return ETIMEDOUT;
    }
    hb_acquire((const void *)handle, false);
    footprint_note_effect(current_thread);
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
    if (thread_is_controlled()) {
        scheduler_point(OP_WAIT, NULL);
        footprint_read((const void *)th, 1);
    }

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
        footprint_cover_all();
        footprint_note_effect(current_thread);

        struct explored_thread *target = thread_table_find_handle(th);
        if (target && target != current_thread) {
            target->cancel_pending = true;
            return 0;
        }
    }
    return REAL(pthread_cancel)(th);
}

WRAPPER void pthread_testcancel(void)
{
    if (thread_is_controlled() && !run_is_of_version_1())
        scheduler_point(OP_WAIT, NULL);
    REAL(pthread_testcancel)();
}
