/*
 * Finds a thread that spins in a loop with no call in it. In uninstrumented code such a loop has no
 * scheduling point, so the thread that could end it would never run.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SPINS_H
#define SYNCSCOPE_AGENT_EXPLORE_SPINS_H

#include <signal.h>

/* Starts the timer that samples the running thread. */
void spins_start(void);

/* Call it before a system call that a signal would make fail with EINTR even under SA_RESTART. */
void spins_spare_call(void);

#endif
