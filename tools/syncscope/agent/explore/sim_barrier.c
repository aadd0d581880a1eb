/* Simulated barriers. The waiters are in a queue of the scheduler's, and glibc never sees them. */
#include "agent/explore/happens_before.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/simulated.h"
#include "agent/glibc.h"

int simulated_pthread_barrier_wait(pthread_barrier_t *barrier)
{
    /* A barrier that was never initialized has size 0. Let glibc crash on it, as it would. */
    if (barrier_size(barrier) == 0)
        return REAL(pthread_barrier_wait)(barrier);
    scheduler_point(OP_WAIT, barrier);
    hb_release(barrier, false);
    if (queue_length(QUEUE_BARRIER, barrier) + 1 < barrier_size(barrier)) {
        (void)scheduler_block(
            &(struct wait_condition){barrier, .deadline = NO_DEADLINE, .queue = QUEUE_BARRIER});
        return 0;
    }
    hb_acquire(barrier, false);
    (void)scheduler_wake(QUEUE_BARRIER, barrier, UINT32_MAX, 0);
    scheduler_point(OP_AFTER, barrier);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}

static bool has_no_waiters(const volatile void *barrier)
{
    return queue_length(QUEUE_BARRIER, barrier) == 0;
}

/* glibc's blocks until the waiters have left. */
int simulated_pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    scheduler_block_until(has_no_waiters, barrier);
    return REAL(pthread_barrier_destroy)(barrier);
}
