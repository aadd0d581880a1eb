/* The part of the simulated sleep that sim_syscall.c needs. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_TIME_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_TIME_H

#include <time.h>

/* As clock_nanosleep(3), on a controlled thread. Returns 0 or an errno value. */
int virtual_sleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left);

#endif
