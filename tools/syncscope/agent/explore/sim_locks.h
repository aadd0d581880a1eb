/* The part of the simulated mutex that a condvar wait needs, to lock its mutex again. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_LOCKS_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_LOCKS_H

#include <pthread.h>
#include <stdint.h>

/* Locks the mutex, with no scheduling point before the first try. Returns 0 or an errno value. */
int mutex_acquire(pthread_mutex_t *mutex, int64_t deadline);

#endif
