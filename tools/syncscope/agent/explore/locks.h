/* For a condvar's wait, which gives up and retakes a mutex. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_LOCKS_H
#define SYNCSCOPE_AGENT_EXPLORE_LOCKS_H

#include <pthread.h>
#include <stdint.h>

/* With no point before its first try. */
int mutex_await(pthread_mutex_t *mutex, int64_t deadline);

/* From 0 or an errno value. */
int c11_result(int error);

#endif
