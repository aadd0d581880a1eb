/*
 * The explorer's layer below the wrappers. agent/wrap/next.h includes this file.
 *
 * On a controlled thread, NEXT(name) is simulated_name for each function listed here, and on any
 * other thread it is the real function. So a simulation may assume thread_is_controlled(). It
 * returns what libc would, and the wrappers and the checker above it need not know the difference.
 *
 * The sim_*.c files define these. They also have wrappers of their own for calls that produce no
 * event, such as clock_gettime, and those must test thread_is_controlled() themselves.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIMULATED_H
#define SYNCSCOPE_AGENT_EXPLORE_SIMULATED_H

#include "agent/explore/footprint.h"
#include "agent/explore/thread_table.h"
#include "agent/real.h"

/* clang-format off */
#define SIMULATED_FUNCTIONS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock) \
    X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock) \
    X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock) \
    X(pthread_once) X(call_once) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
    X(pthread_cond_signal) X(pthread_cond_broadcast) X(pthread_cond_destroy) \
    X(cnd_wait) X(cnd_timedwait) X(cnd_signal) X(cnd_broadcast) \
    X(pthread_barrier_wait) X(pthread_barrier_destroy) \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(sem_post) \
    X(pthread_create) X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) \
    X(thrd_create) X(thrd_join) \
    X(free) X(realloc) X(munmap) X(_exit)

#define X(name) extern AGENT_HIDDEN __typeof__(name) simulated_##name;
SIMULATED_FUNCTIONS(X)
#undef X

AGENT_HIDDEN long simulated_syscall(SYSCALL_PARAMETERS);

/* Returns NULL if there is none. `which` is always a constant, so this folds to a constant. */
static inline __attribute__((always_inline)) any_function_t *simulation_of(enum real_function which)
{
    switch (which) {
#define X(name) case REAL_##name: return (any_function_t *)simulated_##name;
    SIMULATED_FUNCTIONS(X)
    X(syscall)
#undef X
    default:
        return NULL;
    }
}
/* clang-format on */

static inline __attribute__((always_inline)) bool is_simulated(enum real_function which)
{
    return simulation_of(which) != NULL;
}

static inline __attribute__((always_inline)) any_function_t *next_function(enum real_function which)
{
    return is_simulated(which) && thread_is_controlled() ? simulation_of(which)
                                                         : real_function(which);
}

static inline void note_try(bool will_wait)
{
    if (thread_is_controlled())
        current_thread->tries_before_waiting = will_wait;
}

static inline void note_lifetime(const volatile void *object)
{
    if (thread_is_controlled())
        footprint_order(object);
}

/* Whether the try that is being simulated was announced so. */
static inline bool take_will_wait(void)
{
    const bool will_wait = current_thread->tries_before_waiting;

    current_thread->tries_before_waiting = false;
    return will_wait;
}

/* Converts 0 or an errno value to the result of a C11 call. */
static inline int c11_result(int error)
{
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

#endif
