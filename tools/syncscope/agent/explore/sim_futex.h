/* The simulated futex system call. The waiters are in the scheduler's queues. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_FUTEX_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_FUTEX_H

#include "agent/real.h"

/* Takes and returns what syscall(3) does. An operation that it cannot simulate ends the run. */
long simulate_futex(SYSCALL_PARAMETERS);

#endif
