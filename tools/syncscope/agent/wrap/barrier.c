/* The wrapper for pthread barriers. */
#include "agent/wrap/wait.h"

/*
 * In glibc the serial thread is the last one to arrive. It did not wait, and is reported as
 * releasing the others.
 */
WRAPPER int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    struct wait wait = {.object = {.address = barrier,
                                   .kind = KIND_BARRIER,
                                   .shared = glibc_may_be_shared(barrier, glibc.barrier_shared)}};

    wait_begins(&wait);

    const int result = NEXT(pthread_barrier_wait)(barrier);
    event_wait_ends(&wait, result == 0 ? WAIT_DONE : WAIT_VOID);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD)
        report_release(barrier, KIND_BARRIER);
    return result;
}
