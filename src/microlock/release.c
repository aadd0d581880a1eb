#include "microlock/release.h"

#include <sync/impl/checker.h>

#include "copies/forward.h"
#include "microlock/handoff.h"
#include "microlock/owners.h"
#include "microlock/tuning.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "wait/observers.h"

SYNC_OUT_OF_LINE void sync_lock_wake_first(sync_park_key_t key)
{
    struct sync_handoff handoff;
    struct sync_waiter *alone;

    if (sync_inbox_dequeue(key, SYNC_ANY_TICKET, &alone)) {
        if (alone)
            sync_wakeup_send(&alone->wakeup);
        /* Every unlock also wakes the release queue: standbys, and waiters that a condvar moved. */
        (void)sync_unpark(sync_release_key(key), SIZE_MAX);
        return;
    }
    sync_handoff_begin(&handoff, key);
    handoff.must_wake_first = true;
    sync_handoff_end(&handoff);
}

static inline void wake_if_needed(sync_park_key_t key)
{
    if (sync_slot_needs_wake(key.address))
        sync_lock_wake_first(key);
}

/* We still hold the lock. This offers it to the first waiter if that is due, and else frees it. */
static SYNC_OUT_OF_LINE void release_to_queue(const struct sync_lockword *lock, uint64_t clear,
                                              uint64_t set, bool fair)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    struct sync_handoff handoff;

    sync_handoff_begin(&handoff, key);
    const bool is_offered = sync_handoff_offer(&handoff, clear, set, fair);
    sync_handoff_end(&handoff);
    if (is_offered)
        return;
    sync_lockword_release(lock, clear, set);
    wake_if_needed(key);
}

void sync_lock_report_release(sync_park_key_t key, uint32_t slot_state)
{
    if (slot_state & SYNC_SLOT_PINNED) {
        sync_impl_checker_tell(key.address, key.kind, SYNC_IMPL_GIVES_UP);
        sync_owners_forget(key);
    }
    if (sync_slot_shows_armed(slot_state, key.address))
        sync_observe_release(key);
}

/* Whether the slot's woken waiter seems to have got no processor. This is only a hint. */
static bool is_woken_waiter_overdue(const volatile void *address)
{
    const int64_t woken_at = SYNC_IMPL_LOAD(sync_lock_woken_at(address), RELAXED);

    return woken_at && sync_has_passed(woken_at + SYNC_LOCK_WAKE_TIME);
}

static bool may_owe_offer(sync_park_key_t key, uint32_t slot_state)
{
    return ((slot_state & SYNC_SLOT_WANTED) && sync_slot_shows_armed(slot_state, key.address)) ||
           ((slot_state & SYNC_SLOT_WOKEN_WAITER) && is_woken_waiter_overdue(key.address) &&
            sync_queue_may_exist(key));
}

SYNC_OUT_OF_LINE void sync_lock_release(const struct sync_lockword *lock, uint64_t clear,
                                        uint64_t set, bool fair)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    const uint32_t state = sync_slot_read(sync_slot_of(key.address));

    sync_lock_report_release(key, state);
    if (fair ? sync_inbox_count(key) > 0 || sync_queue_may_exist(key) : may_owe_offer(key, state)) {
        release_to_queue(lock, clear, set, fair);
        return;
    }
    sync_lockword_release(lock, clear, set);
    wake_if_needed(key);
}

static SYNC_OUT_OF_LINE void release_byte(sync_microlock_t *lock, bool fair)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    sync_lock_release(&word, 0, 0, fair);
}

/* Every unlock in a slot with a sleeper comes here, so the common case has no stack frame. */
void sync_impl_microlock_release(sync_microlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_microlock_release(lock));
    const uint32_t state = sync_slot_read(sync_slot_of(lock));

    if (sync_lock_release_needs_care(lock, state)) {
        release_byte(lock, false);
        return;
    }
    /* Pairs with the acquire in sync_impl_microlock_take() or sync_lockword_take(). */
    SYNC_IMPL_STORE(&lock->impl_state, 0, RELEASE);
    sync_lock_wake_after_store(sync_park_key(lock, SYNC_PARK_KIND_MICROLOCK), state);
}

void sync_impl_microlock_release_fair(sync_microlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_microlock_release_fair(lock));
    release_byte(lock, true);
}

void sync_impl_microlock_wake(const sync_microlock_t *released)
{
    SYNC_FORWARD_VOID(sync_impl_microlock_wake(released));
    wake_if_needed(sync_park_key(released, SYNC_PARK_KIND_MICROLOCK));
}

void sync_impl_bitlock_release(sync_bitlock_ref_t lock, uint64_t mask, uint64_t value, bool fair)
{
    SYNC_FORWARD_VOID(sync_impl_bitlock_release(lock, mask, value, fair));
    const struct sync_lockword word = sync_lockword_of_bit(lock);
    const uint64_t clear = mask & ~sync_impl_bitlock_mask(lock);

    sync_lock_release(&word, clear, value & clear, fair);
}

void sync_impl_bitlock_wake(sync_bitlock_ref_t released)
{
    SYNC_FORWARD_VOID(sync_impl_bitlock_wake(released));
    const struct sync_lockword word = sync_lockword_of_bit(released);

    wake_if_needed(sync_lockword_key(&word));
}
