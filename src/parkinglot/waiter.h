/* A thread's place in a queue, which lives on its stack, and the word on which it sleeps. */
#ifndef SYNC_PARKINGLOT_WAITER_H
#define SYNC_PARKINGLOT_WAITER_H

#include <sync/impl/atomic.h>
#include <sync/parkinglot.h>

enum sync_waiter_state {
    SYNC_WAITER_WAITING = 0,  /* set by the waiter, or by sync_waiter_deputize() */
    SYNC_WAITER_SLEEPING = 1, /* set by the waiter: a signal now needs a system call */
    SYNC_WAITER_WOKEN = 2,    /* set by a waker that has claimed it from its queue */
    SYNC_WAITER_ROUSED = 4,   /* lock queues: it stays queued, and is to compete for the lock */
    SYNC_WAITER_OFFERED = 8,  /* lock queues: it is to accept the lock, if the offer still stands */
};

static inline bool sync_is_signal(enum sync_waiter_state state)
{
    return state > SYNC_WAITER_SLEEPING;
}

/* What a waker must do for a waiter that it does not find asleep: pass its signal on. */
struct sync_relay {
    void (*wake_next)(sync_park_key_t key, uint64_t bound);
    sync_park_key_t key;
    uint64_t bound;
};

/*
 * While a waiter is in a queue, the bucket's lock guards every field that is not atomic. Once it
 * has been claimed, from a queue or from the inbox, it is its waker's until it is signalled.
 */
struct sync_waiter {
    /* What a walk along a chain reads comes first, to keep it to one cache line. */
    struct sync_waiter *next_queue; /* in the first of a queue: the slot's next queue */
    uintptr_t address;              /* atomic: a waiter reads it to find its bucket */
    uint32_t kind;
    bool armed;         /* if it is first in its queue, the slot must tell wakers to look here */
    uint8_t slot_flags; /* what else the slot must then show; see slot.h */
    bool queued;        /* in a queue on the chain, and not in the inbox */
    bool unlisted;      /* sync_parkinglot_list() has its thread by another waiter */
    bool requeued;      /* its ticket is another bucket's, and so counts as below every bound */
    bool polling;       /* its slot could not be settled, so it may already have missed its wake */
    uint8_t deputy;     /* atomic: it must recall the overdue loans on its address; see loan.h */
    uint8_t away;       /* atomic: it may be blocked in a before_sleep hook */
    uint32_t state;     /* atomic: an enum sync_waiter_state, and the futex word */
    /*
     * A thread that waits in several queues has an array of waiters. It sleeps on the first, which
     * has the rest as its followers. These two never change.
     */
    uint16_t followers;
    uint16_t leader_distance;
    struct sync_waiter *prev, *next; /* a ring, oldest first */
    uintptr_t token;                 /* the waiter's while it is queued, then its waker's */
    uint64_t ticket;                 /* its place in the bucket's order of arrival, or 0 */
    struct sync_cell *cell;          /* where it was posted in the inbox, or NULL */
    const struct sync_relay *relay;  /* or NULL */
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

/* The waiter's own view of its state. After a signal it sees what the waker did. */
enum sync_waiter_state sync_waiter_state(struct sync_waiter *waiter);

/* Sleeps until signalled, or returns SYNC_WAITER_SLEEPING once the deadline has passed. */
enum sync_waiter_state sync_waiter_sleep(struct sync_waiter *waiter, int64_t deadline);

/*
 * A wake has two halves, so that the system call can wait until the bucket is unlocked. The waiter
 * may be gone as soon as it is signalled: the result is only an argument for sync_waiter_kick().
 * That returns false if the waiter should have been asleep in the kernel and was not, as when it is
 * in a signal handler. The signal stands all the same.
 */
const uint32_t *sync_waiter_signal(struct sync_waiter *waiter, enum sync_waiter_state state);
bool sync_waiter_kick(const uint32_t *signalled);

/*
 * With its bucket locked: makes a queued waiter a deputy, and has it plan its sleep again. Returns
 * as sync_waiter_kick().
 */
bool sync_waiter_deputize(struct sync_waiter *waiter);

#endif
