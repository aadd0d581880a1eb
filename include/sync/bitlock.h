/*
 * A mutex in one bit of a word that you own: a flags byte, or the low bit of a tagged pointer.
 *
 *     struct node { uintptr_t next; };        // bit 0 locks the node
 *
 *     sync_bitlock_ref_t lock = SYNC_BITLOCK(&node->next, 0);
 *     uintptr_t next = sync_bitlock_lock_and_load(lock);
 *     ...
 *     sync_bitlock_unlock_and_store(lock, UINTPTR_MAX, new_next);
 *
 * A sync_bitlock_ref_t only names the bit. Make one where it is needed; it need not be stored.
 *
 * The contract is the micro-lock's (sync/microlock.h), and:
 *   - The word has 1, 2, 4 or 8 bytes and is aligned to its size. The bit is below 8 times
 *     that size, which only a checked build verifies. A clear bit is a free lock.
 *   - Any thread may read the other bits at any time with an atomic load, and change them with an
 *     atomic read-modify-write that leaves the lock bit as it is. They may be other bit locks.
 *   - All users of a lock name it by the same address, size and bit.
 *   - With -DSYNC_CHECKED, unlock before you free or overwrite the word. A checked build records
 *     the owner in a table, by address, and cannot tell from the word that such a record is stale.
 */
#ifndef SYNC_BITLOCK_H
#define SYNC_BITLOCK_H

#include <sync/deadline.h>
#include <sync/impl/slot.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct sync_bitlock_ref {
    volatile void *word;
    uint32_t size; /* of the word, in bytes */
    uint32_t bit;  /* 0 is the least significant */
} sync_bitlock_ref_t;

SYNC_API bool sync_impl_bitlock_wait(sync_bitlock_ref_t lock, sync_deadline_t deadline);
SYNC_API void sync_impl_bitlock_release(sync_bitlock_ref_t lock, uint64_t mask, uint64_t value,
                                        bool fair);
SYNC_API bool sync_impl_bitlock_reclaim(sync_bitlock_ref_t lock);
SYNC_API void sync_impl_bitlock_wake(sync_bitlock_ref_t released);
SYNC_API bool sync_impl_bitlock_checked_try(sync_bitlock_ref_t lock);
SYNC_API bool sync_impl_bitlock_checked_lock(sync_bitlock_ref_t lock, sync_deadline_t deadline,
                                             const char *operation);
SYNC_API void sync_impl_bitlock_check_held(sync_bitlock_ref_t lock, const char *operation);

#ifdef SYNC_CHECKED
#define SYNC_IMPL_BITLOCK_TRY(lock) sync_impl_bitlock_checked_try(lock)
#define SYNC_IMPL_BITLOCK_LOCK(lock, deadline) \
    sync_impl_bitlock_checked_lock(lock, deadline, __func__)
#define SYNC_IMPL_BITLOCK_CHECK_HELD(lock) sync_impl_bitlock_check_held(lock, __func__)
#else
#define SYNC_IMPL_BITLOCK_TRY(lock)  \
    (sync_impl_bitlock_take(lock) || \
     (!sync_impl_slot_is_quiet((lock).word) && sync_impl_bitlock_reclaim(lock)))
#define SYNC_IMPL_BITLOCK_LOCK(lock, deadline) \
    (SYNC_IMPL_LIKELY(sync_impl_bitlock_take(lock)) || sync_impl_bitlock_wait(lock, deadline))
#define SYNC_IMPL_BITLOCK_CHECK_HELD(lock) ((void)(lock))
#endif

SYNC_IMPL_INLINE uint64_t sync_impl_bitlock_mask(sync_bitlock_ref_t lock)
{
    return UINT64_C(1) << lock.bit;
}

SYNC_IMPL_INLINE bool sync_impl_bitlock_take(sync_bitlock_ref_t lock)
{
    const uint64_t held = sync_impl_bitlock_mask(lock);

    /* Pairs with the release in sync_impl_bitlock_update(). */
#define SYNC_IMPL_BODY(type) \
    return !(SYNC_IMPL_FETCH_OR((volatile type *)lock.word, (type)held, ACQUIRE) & (type)held)
    SYNC_IMPL_FOR_SIZE(lock.size, SYNC_IMPL_BODY);
#undef SYNC_IMPL_BODY
}

/* In one step, clears the bits in `clear` and sets those in `set`. */
SYNC_IMPL_INLINE void sync_impl_bitlock_update(sync_bitlock_ref_t lock, uint64_t clear,
                                               uint64_t set)
{
    /* Pairs with the acquire in sync_impl_bitlock_take(), and with the caller's own readers. */
#define SYNC_IMPL_BODY(type)                                                             \
    volatile type *word = (volatile type *)lock.word;                                    \
    if (set == 0) {                                                                      \
        (void)SYNC_IMPL_FETCH_AND(word, (type)~clear, RELEASE);                          \
        return;                                                                          \
    }                                                                                    \
    type old = SYNC_IMPL_LOAD(word, RELAXED);                                            \
    while (!SYNC_IMPL_CAS(word, &old, (type)((old & ~clear) | set), RELEASE, RELAXED)) { \
    }                                                                                    \
    return
    SYNC_IMPL_FOR_SIZE(lock.size, SYNC_IMPL_BODY);
#undef SYNC_IMPL_BODY
}

