/* Calls on a process-shared condvar, which is glibc's, with a mutex of either kind. */
#ifndef SYNC_PTHREAD_SHARED_COND_H
#define SYNC_PTHREAD_SHARED_COND_H

#include <pthread.h>
#include <stdbool.h>

/* `clock` is NULL for the condvar's own clock, and `time` is NULL for no timeout. */
int sync_shared_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, const clockid_t *clock,
                          const struct timespec *time);

int sync_shared_cond_wake(pthread_cond_t *cond, bool all);
int sync_shared_cond_destroy(pthread_cond_t *cond);

#endif
