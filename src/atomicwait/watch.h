/* What the waits on one word and on several share. */
#ifndef SYNC_ATOMICWAIT_WATCH_H
#define SYNC_ATOMICWAIT_WATCH_H

#include <sync/atomic_wait.h>

#include "wait/loop.h"

/* Relaxed: the inline caller repeats the load with acquire order before it returns. */
static inline bool sync_watch_has_changed(const sync_atomic_watch_t *watch)
{
    return sync_impl_watch_differs(watch, sync_impl_load_relaxed(watch->address, watch->size));
}

/* The give_back of both waits: it passes the notify that ended the wait to the next waiter too. */
bool sync_watch_pass_on(struct sync_block *block);

#endif
