#include "parkinglot/slot.h"

#include "parkinglot/membarrier_rate.h"
#include "parkinglot/queue.h"
#include "platform/assert.h"

/* The bits that sync_slot_publish() derives from the queues. */
#define FROM_CHAIN (SYNC_SLOT_ARMED | SYNC_SLOT_ARMED_HINTS | SYNC_SLOT_UNARMED_HINT)

_Static_assert(SYNC_INBOX_SIZE <= 4, "a slot has room for four tags");

_Alignas(SYNC_CACHE_LINE) uint32_t sync_impl_slots[SYNC_SLOT_COUNT];
_Alignas(SYNC_CACHE_LINE) sync_impl_u64 sync_armed_filters[SYNC_SLOT_COUNT];

static uint32_t not_quiet(uint32_t state)
{
    return state & SYNC_SLOT_QUIET ? (state & ~SYNC_SLOT_QUIET) | SYNC_SLOT_UNSETTLED : state;
}

/* A compare-and-swap of the slot from *old to `state`. If it fails, it brings *old up to date. */
static bool change(size_t slot, uint32_t *old, uint32_t state)
{
    return *old == state || SYNC_IMPL_CAS(&sync_impl_slots[slot], old, state, RELAXED, RELAXED);
}

static void clear_bits(size_t slot, uint32_t bits)
{
    /* Pairs with the acquire in sync_slot_read(). */
    (void)SYNC_IMPL_FETCH_AND(&sync_impl_slots[slot], ~bits, RELEASE);
}

void sync_slot_publish(size_t slot)
{
    uint64_t filter = 0;
    uint32_t flags = 0;

    SYNC_ASSERT(sync_bucket_is_held(&sync_buckets[slot]));
    for (const struct sync_node *first = sync_buckets[slot].chain; first;
         first = first->next_queue) {
        if (first->armed) {
            filter |= sync_filter_bits(sync_node_key(first).address, 0);
            flags |= SYNC_SLOT_ARMED | first->slot_hints;
        } else {
            flags |= first->slot_hints & SYNC_SLOT_UNARMED_HINT;
        }
    }
    /* A sleeper's fence publishes this, or clear_bits() does as it removes a moved waiter's tag. */
    if (filter != SYNC_IMPL_LOAD(&sync_armed_filters[slot], RELAXED))
        SYNC_IMPL_STORE(&sync_armed_filters[slot], filter, RELAXED);

    uint32_t old = sync_slot_read(slot);
    while (!change(slot, &old,
                   ((flags & SYNC_SLOT_ARMED ? not_quiet(old) : old) & ~FROM_CHAIN) | flags)) {
    }
}

static uint32_t in_cell(uint32_t tag, size_t cell)
{
    return tag << (8 + 6 * cell);
}

bool sync_slot_add_tag(const volatile void *address, size_t cell, bool alone)
{
    const size_t slot = sync_slot_of(address);
    uint32_t old = sync_slot_read(slot);

    do {
        if (alone && sync_slot_shows_tag(old, address))
            return false;
    } while (!SYNC_IMPL_CAS(&sync_impl_slots[slot], &old,
                            not_quiet(old) | in_cell(sync_slot_tag_of(address), cell), RELAXED,
                            RELAXED));
    return true;
}

void sync_slot_remove_tag(size_t slot, size_t cell)
{
    clear_bits(slot, in_cell(63, cell));
}

/*
 * An inline waker has no fence, so the membarrier makes it execute one, at some point:
 *
 *   waker                       sleeper
 *   write the value             write the slot
 *   compiler barrier            membarrier
 *   read the slot               read the value
 *
 * If the fence lands after the waker's write, we see the write. If it lands before the waker's
 * read, the waker sees the slot. It cannot do neither.
 *
 * The slot stays unsettled until the call has returned, so a second sleeper makes a call of its
 * own. Only the thread that set SETTLING marks the slot as settled: without that bit the slot could
 * have gone quiet and come back during the call.
 */
static bool fence_inline_wakers(size_t slot, uint32_t state)
{
    if (!sync_membarrier_rate_admit(slot))
        return false;

    /* The membarrier is a full fence in its caller too, so it cannot move ahead of this. */
    const bool is_settler =
        !(state & SYNC_SLOT_SETTLING) &&
        SYNC_IMPL_CAS(&sync_impl_slots[slot], &state, state | SYNC_SLOT_SETTLING, RELAXED, RELAXED);
    const bool fenced = sync_membarrier_call();
    if (is_settler)
        clear_bits(slot, SYNC_SLOT_SETTLING | (fenced ? SYNC_SLOT_UNSETTLED : 0));
    return fenced;
}

bool sync_slot_settle(const volatile void *address)
{
    const size_t slot = sync_slot_of(address);
    const uint32_t state = sync_slot_read(slot);
    const bool settled = !(state & SYNC_SLOT_UNSETTLED) || fence_inline_wakers(slot, state);

    SYNC_FULL_FENCE(); /* pairs with those in sync_slot_needs_wake() and sync_bucket_acquire() */
    return settled;
}

void sync_slot_note_idle(size_t slot)
{
    sigset_t mask;

    if (!sync_membarrier_rate_repay(slot) || !sync_membarrier_enter(&mask))
        return;

    uint32_t state = sync_slot_read(slot);
    if (!(state & (SYNC_SLOT_TAGS | SYNC_SLOT_ARMED | SYNC_SLOT_SETTLING)))
        (void)change(slot, &state, (state & ~SYNC_SLOT_UNSETTLED) | SYNC_SLOT_QUIET);
    sync_membarrier_leave(&mask);
}

void sync_slot_pin(size_t slot)
{
    if (!(sync_slot_read(slot) & SYNC_SLOT_PINNED))
        (void)SYNC_IMPL_FETCH_OR(&sync_impl_slots[slot], SYNC_SLOT_PINNED, RELAXED);
}

void sync_slot_clear_unarmed_hint(size_t slot)
{
    if (sync_slot_read(slot) & SYNC_SLOT_UNARMED_HINT)
        clear_bits(slot, SYNC_SLOT_UNARMED_HINT);
}

bool sync_slot_leave_quiet(size_t slot)
{
    uint32_t state = sync_slot_read(slot);

    while (!change(slot, &state, not_quiet(state))) {
    }
    return (not_quiet(state) & SYNC_SLOT_UNSETTLED) != 0;
}

void sync_slot_mark_settled(size_t slot)
{
    if (sync_slot_read(slot) & SYNC_SLOT_UNSETTLED)
        clear_bits(slot, SYNC_SLOT_UNSETTLED);
}

void sync_slot_forget_waiters(size_t slot)
{
    const uint32_t waiters = SYNC_SLOT_TAGS | SYNC_SLOT_SETTLING | FROM_CHAIN;

    if (sync_slot_read(slot) & waiters)
        clear_bits(slot, waiters);
}
