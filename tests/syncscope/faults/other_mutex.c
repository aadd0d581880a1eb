/* A library to preload, whose mutex is a spinlock in the word where glibc's has room to spare. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

static int *word_of(pthread_mutex_t *mutex)
{
    return (int *)&mutex->__data.__list;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return __atomic_exchange_n(word_of(mutex), true, __ATOMIC_ACQUIRE) ? EBUSY : 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (__atomic_exchange_n(word_of(mutex), true, __ATOMIC_ACQUIRE))
        sched_yield();
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return __atomic_exchange_n(word_of(mutex), false, __ATOMIC_RELEASE) == true ? 0 : EPERM;
}
