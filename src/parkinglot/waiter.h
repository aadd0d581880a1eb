/* A waiter: the place of one sleeping thread in one queue. It lives on that thread's stack. */
#ifndef SYNC_PARKINGLOT_WAITER_H
#define SYNC_PARKINGLOT_WAITER_H

#include "parkinglot/queue.h"
#include "parkinglot/wakeup.h"
#include "platform/thread.h"

/* A call for the waker to make if it does not find the waiter parked, to pass the wake on. */
struct sync_relay {
    void (*wake_next)(sync_park_key_t key, uint64_t bound);
    sync_park_key_t key;
    uint64_t bound;
};

/*
 * While a waiter is queued, the bucket's lock guards every field that is not atomic. From when a
 * waker takes it out of a queue or the inbox until that waker signals it, it belongs to the waker.
 */
struct sync_waiter {
    struct sync_node node;
    struct sync_wakeup wakeup;
    /*
     * A thread that is in several queues parks on one wakeup, the leader, which a waker signals as
     * well as the waiter's own. NULL for a thread that parks on the waiter's own.
     */
    struct sync_wakeup *leader;
    const struct sync_relay *relay; /* or NULL */
    uintptr_t token;                /* the waiter's while it is queued, and then its waker's */
    uint64_t ticket;                /* its place in the bucket's order of arrival, or 0 */
    struct sync_cell *cell;         /* where it was posted in the inbox, or NULL */
    bool requeued;       /* its ticket is from another bucket, and so counts as below every bound */
    bool polling;        /* its slot could not be settled, so it may already have missed its wake */
    uint8_t interrupted; /* atomic: sync_waiter_interrupt() has been called on it */
    uint8_t busy;        /* atomic: its thread runs a callback, which may block, before it parks */
    bool blocks_thread;  /* even if the waiter is a task */
    /* What sync_parkinglot_list() shows. A thread's auxiliary waiters are unlisted. */
    bool unlisted;
    int64_t deadline;
    sync_thread_t thread;
};

void sync_waiter_init(struct sync_waiter *waiter, sync_park_key_t key, bool armed,
                      int64_t deadline);

/*
 * The caller's priority in the queue of a lock or a condvar. Only libsync-pthread.so defines this
 * function, since POSIX wakes real-time threads by priority. libsync itself goes by arrival.
 */
#ifdef __ELF__
__attribute__((weak, visibility("hidden"))) uint8_t sync_pthread_priority(void);
#else
static uint8_t (*const sync_pthread_priority)(void) = NULL;
#endif

static inline void sync_waiter_set_priority(struct sync_waiter *waiter)
{
    waiter->node.priority = sync_pthread_priority ? sync_pthread_priority() : 0;
}

/* The node must not be a record. It may be NULL. */
static inline struct sync_waiter *sync_waiter_of(struct sync_node *node)
{
    return (struct sync_waiter *)node;
}

static inline enum sync_wakeup_state sync_waiter_state(struct sync_waiter *waiter)
{
    return sync_wakeup_state(&waiter->wakeup);
}

/*
 * With the bucket locked: sets `interrupted` in a queued waiter, and ends its thread's present park
 * so that it notices. Returns false if the thread may not notice soon, as it is busy or absent.
 */
bool sync_waiter_interrupt(struct sync_waiter *waiter);

#endif
