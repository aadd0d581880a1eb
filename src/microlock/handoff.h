/*
 * The steps that change a lock's queue, all made with its bucket locked. queue.h has the protocol.
 *
 * To offer the lock to a waiter, its owner leaves it marked as held, and moves that waiter to a
 * queue of its own. Whoever takes the waiter out of that queue has the lock. Until the offer
 * expires only the waiter itself may do that, and afterwards any thread may.
 */
#ifndef SYNC_MICROLOCK_HANDOFF_H
#define SYNC_MICROLOCK_HANDOFF_H

#include "microlock/lockword.h"
#include "parkinglot/bucket.h"
#include "parkinglot/slot.h"
#include "parkinglot/waiter.h"
#include "platform/linkage.h"
#include "wait/keys.h"

/* The locks' hints in a slot, which let an unlocker skip the bucket's lock. */
#define SYNC_SLOT_WANTED 0x20U  /* a first waiter that is armed has asked for an offer */
#define SYNC_SLOT_OFFERED 0x40U /* a lock is on offer */

/* A first waiter has been woken, and has not run yet. */
#define SYNC_SLOT_WOKEN_WAITER SYNC_SLOT_UNARMED_HINT

_Static_assert((SYNC_SLOT_WANTED | SYNC_SLOT_OFFERED) == SYNC_SLOT_ARMED_HINTS,
               "the slot shows these only for a queue that is armed");

struct sync_lock_waiter {
    struct sync_waiter waiter;
    const struct sync_lockword *lock;
    int64_t began;        /* its wait */
    int64_t first_since;  /* when it came to the front of the queue */
    int64_t awake_since;  /* while it is first and not armed */
    int64_t offer_expiry; /* while the lock is on offer to it */
    bool is_spinning;     /* it has asked for an offer, and has not gone to sleep since */
};

/*
 * One critical section on a lock's bucket. The waiters that it signals are unparked as it ends,
 * once the bucket has been unlocked.
 */
struct sync_handoff {
    sync_park_key_t key;
    bool must_wake_first; /* set this to wake the first waiter, and the whole release queue */
    struct sync_unpark_handle signalled; /* a waiter that was offered the lock, or displaced */
    sigset_t mask;
};

void sync_handoff_begin(struct sync_handoff *handoff, sync_park_key_t key);
void sync_handoff_end(struct sync_handoff *handoff);

static inline sync_park_key_t sync_offer_key(sync_park_key_t key)
{
    return sync_park_key(key.address, key.kind | SYNC_KIND_OFFER);
}

static inline struct sync_lock_waiter *sync_handoff_first(const struct sync_handoff *handoff)
{
    return (struct sync_lock_waiter *)sync_queue_first(handoff->key);
}

/* The waiter to which the lock is on offer, or NULL. */
static inline struct sync_lock_waiter *sync_handoff_recipient(const struct sync_handoff *handoff)
{
    return (struct sync_lock_waiter *)sync_queue_first(sync_offer_key(handoff->key));
}

/* Removes the first waiter, and notes when the next became first. */
void sync_handoff_pop(struct sync_lock_waiter *first);

/*
 * By the owner: offers the lock to the first waiter, if `fair` or if that waiter is due an offer.
 * Returns false if it has not, and the caller must then free the lock.
 */
bool sync_handoff_offer(struct sync_handoff *handoff, uint64_t clear, uint64_t set, bool fair);

/* Ends the offer to `recipient`, which is left in no queue. The caller then has the lock. */
void sync_handoff_take_offer(struct sync_handoff *handoff, struct sync_lock_waiter *recipient,
                             const struct sync_lockword *lock);

/* The rest are used with no bucket locked. */

/* What unlockers know of the woken waiter while a slot shows WOKEN_WAITER. These are only hints. */
struct sync_woken_waiter {
    /*
     * Atomic: since when it has been waiting for a processor. It is 0 while running threads share
     * the lock by spinning, which an offer would only interrupt.
     */
    int64_t woken_at;
    uint32_t unlocks; /* atomic: how many have seen the slot's bit */
};

extern SYNC_HIDDEN struct sync_woken_waiter sync_woken_waiters[SYNC_SLOT_COUNT];

static inline int64_t *sync_lock_woken_at(const volatile void *address)
{
    return &sync_woken_waiters[sync_slot_of(address)].woken_at;
}

/* If true, an unlock is still to come. It is false for a lock that is only on offer or claimed. */
static inline bool sync_lock_has_owner(const struct sync_lockword *lock)
{
    /* Look for an offer before reading the lock, since a fork can end an offer by freeing it. */
    if (sync_queue_may_exist(sync_offer_key(sync_lockword_key(lock))))
        return false;

    const uint64_t value = sync_lockword_read(lock);
    return sync_lockword_shows_held(lock, value) && !(value & lock->pending);
}

/* Takes the lock if it is on an offer that has expired. Async-signal-safe. */
bool sync_lock_reclaim(const struct sync_lockword *lock);

/*
 * A child of fork could not tell a lock that is on offer from one that is held. So the first of
 * these frees every such lock before the fork. The second runs in the child.
 */
void sync_lock_withdraw_offers(void);
void sync_lock_forget_offers(void);

#endif
