/*
 * libuv calls its own mutexes and condvars through the dynamic linker, so these take their place.
 */
#include "bench/peers/libuv_locks.h"

#include <string.h>
#include <uv.h>

#include <sync/all.h>

static bool has_made_a_mutex;

bool libuv_uses_libsync(void)
{
    return __atomic_load_n(&has_made_a_mutex, __ATOMIC_RELAXED);
}

int uv_mutex_init(uv_mutex_t *handle)
{
    __atomic_store_n(&has_made_a_mutex, true, __ATOMIC_RELAXED);
    memset(handle, 0, sizeof(uv_mutex_t));
    return 0;
}

void uv_mutex_destroy(uv_mutex_t *handle)
{
    (void)handle;
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void uv_mutex_lock(uv_mutex_t *handle)
{
    sync_microlock_lock((sync_microlock_t *)handle);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS int uv_mutex_trylock(uv_mutex_t *handle)
{
    return sync_microlock_trylock((sync_microlock_t *)handle) ? 0 : UV_EBUSY;
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void uv_mutex_unlock(uv_mutex_t *handle)
{
    sync_microlock_unlock((sync_microlock_t *)handle);
}

int uv_cond_init(uv_cond_t *cond)
{
    memset(cond, 0, sizeof(uv_cond_t));
    return 0;
}

void uv_cond_destroy(uv_cond_t *cond)
{
    (void)cond;
}

void uv_cond_signal(uv_cond_t *cond)
{
    sync_condvar_signal((sync_condvar_t *)cond);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void uv_cond_wait(uv_cond_t *cond, uv_mutex_t *mutex)
{
    sync_condvar_wait((sync_condvar_t *)cond, (sync_microlock_t *)mutex);
}