SYNC_IMPL_INLINE void sync_impl_bitlock_unlock(sync_bitlock_ref_t lock, uint64_t mask,
                                               uint64_t value)
{
    const uint64_t held = sync_impl_bitlock_mask(lock);

    if (!sync_impl_slot_is_quiet(lock.word)) {
        SYNC_IMPL_TSAN_RELEASE(lock.word);
        sync_impl_bitlock_release(lock, mask, value, false);
        SYNC_IMPL_KEEP_FRAME();
        return;
    }
    sync_impl_bitlock_update(lock, mask | held, value & mask & ~held);
    if (!sync_impl_nobody_to_wake(lock.word))
        sync_impl_bitlock_wake(lock);
}

/* Names a bit of a word of `size` bytes. SYNC_BITLOCK() takes the size from the pointer's type. */
SYNC_INLINE sync_bitlock_ref_t sync_bitlock_at(volatile void *word, size_t size, unsigned bit)
{
    const sync_bitlock_ref_t lock = {word, (uint32_t)size, bit};

    return lock;
}

#define SYNC_BITLOCK(word, bit) sync_bitlock_at(word, SYNC_IMPL_WORD_SIZE(word), bit)

/* Whether the lock is held, or on offer to a waiter. A snapshot, with no memory ordering. */
SYNC_INLINE bool sync_bitlock_is_locked(sync_bitlock_ref_t lock)
{
    return (sync_impl_load_relaxed(lock.word, lock.size) & sync_impl_bitlock_mask(lock)) != 0;
}

SYNC_INLINE void sync_bitlock_lock(sync_bitlock_ref_t lock)
{
    (void)SYNC_IMPL_BITLOCK_LOCK(lock, sync_deadline_never());
    SYNC_IMPL_TSAN_ACQUIRE(lock.word);
}

/* Locks, then returns an acquire load of the word, with the lock bit cleared. */
SYNC_INLINE uint64_t sync_bitlock_lock_and_load(sync_bitlock_ref_t lock)
{
    (void)SYNC_IMPL_BITLOCK_LOCK(lock, sync_deadline_never());
    return sync_impl_load_acquire(lock.word, lock.size) & ~sync_impl_bitlock_mask(lock);
}

/* Fails only if the lock is held or is on offer to a waiter, whatever the other bits do. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_bitlock_trylock(sync_bitlock_ref_t lock)
{
    if (!SYNC_IMPL_BITLOCK_TRY(lock))
        return false;
    SYNC_IMPL_TSAN_ACQUIRE(lock.word);
    return true;
}

/* Returns false once the deadline has passed. A free lock is taken whatever the deadline. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_bitlock_lock_until(sync_bitlock_ref_t lock,
                                                            sync_deadline_t deadline)
{
    if (!SYNC_IMPL_BITLOCK_LOCK(lock, deadline))
        return false;
    SYNC_IMPL_TSAN_ACQUIRE(lock.word);
    return true;
}

SYNC_INLINE void sync_bitlock_unlock(sync_bitlock_ref_t lock)
{
    SYNC_IMPL_BITLOCK_CHECK_HELD(lock);
    sync_impl_bitlock_unlock(lock, 0, 0);
}

/*
 * Unlocks, and in the same atomic step gives the bits in `mask` their values from `value`. Bits
 * outside the mask keep what other threads do to them. The lock bit is ignored in both arguments.
 */
SYNC_INLINE void sync_bitlock_unlock_and_store(sync_bitlock_ref_t lock, uint64_t mask,
                                               uint64_t value)
{
    SYNC_IMPL_BITLOCK_CHECK_HELD(lock);
    sync_impl_bitlock_unlock(lock, mask, value);
}

/* As sync_microlock_unlock_fair(). */
SYNC_INLINE void sync_bitlock_unlock_fair(sync_bitlock_ref_t lock)
{
    SYNC_IMPL_BITLOCK_CHECK_HELD(lock);
    SYNC_IMPL_TSAN_RELEASE(lock.word);
    sync_impl_bitlock_release(lock, 0, 0, true);
    SYNC_IMPL_KEEP_FRAME();
}

/* With -DSYNC_CHECKED, aborts if the lock is free or another thread's. Otherwise does nothing. */
SYNC_INLINE void sync_bitlock_assert_held(sync_bitlock_ref_t lock)
{
    SYNC_IMPL_BITLOCK_CHECK_HELD(lock);
}

SYNC_IMPL_END

#endif
