/* SQLite's mutex methods on libsync. It also shows how to make a micro-lock recursive. */
#include "mutexes.h"

#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <sync/microlock.h>

struct sqlite3_mutex {
    /* Relaxed: a thread only asks whether this is itself, and sees its own stores. */
    _Atomic(const void *) owner;
    unsigned depth;
    sync_microlock_t lock;
};

/* Zero is ready, so these need no start-up. The spare ones are for later versions of SQLite. */
static struct {
    _Alignas(64) sqlite3_mutex mutex;
} statics[32];

static const void *this_thread(void)
{
    static _Thread_local char marker;

    return &marker;
}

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
    return atomic_load_explicit(&mutex->owner, memory_order_relaxed) == this_thread();
}

static int mutex_not_held(sqlite3_mutex *mutex)
{
    return !mutex_held(mutex);
}

static void go_deeper(sqlite3_mutex *mutex)
{
    atomic_store_explicit(&mutex->owner, this_thread(), memory_order_relaxed);
    mutex->depth++;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_enter(sqlite3_mutex *mutex)
{
    if (!mutex_held(mutex))
        sync_microlock_lock(&mutex->lock);
    go_deeper(mutex);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS int mutex_try(sqlite3_mutex *mutex)
{
    if (!mutex_held(mutex) && !sync_microlock_trylock(&mutex->lock))
        return SQLITE_BUSY;
    go_deeper(mutex);
    return SQLITE_OK;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_leave(sqlite3_mutex *mutex)
{
    if (--mutex->depth > 0)
        return;
    atomic_store_explicit(&mutex->owner, NULL, memory_order_relaxed);
    sync_microlock_unlock(&mutex->lock);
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
