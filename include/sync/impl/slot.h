/*
 * The part of the parking lot that inline code reads. Each address hashes to a slot: a word that
 * tells a waker whether it must call the library. The hash, the size of the array and the value of
 * a quiet slot are ABI. Every other value is private to the library.
 *
 * While an address's slot is quiet, no sleeper relies on a wake from that address. A thread that is
 * about to rely on one first changes the slot, then fences every other thread with membarrier(2).
 * That is why a waker needs no fence of its own. See docs/design.md.
 */
#ifndef SYNC_IMPL_SLOT_H
#define SYNC_IMPL_SLOT_H

#include <sync/impl/atomic.h>

SYNC_IMPL_BEGIN

#ifndef SYNC_IMPL_SLOT_BITS /* the model check has fewer */
#define SYNC_IMPL_SLOT_BITS 12
#endif
#define SYNC_IMPL_SLOT_QUIET 1U

SYNC_API extern uint32_t sync_impl_slots[1 << SYNC_IMPL_SLOT_BITS];

/*
 * Nonzero while no slot can go quiet, because membarrier is off. An unlock that finds its slot zero
 * may then fence for itself, and skip the library. It stays 0 in a secondary copy of libsync.
 */
SYNC_API extern uint32_t sync_impl_fences_inline;

/* Without this, gcc uses a copy relocation, and copying the array makes all of it resident. */
#if defined(__ELF__) && defined(__PIE__) && !defined(SYNC_IMPL_BUILD_STATIC)
#pragma weak sync_impl_slots
#pragma weak sync_impl_fences_inline
#endif

/* The top `bits` bits of the address times 2^N / phi. */
SYNC_IMPL_INLINE size_t sync_impl_hash(const volatile void *address, unsigned bits)
{
    const uintptr_t golden = (uintptr_t)(UINT64_C(0x9e3779b97f4a7c15) >> (64 - 8 * sizeof golden));

    return ((uintptr_t)address * golden) >> (8 * sizeof golden - bits);
}

SYNC_IMPL_INLINE const uint32_t *sync_impl_slot_of(const volatile void *address)
{
    return &sync_impl_slots[sync_impl_hash(address, SYNC_IMPL_SLOT_BITS)];
}

SYNC_IMPL_INLINE bool sync_impl_slot_is_quiet(const volatile void *address)
{
    return SYNC_IMPL_LIKELY(SYNC_IMPL_LOAD(sync_impl_slot_of(address), RELAXED) ==
                            SYNC_IMPL_SLOT_QUIET);
}

/* Whether an unlock may be a sequentially consistent store, followed by the call below. */
SYNC_IMPL_INLINE bool sync_impl_may_fence_inline(const volatile void *address)
{
    return SYNC_IMPL_LOAD(&sync_impl_fences_inline, RELAXED) &&
           SYNC_IMPL_LOAD(sync_impl_slot_of(address), RELAXED) == 0;
}

SYNC_IMPL_INLINE bool sync_impl_nobody_to_wake_fenced(const volatile void *address)
{
    /* With the caller's store, this pairs with the fence in sync_slot_settle(). */
    return SYNC_IMPL_LIKELY(SYNC_IMPL_LOAD(sync_impl_slot_of(address), SEQ_CST) == 0);
}

/* After a write to `address`: true if nobody can have missed the write and gone to sleep. */
SYNC_IMPL_INLINE bool sync_impl_nobody_to_wake(const volatile void *address)
{
    /* Pairs with sync_membarrier_call(), which turns it into a full fence. */
    SYNC_IMPL_COMPILER_BARRIER();
    return sync_impl_slot_is_quiet(address);
}

SYNC_IMPL_END

#endif
