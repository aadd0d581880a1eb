#include "parkinglot/slot.h"

#include "parkinglot/pacing.h"

_Alignas(SYNC_CACHE_LINE) uint32_t sync_impl_slots[SYNC_SLOT_COUNT];

/* With the bucket locked. Not a store, which could erase a concurrent change of a flag. */
static void change(size_t slot, uint32_t from, uint32_t to)
{
    if (from != to)
        (void)SYNC_IMPL_FETCH_XOR(&sync_impl_slots[slot], from ^ to, RELAXED);
}

static uint32_t not_quiet(uint32_t state)
{
    return state & SYNC_SLOT_QUIET ? (state & ~SYNC_SLOT_QUIET) | SYNC_SLOT_UNSETTLED : state;
}

uint32_t sync_slot_publish(size_t slot)
{
    const uint32_t old = sync_slot_read(slot);
    uint32_t state = old & ~SYNC_SLOT_ARMED;

    for (struct sync_waiter *first = *sync_chain_of_slot(slot); first; first = first->next_queue) {
        if (first->armed)
            state = not_quiet(state) | sync_slot_armed_bits(sync_waiter_key(first).address);
    }
    change(slot, old, state);
    return state;
}

/*
 * An inline waker has no fence, so the membarrier gives it one, at some point of our choosing:
 *
 *   waker                       sleeper
 *   write the value             write the slot
 *   compiler barrier            membarrier
 *   read the slot               read the value
 *
 * If the fence lands after the waker's write, we see the write. If it lands before the waker's
 * read, the waker sees the slot. It cannot do neither.
 *
 * The bucket stays locked throughout. Thus no second sleeper trusts the slot before the call has
 * returned, and the slot cannot go quiet and come back while the call is under way.
 */
bool sync_slot_arm(const volatile void *address)
{
    const size_t slot = sync_slot_of(address);
    bool settled = !(sync_slot_publish(slot) & SYNC_SLOT_UNSETTLED);

    if (!settled && sync_pacing_admit(slot) && sync_membarrier_call()) {
        sync_slot_mark_settled(slot);
        settled = true;
    }
    SYNC_FULL_FENCE(); /* pairs with the fence in sync_slot_needs_wake() */
    return settled;
}

void sync_slot_note_idle(size_t slot)
{
    struct sync_bucket *bucket = sync_bucket_of_slot(slot);

    if (!sync_pacing_repay(slot) || !sync_bucket_trylock(bucket))
        return;
    const uint32_t state = sync_slot_read(slot);
    if (!(state & SYNC_SLOT_ARMED) && sync_membarrier_allows_quiet())
        change(slot, state, (state & SYNC_SLOT_FLAGS) | SYNC_SLOT_QUIET);
    sync_bucket_unlock(bucket);
}

void sync_slot_set_flag(size_t slot, uint32_t flag)
{
    if (!(sync_slot_read(slot) & flag))
        (void)SYNC_IMPL_FETCH_OR(&sync_impl_slots[slot], flag, RELAXED);
}

void sync_slot_clear_flag(size_t slot, uint32_t flag)
{
    if (sync_slot_read(slot) & flag)
        (void)SYNC_IMPL_FETCH_AND(&sync_impl_slots[slot], ~flag, RELAXED);
}

bool sync_slot_leave_quiet(size_t slot)
{
    const uint32_t state = sync_slot_read(slot);

    change(slot, state, not_quiet(state));
    return (not_quiet(state) & SYNC_SLOT_UNSETTLED) != 0;
}

void sync_slot_mark_settled(size_t slot)
{
    (void)SYNC_IMPL_FETCH_AND(&sync_impl_slots[slot], ~SYNC_SLOT_UNSETTLED, RELAXED);
}
