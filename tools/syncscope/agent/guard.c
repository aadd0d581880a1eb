/* The guard's thread-local state, and the slow path of leaving it. */
#include "agent/guard.h"

#include <signal.h>

AGENT_THREAD_LOCAL bool guard_is_held;
AGENT_THREAD_LOCAL volatile uint64_t guard_blocked_signals;

int guard_unblock_signals(void)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    for (uint64_t rest = guard_blocked_signals; rest; rest &= rest - 1)
        sigaddset(&blocked, __builtin_ctzll(rest) + 1);
    guard_blocked_signals = 0;
    (void)pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    return 0;
}
