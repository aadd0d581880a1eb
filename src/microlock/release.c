/* Unlocking when the slot is not quiet, for both locks. */
#include "microlock/release.h"

#include "microlock/owners.h"
#include "microlock/queue.h"
#include "microlock/tuning.h"
#include "parkinglot/observers.h"

SYNC_OUT_OF_LINE void sync_lock_wake_first(sync_park_key_t key)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);

    sync_bucket_lock(bucket);
    const uint32_t *roused = sync_lock_queue_rouse(sync_queue_first(key));
    sync_slot_publish(sync_slot_of(key.address));
    sync_bucket_unlock(bucket);
    sync_waiter_kick(roused);
}

static inline void wake_if_needed(sync_park_key_t key, uint32_t earlier)
{
    if (sync_slot_needs_wake(key.address, earlier))
        sync_lock_wake_first(key);
}

static bool is_due(const struct sync_waiter *first)
{
    if (!first->armed)
        return sync_straggler_is_overdue(first);
    return first->wants_handover ||
           sync_has_passed(first->first_since + SYNC_LOCK_SLEEPER_TURN_TIME);
}

/* Still holding the lock, we can either free it or pass it on. */
static SYNC_OUT_OF_LINE void release_to_queue(const struct sync_lockword *lock, uint64_t clear,
                                              uint64_t set, bool fair)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    const uint32_t *granted = NULL;
    const uint32_t *roused = NULL;

    sync_observe_release(key);
    sync_bucket_lock(bucket);
    struct sync_waiter *first = sync_queue_first(key);
    if (first && (fair || is_due(first))) {
        sync_straggler_note_grant(first);
        struct sync_waiter *next = sync_lock_queue_pop(first);

        if (clear || lock->stamp)
            sync_impl_bitlock_update(lock->bit, clear, set | lock->stamp);
        /* The lock is hot, so its new owner would wake the next at once. We have time to. */
        if (first->wants_handover) {
            roused = sync_lock_queue_rouse(next);
            /* It may be waiting for our CPU. We heed it again when we come to sleep. */
            sync_straggler_ignore(key.address);
        }
        /* Before the grant, so that the new owner's unlock sees those behind it. */
        sync_slot_publish(sync_slot_of(key.address));
        granted = sync_waiter_signal(first, SYNC_WAITER_GRANTED);
    } else {
        /* No fence: a waiter that arms later locks the bucket first, and so sees this. */
        sync_lockword_release(lock, clear, set);
        roused = sync_lock_queue_rouse(first);
        /* With no queue, the slot's filter has mistaken us for another address. */
        if (first)
            sync_slot_publish(sync_slot_of(key.address));
    }
    sync_bucket_unlock(bucket);
    sync_waiter_kick(granted);
    sync_waiter_kick(roused);
}

/* Whether an unlocker that read this state of the slot must visit the queue first. */
static inline bool queue_wants_visit(uint32_t state, const volatile void *address)
{
    return sync_slot_shows_armed(state, address) ||
           ((state & SYNC_SLOT_WAKING) && sync_straggler_time_to_look(sync_slot_of(address)));
}

SYNC_OUT_OF_LINE void sync_lock_release(const struct sync_lockword *lock, uint64_t clear,
                                        uint64_t set, bool fair)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    const uint32_t state = sync_slot_read(sync_slot_of(key.address));

    if (state & SYNC_SLOT_PINNED)
        sync_owners_forget(key);
    if (fair || queue_wants_visit(state, key.address)) {
        release_to_queue(lock, clear, set, fair);
        return;
    }
    sync_lockword_release(lock, clear, set);
    wake_if_needed(key, state);
}

/* The slot, read as `state`, is pinned or has asked for a visit. */
static SYNC_OUT_OF_LINE void release_byte(sync_microlock_t *lock, uint32_t state)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    if (state & SYNC_SLOT_PINNED)
        sync_lock_release(&word, 0, 0, false);
    else
        release_to_queue(&word, 0, 0, false);
}

/* Every unlock of a process without membarrier comes here, so the usual case needs no frame. */
void sync_impl_microlock_release(sync_microlock_t *lock)
{
    const uint32_t state = sync_slot_read(sync_slot_of(lock));

    if (SYNC_IMPL_UNLIKELY((state & SYNC_SLOT_PINNED) || queue_wants_visit(state, lock))) {
        release_byte(lock, state);
        return;
    }
    /* Pairs with the acquire in sync_impl_microlock_take() or sync_lockword_take(). */
    SYNC_IMPL_STORE(&lock->impl_state, 0, RELEASE);
    wake_if_needed(sync_park_key(lock, SYNC_PARK_KIND_MICROLOCK), state);
}

void sync_impl_microlock_release_fair(sync_microlock_t *lock)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    sync_lock_release(&word, 0, 0, true);
}

void sync_impl_microlock_wake(const sync_microlock_t *released)
{
    wake_if_needed(sync_park_key(released, SYNC_PARK_KIND_MICROLOCK), 0);
}

void sync_impl_bitlock_release(sync_bitlock_ref_t lock, uint64_t mask, uint64_t value, bool fair)
{
    const struct sync_lockword word = sync_lockword_of_bit(lock);
    const uint64_t clear = mask & ~sync_impl_bitlock_mask(lock);

    sync_lock_release(&word, clear, value & clear, fair);
}

void sync_impl_bitlock_wake(sync_bitlock_ref_t released)
{
    const struct sync_lockword word = sync_lockword_of_bit(released);

    wake_if_needed(sync_lockword_key(&word), 0);
}
