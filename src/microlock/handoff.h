/*
 * The steps that change a lock's queue, all made with its bucket locked. queue.h has the protocol.
 *
 * An offer is a waiter that has been moved to a queue of its own while the lock stays marked as
 * held. Whoever takes it out of that queue has the lock: the waiter, or after the expiry anyone.
 */
#ifndef SYNC_MICROLOCK_HANDOFF_H
#define SYNC_MICROLOCK_HANDOFF_H

#include "microlock/lockword.h"
#include "parkinglot/bucket.h"
#include "parkinglot/keys.h"

struct sync_lock_waiter {
    struct sync_waiter node;
    const struct sync_lockword *lock;
    int64_t began;
    int64_t first_since;
    int64_t awake_since;  /* while it is first and not armed */
    int64_t offer_expiry; /* while the lock is on offer to it */
    bool is_spinning;     /* it has asked for an offer, and has not gone to sleep since */
};

/* One visit to a lock's bucket. The system calls that it calls for are made as it ends. */
struct sync_handoff {
    sync_park_key_t key;
    bool must_rouse;         /* set this to wake the first waiter, and the release queue */
    const uint32_t *offered; /* to be kicked */
    sigset_t mask;
};

void sync_handoff_begin(struct sync_handoff *visit, sync_park_key_t key);
void sync_handoff_end(struct sync_handoff *visit);

static inline sync_park_key_t sync_offer_key(sync_park_key_t key)
{
    return sync_park_key(key.address, key.kind | SYNC_KIND_OFFER);
}

static inline struct sync_lock_waiter *sync_handoff_first(const struct sync_handoff *visit)
{
    return (struct sync_lock_waiter *)sync_queue_first(visit->key);
}

/* The waiter to which the lock is on offer, or NULL. */
static inline struct sync_lock_waiter *sync_handoff_offeree(const struct sync_handoff *visit)
{
    return (struct sync_lock_waiter *)sync_queue_first(sync_offer_key(visit->key));
}

/* Removes the first waiter, and starts the turn of the next. */
void sync_handoff_pop(struct sync_lock_waiter *first);

/*
 * By the owner, in place of freeing the lock. Returns false, and does nothing, if it must free it.
 */
bool sync_handoff_offer(struct sync_handoff *visit, uint64_t clear, uint64_t set, bool fair);

/* Ends the offer to `offeree`, which is left in no queue. The caller then has the lock. */
void sync_handoff_take_offer(struct sync_handoff *visit, struct sync_lock_waiter *offeree,
                             const struct sync_lockword *lock);

/* The rest need no visit. */

/*
 * A hint for unlockers, while the slot shows ROUSED: since when the first waiter has lacked a
 * processor. It is 0 while threads share the lock by spinning, which an offer would only interrupt.
 */
static inline int64_t *sync_lock_roused_at(const volatile void *address)
{
    return &sync_bucket_of(address)->roused_at;
}

/* If true, an unlock is to come. It is false of a lock that is only offered or claimed. */
static inline bool sync_lock_has_owner(const struct sync_lockword *lock)
{
    /* This first: an offer that a fork withdraws leaves the lock free. */
    if (sync_queue_may_exist(sync_offer_key(sync_lockword_key(lock))))
        return false;

    const uint64_t value = sync_lockword_read(lock);
    return sync_lockword_shows_held(lock, value) && !(value & lock->pending);
}

/* Takes the lock if it is on an offer that has expired. Async-signal-safe. */
bool sync_lock_reclaim(const struct sync_lockword *lock);

/* A child of fork could not tell an offered lock from a held one. These run before and in it. */
void sync_lock_withdraw_offers(void);
void sync_lock_forget_offers(void);

#endif
