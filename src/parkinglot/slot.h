/*
 * Slots: how a waker learns, without looking in the bucket, that somebody needs waking. A slot is
 * one read-mostly word for each bucket. A waiter is "armed" when it relies on the slot to bring its
 * waker to the bucket. docs/design.md proves that no wake is lost.
 *
 *   state       bits        a waker...                  a sleeper...
 *   ----------  ----------  --------------------------  ----------------------------------------
 *   quiet       QUIET       stays inline, no fence      is not armed
 *   unsettled   UNSETTLED   calls in and fences, but    must call membarrier, or else poll
 *                           may still see "quiet"
 *   fenced      neither     calls in and fences         needs only a fence of its own
 *
 *   quiet -> unsettled    a waiter becomes armed                sync_slot_publish(), or add_tag()
 *   unsettled -> fenced   a membarrier has returned             sync_slot_settle()
 *   either -> quiet       none is armed, and the debt is paid   sync_slot_note_idle()
 *
 * Every change is a read-modify-write of the slot's word. Its other bits are:
 *
 *   TAGS           for each cell of the inbox with an armed waiter, six bits of its address's hash
 *   ARMED          a queue on the chain is armed. The slot's Bloom filter has their addresses
 *   ARMED_HINTS    copied from `slot_hints` in the first node of each armed queue
 *   UNARMED_HINT   the same, from each queue whether or not it is armed
 *   SETTLING       a thread is calling membarrier, and the slot must not go quiet meanwhile
 *   PINNED         wakers must always call the library. It is never cleared
 *
 * The hints mean nothing to the parking lot. The locks define them, in microlock/handoff.h.
 */
#ifndef SYNC_PARKINGLOT_SLOT_H
#define SYNC_PARKINGLOT_SLOT_H

#include "parkinglot/membarrier.h"
#include "parkinglot/table.h"
#include "platform/linkage.h"
#include "platform/platform.h"

#define SYNC_SLOT_QUIET SYNC_IMPL_SLOT_QUIET
#define SYNC_SLOT_UNSETTLED 0x2U
#define SYNC_SLOT_PINNED 0x4U
#define SYNC_SLOT_SETTLING 0x8U
#define SYNC_SLOT_ARMED 0x10U
#define SYNC_SLOT_ARMED_HINTS 0x60U
#define SYNC_SLOT_UNARMED_HINT 0x80U
#define SYNC_SLOT_TAGS 0xffffff00U

/* The lowest bit of each tag. */
#define SYNC_SLOT_EACH_TAG 0x04104100U

extern SYNC_HIDDEN sync_impl_u64 sync_armed_filters[SYNC_SLOT_COUNT];

static inline uint32_t sync_slot_read(size_t slot)
{
    /* Pairs with the release in slot.c, which publishes the filter and the end of a membarrier. */
    return SYNC_IMPL_LOAD(&sync_impl_slots[slot], ACQUIRE);
}

/* It is never 0, which stands for a cell with no armed waiter. */
static inline uint32_t sync_slot_tag_of(const volatile void *address)
{
    const uint32_t tag = (uint32_t)sync_second_hash((uintptr_t)address, 6);

    return tag + !tag;
}

static inline bool sync_slot_shows_tag(uint32_t state, const volatile void *address)
{
    const uint32_t differences =
        (state & SYNC_SLOT_TAGS) ^ sync_slot_tag_of(address) * SYNC_SLOT_EACH_TAG;

    /* Subtracting 1 from each field borrows only where one is zero. */
    return ((differences - SYNC_SLOT_EACH_TAG) & ~differences & SYNC_SLOT_EACH_TAG << 5) != 0;
}

/* Whether a waiter at this address may be armed, in a slot that was read as `state`. */
static inline bool sync_slot_shows_armed(uint32_t state, const volatile void *address)
{
    return ((state & SYNC_SLOT_TAGS) && sync_slot_shows_tag(state, address)) ||
           ((state & SYNC_SLOT_ARMED) &&
            !(~SYNC_IMPL_LOAD(&sync_armed_filters[sync_slot_of(address)], RELAXED) &
              sync_filter_bits(address, 0)));
}

/* Call when a waker has executed a fence and found nobody armed. It may make the slot quiet. */
void sync_slot_note_idle(size_t slot);

/*
 * The waker's half of the protocol, after its write to `address`. Returns whether it must look in
 * the bucket.
 *
 *   waker                       sleeper, in sync_slot_settle()
 *   write the value             write the slot
 *   fence                       fence
 *   read the slot               read the value
 *
 * At least one of them sees the other's write.
 */
static inline bool sync_slot_needs_wake_fenced(const volatile void *address)
{
    const size_t slot = sync_slot_of(address);

    SYNC_FULL_FENCE(); /* pairs with the fence in sync_slot_settle() */
    const uint32_t state = sync_slot_read(slot);
    if (state & (SYNC_SLOT_TAGS | SYNC_SLOT_ARMED | SYNC_SLOT_SETTLING | SYNC_SLOT_QUIET))
        return sync_slot_shows_armed(state, address);
    if (sync_membarrier_allows_quiet())
        sync_slot_note_idle(slot);
    return false;
}

/* The same, but with no fence if the slot is quiet. */
static inline bool sync_slot_needs_wake(const volatile void *address)
{
    /* As in the inline code, this pairs with the membarrier in sync_slot_settle(). */
    SYNC_IMPL_COMPILER_BARRIER();
    return !(sync_slot_read(sync_slot_of(address)) & SYNC_SLOT_QUIET) &&
           sync_slot_needs_wake_fenced(address);
}

/*
 * With the bucket locked: makes the slot agree with its queues. That is enough for a waker that is
 * ordered after the caller, such as the caller itself; any other may still miss it.
 */
void sync_slot_publish(size_t slot);

/* The same for a cell of the inbox. If `alone`, it refuses a tag that the slot shows already. */
bool sync_slot_add_tag(const volatile void *address, size_t cell, bool alone);
void sync_slot_remove_tag(size_t slot, size_t cell);

/*
 * The sleeper's half, once the slot shows its armed waiter. It needs no lock. The caller then
 * checks its condition again. If this returned true, a waker whose write that check misses will
 * look in the bucket. If not, there is no such promise: sleep with sync_slot_poll_deadline(), and
 * repeat.
 */
bool sync_slot_settle(const volatile void *address);

/*
 * When to look again after sync_slot_settle() failed. *interval starts at 0. Only a waker that
 * raced with the slot's change can be missed, so later looks are ever less likely to find anything.
 */
static inline int64_t sync_slot_poll_deadline(int64_t *interval, int64_t deadline)
{
    *interval = *interval ? sync_earlier(2 * *interval, SYNC_SECOND) : SYNC_MILLISECOND;
    return sync_earlier(deadline, sync_platform_now() + *interval);
}

/* Sets PINNED. Only wakers that are ordered after the caller are sure to see that. */
void sync_slot_pin(size_t slot);

/* Needs no lock. The next sync_slot_publish() sets the bit again if a node still has it. */
void sync_slot_clear_unarmed_hint(size_t slot);

/*
 * These two are for turning membarrier off, once no slot can go quiet. The first returns whether
 * the slot is now unsettled, and so needs a membarrier before the second.
 */
bool sync_slot_leave_quiet(size_t slot);
void sync_slot_mark_settled(size_t slot);

/* In a child of fork, once the bucket is empty. */
void sync_slot_forget_waiters(size_t slot);

#endif
