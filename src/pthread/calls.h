/*
 * The functions of libsync-pthread.so. Each is pthread_X, sem_X and so on under a private name, and
 * is exported under the standard one with every symbol version that glibc gives it (export.h).
 */
#ifndef SYNC_PTHREAD_CALLS_H
#define SYNC_PTHREAD_CALLS_H

#include <pthread.h>
#include <semaphore.h>

/* An exported name has the visibility of its function. versions.map hides the private names. */
#pragma GCC visibility push(default)

int sync_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes);
int sync_pthread_mutex_destroy(pthread_mutex_t *mutex);
int sync_pthread_mutex_lock(pthread_mutex_t *mutex);
int sync_pthread_mutex_trylock(pthread_mutex_t *mutex);
int sync_pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time);
int sync_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *time);
int sync_pthread_mutex_unlock(pthread_mutex_t *mutex);

int sync_pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attributes);
int sync_pthread_cond_destroy(pthread_cond_t *cond);
int sync_pthread_cond_signal(pthread_cond_t *cond);
int sync_pthread_cond_broadcast(pthread_cond_t *cond);
int sync_pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex);
int sync_pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                const struct timespec *time);
int sync_pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *time);

int sync_pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attributes);
int sync_pthread_rwlock_destroy(pthread_rwlock_t *rwlock);
int sync_pthread_rwlock_rdlock(pthread_rwlock_t *rwlock);
int sync_pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock);
int sync_pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *time);
int sync_pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                    const struct timespec *time);
int sync_pthread_rwlock_wrlock(pthread_rwlock_t *rwlock);
int sync_pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock);
int sync_pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *time);
int sync_pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                    const struct timespec *time);
int sync_pthread_rwlock_unlock(pthread_rwlock_t *rwlock);

int sync_pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                              unsigned count);
int sync_pthread_barrier_destroy(pthread_barrier_t *barrier);
int sync_pthread_barrier_wait(pthread_barrier_t *barrier);

int sync_pthread_sem_wait(sem_t *semaphore);
int sync_pthread_sem_timedwait(sem_t *semaphore, const struct timespec *time);
int sync_pthread_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time);

#pragma GCC visibility pop

#endif
