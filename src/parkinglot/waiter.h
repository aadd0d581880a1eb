/* A thread's place in a queue, which lives on its stack, and the word on which it sleeps. */
#ifndef SYNC_PARKINGLOT_WAITER_H
#define SYNC_PARKINGLOT_WAITER_H

#include <sync/impl/atomic.h>
#include <sync/parkinglot.h>

enum sync_waiter_state {
    SYNC_WAITER_WAITING = 0,  /* set by the waiter, or by a nudge */
    SYNC_WAITER_SLEEPING = 1, /* set by the waiter: a signal now needs a system call */
    SYNC_WAITER_WOKEN = 2,    /* set by a waker */
    SYNC_WAITER_GRANTED = 4,  /* set by a waker: the waiter has been dequeued and owns the lock */
};

/* The bucket's lock guards every field that is not atomic. Once claimed, a waiter is its waker's.
 */
struct sync_waiter {
    /* What a walk along a chain reads comes first, to keep it to one cache line. */
    struct sync_waiter *next_queue; /* in the first of a queue: the slot's next queue */
    uintptr_t address;              /* atomic: a waiter reads it to find its bucket */
    uint32_t kind;
    bool armed; /* if it is first in its queue, the slot must tell wakers to look here */
    bool queued;
    bool polling;   /* its slot could not be settled, so it may already have missed its wake */
    uint8_t deputy; /* atomic: it must recall the overdue loans on its address; see loan.h */
    uint8_t away;   /* atomic: it may be blocked in a before_sleep hook */
    uint32_t state; /* atomic: an enum sync_waiter_state, and the futex word */
    /*
     * A thread that waits in several queues has an array of waiters. It sleeps on the first, which
     * is in no queue and has the rest as its followers. These two never change.
     */
    uint16_t followers;
    uint16_t leader_distance;
    struct sync_waiter *prev, *next; /* a ring, oldest first */
    uintptr_t token;                 /* the waiter's while it is queued, then its waker's */
    int64_t first_since;             /* lock queues: when it became first */
    int64_t woken_at;                /* lock queues: when it was woken, until it runs; else 0 */
    int64_t granted_at;  /* lock queues: when it was handed the lock before it ran; else 0 */
    bool wants_handover; /* lock queues */
    int64_t deadline;
    pthread_t thread;
};

void sync_waiter_init(struct sync_waiter *waiter, sync_park_key_t key, int64_t deadline);

SYNC_IMPL_INLINE sync_park_key_t sync_waiter_key(const struct sync_waiter *waiter)
{
    return sync_park_key((const void *)SYNC_IMPL_LOAD(&waiter->address, RELAXED), waiter->kind);
}

static inline struct sync_waiter *sync_waiter_leader(struct sync_waiter *waiter)
{
    return waiter - waiter->leader_distance;
}

/* The waiter's own view of its state. After WOKEN or GRANTED it sees what the waker did. */
enum sync_waiter_state sync_waiter_state(struct sync_waiter *waiter);

/* Sleeps until signalled, or returns SYNC_WAITER_SLEEPING once the deadline has passed. */
enum sync_waiter_state sync_waiter_sleep(struct sync_waiter *waiter, int64_t deadline);

/*
 * A wake has two halves, so that the system call can wait until the bucket is unlocked. The waiter
 * may be gone as soon as it is signalled: the result is only an argument for sync_waiter_kick().
 */
const uint32_t *sync_waiter_signal(struct sync_waiter *waiter, enum sync_waiter_state state);
void sync_waiter_kick(const uint32_t *signalled);

/* With its bucket locked: makes a queued waiter a deputy, and has it plan its sleep again. */
void sync_waiter_deputize(struct sync_waiter *waiter);

#endif
