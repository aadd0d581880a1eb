#include "agent/wrap/wait.h"

#include "agent/collector.h"

AGENT_THREAD_LOCAL struct wanted_lock wanted_lock;

void wait_begins(const struct wait *wait)
{
    /*
     * A wait for another process needs the collector even in a program with one thread. Starting
     * it may call malloc, which is safe: if it is not running yet, no other thread can hold
     * malloc's locks.
     */
    if (wait->object.shared)
        collector_start();
    event_wait_begins(wait, wait);
}

int wait_ends(const struct wait *wait, int error)
{
    enum wait_outcome outcome = WAIT_VOID;

    if (error == 0 || error == EOWNERDEAD)
        outcome = WAIT_DONE;
    else if (error == ETIMEDOUT)
        outcome = WAIT_GAVE_UP;
    else if (error == EINTR)
        outcome = WAIT_INTERRUPTED;
    event_wait_ends(wait, outcome);
    return error;
}

void wait_abandon(void *wait)
{
    (void)event_wait_ends(wait, WAIT_GAVE_UP);
}

int c11_wait_ends(const struct wait *wait, int result)
{
    (void)wait_ends(wait, result == thrd_success    ? 0
                          : result == thrd_timedout ? ETIMEDOUT
                                                    : EINVAL);
    return result;
}
