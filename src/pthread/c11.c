/* C11's mtx_t and cnd_t. They are the pthread types, but glibc's calls for them bypass ours. */
#include <errno.h>
#include <string.h>
#include <threads.h>

#include "pthread/export.h"

static int c11_result(int error)
{
    switch (error) {
    case 0:
        return thrd_success;
    case EBUSY:
        return thrd_busy;
    case ETIMEDOUT:
        return thrd_timedout;
    default:
        return thrd_error;
    }
}

#pragma GCC visibility push(default)

int sync_c11_mtx_init(pthread_mutex_t *mutex, int type)
{
    memset(mutex, 0, sizeof(pthread_mutex_t));
    if (type == (mtx_plain | mtx_recursive) || type == (mtx_timed | mtx_recursive))
        mutex->__data.__kind = PTHREAD_MUTEX_RECURSIVE;
    return thrd_success;
}

int sync_c11_mtx_lock(pthread_mutex_t *mutex)
{
    return c11_result(sync_pthread_mutex_lock(mutex));
}

int sync_c11_mtx_trylock(pthread_mutex_t *mutex)
{
    return c11_result(sync_pthread_mutex_trylock(mutex));
}

int sync_c11_mtx_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return c11_result(sync_pthread_mutex_timedlock(mutex, time));
}

int sync_c11_mtx_unlock(pthread_mutex_t *mutex)
{
    return c11_result(sync_pthread_mutex_unlock(mutex));
}

void sync_c11_mtx_destroy(pthread_mutex_t *mutex)
{
    (void)sync_pthread_mutex_destroy(mutex);
}

int sync_c11_cnd_init(pthread_cond_t *cond)
{
    return c11_result(sync_pthread_cond_init(cond, NULL));
}

int sync_c11_cnd_signal(pthread_cond_t *cond)
{
    return c11_result(sync_pthread_cond_signal(cond));
}

int sync_c11_cnd_broadcast(pthread_cond_t *cond)
{
    return c11_result(sync_pthread_cond_broadcast(cond));
}

int sync_c11_cnd_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    return c11_result(sync_pthread_cond_wait(cond, mutex));
}

int sync_c11_cnd_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                           const struct timespec *time)
{
    return c11_result(sync_pthread_cond_timedwait(cond, mutex, time));
}

void sync_c11_cnd_destroy(pthread_cond_t *cond)
{
    (void)sync_pthread_cond_destroy(cond);
}

#pragma GCC visibility pop

EXPORT_MERGED(sync_c11_mtx_init, mtx_init, GLIBC_C11);
EXPORT_MERGED(sync_c11_mtx_lock, mtx_lock, GLIBC_C11);
EXPORT_MERGED(sync_c11_mtx_trylock, mtx_trylock, GLIBC_C11);
EXPORT_MERGED(sync_c11_mtx_timedlock, mtx_timedlock, GLIBC_C11);
EXPORT_MERGED(sync_c11_mtx_unlock, mtx_unlock, GLIBC_C11);
EXPORT_MERGED(sync_c11_mtx_destroy, mtx_destroy, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_init, cnd_init, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_signal, cnd_signal, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_broadcast, cnd_broadcast, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_wait, cnd_wait, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_timedwait, cnd_timedwait, GLIBC_C11);
EXPORT_MERGED(sync_c11_cnd_destroy, cnd_destroy, GLIBC_C11);
