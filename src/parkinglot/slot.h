/*
 * Slots: how a waker learns, without the bucket's lock, that somebody needs waking.
 *
 *   state       bits        a waker...                  a sleeper...
 *   ----------  ----------  --------------------------  ----------------------------------------
 *   quiet       QUIET       stays inline, no fence      is not armed
 *   unsettled   UNSETTLED   calls in and fences; one    must call membarrier, or else poll
 *                           may be late to notice
 *   fenced      neither     calls in and fences         needs only a fence of its own
 *
 *   quiet -> unsettled    a queue becomes armed                     sync_slot_publish()
 *   unsettled -> fenced   a membarrier has returned                 sync_slot_arm()
 *   either -> quiet       no queue is armed, and pacing allows it   sync_slot_note_idle()
 *
 * The ARMED bits are a Bloom filter of the addresses that have an armed queue, so that the other
 * addresses of the slot stay out of the bucket. All these bits change only under the bucket's lock.
 *
 * The two FLAGS stand apart. In any state they bring wakers into the library, and anyone may change
 * them. PINNED is for microlock/checked.c, and is never cleared; WAKING for microlock/straggler.h.
 */
#ifndef SYNC_PARKINGLOT_SLOT_H
#define SYNC_PARKINGLOT_SLOT_H

#include "parkinglot/membarrier.h"
#include "parkinglot/table.h"
#include "platform/platform.h"

#define SYNC_SLOT_QUIET SYNC_IMPL_SLOT_QUIET
#define SYNC_SLOT_UNSETTLED 0x2U
#define SYNC_SLOT_PINNED 0x4U
#define SYNC_SLOT_WAKING 0x8U
#define SYNC_SLOT_FLAGS (SYNC_SLOT_PINNED | SYNC_SLOT_WAKING)
#define SYNC_SLOT_ARMED 0xffffff00U

static inline uint32_t sync_slot_read(size_t slot)
{
    return SYNC_IMPL_LOAD(&sync_impl_slots[slot], RELAXED);
}

/* One bit out of 8 and one out of 16: two addresses of a slot share both once in 128 times. */
static inline uint32_t sync_slot_armed_bits(const volatile void *address)
{
    const size_t hash = sync_impl_hash(address, SYNC_IMPL_SLOT_BITS + 7);

    return 0x100U << (hash & 7) | 0x10000U << (hash >> 3 & 15);
}

static inline bool sync_slot_shows_armed(uint32_t state, const volatile void *address)
{
    return (state & SYNC_SLOT_ARMED) && !(~state & sync_slot_armed_bits(address));
}

/* A waker has paid for a fence and found nobody in the slot. It may make the slot quiet. */
void sync_slot_note_idle(size_t slot);

/*
 * The waker's half of the protocol, after its write to `address` and a slot that was not quiet.
 * Returns whether it must lock the bucket and look. `earlier` only saves work: it is a state of the
 * slot that does not show the address armed, such as 0.
 *
 *   waker                       sleeper, in sync_slot_arm()
 *   write the value             write the slot
 *   fence                       fence
 *   read the slot               read the value
 *
 * At least one of them sees the other's write.
 */
static inline bool sync_slot_needs_wake(const volatile void *address, uint32_t earlier)
{
    const size_t slot = sync_slot_of(address);

    /* Only a flag has brought us here. As inline, this pairs with the membarrier. */
    if (earlier & SYNC_SLOT_QUIET) {
        SYNC_IMPL_COMPILER_BARRIER();
        if (sync_slot_read(slot) & SYNC_SLOT_QUIET)
            return false;
    }

    SYNC_FULL_FENCE(); /* pairs with the fence in sync_slot_arm() */
    const uint32_t state = sync_slot_read(slot);
    if (state & (SYNC_SLOT_ARMED | SYNC_SLOT_QUIET))
        return state != earlier && sync_slot_shows_armed(state, address);
    if (sync_membarrier_allows_quiet())
        sync_slot_note_idle(slot);
    return false;
}

/*
 * With the bucket locked: makes the slot agree with its queues. That is enough for a waker that is
 * ordered after the caller, such as the caller itself; any other may still miss it. Returns the
 * new state.
 */
uint32_t sync_slot_publish(size_t slot);

/*
 * The sleeper's half, with the bucket locked and an armed waiter queued. The caller then checks
 * its condition again. If this returned true, a waker whose write that check misses will look in
 * the bucket. If not, there is no such promise: sleep with sync_slot_poll_deadline(), and repeat.
 */
bool sync_slot_arm(const volatile void *address);

/*
 * When to look again after sync_slot_arm() failed. *interval starts at 0. Only a waker that raced
 * with the slot's change can be missed, so later looks are ever less likely to find anything.
 */
static inline int64_t sync_slot_poll_deadline(int64_t *interval, int64_t deadline)
{
    *interval = *interval ? sync_earlier(2 * *interval, SYNC_SECOND) : SYNC_MILLISECOND;
    return sync_earlier(deadline, sync_platform_now() + *interval);
}

/* Lock-free. Only wakers that are ordered after the caller are sure to see the change. */
void sync_slot_set_flag(size_t slot, uint32_t flag);
void sync_slot_clear_flag(size_t slot, uint32_t flag);

/* For turning membarrier off, with the bucket locked. The first tells if the slot is unsettled. */
bool sync_slot_leave_quiet(size_t slot);
void sync_slot_mark_settled(size_t slot);

#endif
