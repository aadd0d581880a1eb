/* SQLite's mutex methods on libsync. */
#include "mutexes.h"

#include <sqlite3.h>
#include <stdlib.h>

#include <sync/mutex.h>

struct sqlite3_mutex {
    sync_mutex_t lock;
};

/* Zero is ready, so these need no start-up. The spare ones are for later versions of SQLite. */
static struct {
    _Alignas(64) sqlite3_mutex mutex;
} statics[32];

static int nothing_to_do(void)
{
    return SQLITE_OK;
}

static sqlite3_mutex *mutex_alloc(int type)
{
    if (type == SQLITE_MUTEX_FAST || type == SQLITE_MUTEX_RECURSIVE)
        return calloc(1, sizeof(sqlite3_mutex));
    return (size_t)type < sizeof statics / sizeof statics[0] ? &statics[type].mutex : NULL;
}

static void mutex_free(sqlite3_mutex *mutex)
{
    free(mutex);
}

static int mutex_held(sqlite3_mutex *mutex)
{
    return sync_mutex_is_held_by_caller(&mutex->lock);
}

static int mutex_not_held(sqlite3_mutex *mutex)
{
    return !mutex_held(mutex);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_enter(sqlite3_mutex *mutex)
{
    sync_mutex_lock_recursive(&mutex->lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS int mutex_try(sqlite3_mutex *mutex)
{
    return sync_mutex_trylock_recursive(&mutex->lock) ? SQLITE_OK : SQLITE_BUSY;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_leave(sqlite3_mutex *mutex)
{
    sync_mutex_unlock(&mutex->lock);
}

int use_libsync_in_sqlite(void)
{
    static const sqlite3_mutex_methods methods = {
        .xMutexInit = nothing_to_do,
        .xMutexEnd = nothing_to_do,
        .xMutexAlloc = mutex_alloc,
        .xMutexFree = mutex_free,
        .xMutexEnter = mutex_enter,
        .xMutexTry = mutex_try,
        .xMutexLeave = mutex_leave,
        .xMutexHeld = mutex_held,
        .xMutexNotheld = mutex_not_held,
    };

    return sqlite3_config(SQLITE_CONFIG_MUTEX, &methods);
}
