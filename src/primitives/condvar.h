/* A condvar wait for a caller with a lock and a sleep of its own: libsync-pthread.so. */
#ifndef SYNC_PRIMITIVES_CONDVAR_H
#define SYNC_PRIMITIVES_CONDVAR_H

#include <sync/condvar.h>

#include "wait/sleep.h"

struct sync_condvar_call {
    /* The mutex that `unlock` frees, or NULL if the lock is of another kind or stays held. */
    const sync_mutex_t *mutex;
    /* Runs once the thread is queued. If it returns false, the thread does not wait. */
    bool (*unlock)(struct sync_condvar_call *call);
    const struct sync_sleeper *sleeper;
    sync_thread_waker_t *wake_thread;
};

/*
 * Returns whether the wait was signalled, and leaves it to the caller to lock again. The deadline
 * only bounds the spin; the sleeper has its own. A thread that is cancelled in the sleep passes on
 * any signal that it was sent.
 */
bool sync_condvar_await(sync_condvar_t *condvar, struct sync_condvar_call *call, int64_t deadline);

#endif
