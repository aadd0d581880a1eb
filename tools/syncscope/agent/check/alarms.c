#include "agent/check/alarms.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/real.h"

_Atomic pid_t alarm_process;

void alarms_refresh(void)
{
    const int saved_errno = errno;
    struct itimerval timer = {0};

    (void)getitimer(ITIMER_REAL, &timer);
    atomic_store_explicit(&alarm_process, timerisset(&timer.it_value) ? getpid() : 0,
                          memory_order_relaxed);
    errno = saved_errno;
}

WRAPPER unsigned alarm(unsigned seconds)
{
    const unsigned left = REAL(alarm)(seconds);

    alarms_refresh();
    return left;
}

WRAPPER int setitimer(__itimer_which_t which, const struct itimerval *new, struct itimerval *old)
{
    const int result = REAL(setitimer)(which, new, old);

    if (which == ITIMER_REAL)
        alarms_refresh();
    return result;
}
