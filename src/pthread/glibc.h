/*
 * glibc's own functions, for the objects that stay glibc's: those that are process-shared, robust
 * or have a priority protocol, which need the kernel's help or a layout that other processes know.
 */
#ifndef SYNC_PTHREAD_GLIBC_H
#define SYNC_PTHREAD_GLIBC_H

#include <stdint.h>

/* clang-format off */
#define SYNC_GLIBC_FUNCTIONS(each) \
    each(pthread_barrier_destroy) \
    each(pthread_barrier_init) \
    each(pthread_barrier_wait) \
    each(pthread_cond_broadcast) \
    each(pthread_cond_clockwait) \
    each(pthread_cond_destroy) \
    each(pthread_cond_init) \
    each(pthread_cond_signal) \
    each(pthread_cond_timedwait) \
    each(pthread_cond_wait) \
    each(pthread_mutex_clocklock) \
    each(pthread_mutex_destroy) \
    each(pthread_mutex_init) \
    each(pthread_mutex_lock) \
    each(pthread_mutex_trylock) \
    each(pthread_mutex_unlock) \
    each(pthread_rwlock_clockrdlock) \
    each(pthread_rwlock_clockwrlock) \
    each(pthread_rwlock_destroy) \
    each(pthread_rwlock_init) \
    each(pthread_rwlock_rdlock) \
    each(pthread_rwlock_tryrdlock) \
    each(pthread_rwlock_trywrlock) \
    each(pthread_rwlock_unlock) \
    each(pthread_rwlock_wrlock) \
    each(sem_clockwait) \
    each(sem_timedwait) \
    each(sem_wait)
/* clang-format on */

#define SYNC_GLIBC_INDEX(name) SYNC_GLIBC_##name,
enum sync_glibc_function {
    SYNC_GLIBC_FUNCTIONS(SYNC_GLIBC_INDEX) SYNC_GLIBC_COUNT
};

/* Any thread may call it, also before the constructors have run. */
uintptr_t sync_glibc_function(enum sync_glibc_function function);

/* For example, GLIBC(pthread_mutex_lock)(mutex). */
#define GLIBC(name) ((__typeof__(&(name)))sync_glibc_function(SYNC_GLIBC_##name))

#endif
