/*
 * A mutex in one byte.
 *
 *     static sync_microlock_t lock;           // zero is ready; nothing to destroy
 *
 *     sync_microlock_lock(&lock);
 *     ...
 *     sync_microlock_unlock(&lock);
 *
 * Contract
 *   - It is not recursive, only its owner unlocks it, and it is private to one process.
 *   - No call touches a neighbouring byte, allocates, changes errno or is a cancellation point.
 *   - The next owner may free the lock while the last one is still inside its unlock call.
 *   - Queued threads are served in order. A running thread may overtake them, but the lock is
 *     offered to one that has been first in line for a millisecond and has been woken only to find
 *     it taken again. An offer reserves the lock for that thread, for a limited time.
 *   - Only a running thread can accept an offer. If the thread does not run, because its priority
 *     is low or it is in a signal handler, the offer expires and another thread may take the lock.
 *     There is no priority inheritance.
 *   - trylock and is_locked are async-signal-safe. The other calls are not, so a lock that a
 *     handler takes must be unlocked by the same thread after the handler has returned.
 *   - In a file built with -DSYNC_CHECKED, misuse aborts with a message.
 *
 * Why one atomic instruction is enough
 *   Bit 0 of the byte says "held". There is no waiter bit, so unlock is a plain store; it learns
 *   of sleepers from the address's slot (sync/impl/slot.h), which it reads before the store, to
 *   allow an offer, and again after it, for a waiter that came in between. The other bits are
 *   hints that the library may leave and that these inline paths are free to erase.
 */
#ifndef SYNC_MICROLOCK_H
#define SYNC_MICROLOCK_H

#include <sync/annotations.h>
#include <sync/deadline.h>
#include <sync/impl/slot.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct SYNC_CAPABILITY("mutex") sync_microlock {
    uint8_t impl_state;
} sync_microlock_t;

/* clang-format off */
#define SYNC_MICROLOCK_INIT {0}
/* clang-format on */

#define SYNC_IMPL_MICROLOCK_HELD 1U

SYNC_API bool sync_impl_microlock_wait(sync_microlock_t *lock, sync_deadline_t deadline);
SYNC_API SYNC_IMPL_HOT void sync_impl_microlock_release(sync_microlock_t *lock);
SYNC_API void sync_impl_microlock_release_fair(sync_microlock_t *lock);
SYNC_API bool sync_impl_microlock_reclaim(sync_microlock_t *lock);
SYNC_API void sync_impl_microlock_wake(const sync_microlock_t *released);
SYNC_API bool sync_impl_microlock_checked_try(sync_microlock_t *lock);
SYNC_API bool sync_impl_microlock_checked_lock(sync_microlock_t *lock, sync_deadline_t deadline,
                                               const char *operation);
SYNC_API void sync_impl_microlock_check_held(const sync_microlock_t *lock, const char *operation);

#ifdef SYNC_CHECKED
#define SYNC_IMPL_MICROLOCK_TRY(lock) sync_impl_microlock_checked_try(lock)
#define SYNC_IMPL_MICROLOCK_LOCK(lock, deadline) \
    sync_impl_microlock_checked_lock(lock, deadline, __func__)
#define SYNC_IMPL_MICROLOCK_CHECK_HELD(lock) sync_impl_microlock_check_held(lock, __func__)
#else
#define SYNC_IMPL_MICROLOCK_TRY(lock)                                       \
    ((!sync_microlock_is_locked(lock) && sync_impl_microlock_take(lock)) || \
     (!sync_impl_slot_is_quiet(lock) && sync_impl_microlock_reclaim(lock)))
#define SYNC_IMPL_MICROLOCK_LOCK(lock, deadline) \
    (sync_impl_microlock_take(lock) || sync_impl_microlock_wait(lock, deadline))
#define SYNC_IMPL_MICROLOCK_CHECK_HELD(lock) ((void)(lock))
#endif

SYNC_IMPL_INLINE bool sync_impl_microlock_take(sync_microlock_t *lock)
{
    /*
     * Pairs with the release store in sync_microlock_unlock(), or the library's own in its place.
     */
    const uint8_t old = SYNC_IMPL_EXCHANGE(&lock->impl_state, SYNC_IMPL_MICROLOCK_HELD, ACQUIRE);

    return SYNC_IMPL_LIKELY(!(old & SYNC_IMPL_MICROLOCK_HELD));
}

/* Whether the lock is held, or on offer to a waiter. A snapshot, with no memory ordering. */
SYNC_INLINE bool sync_microlock_is_locked(const sync_microlock_t *lock)
{
    return (SYNC_IMPL_LOAD(&lock->impl_state, RELAXED) & SYNC_IMPL_MICROLOCK_HELD) != 0;
}

SYNC_INLINE void sync_microlock_lock(sync_microlock_t *lock) SYNC_ACQUIRES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(lock, false);
    (void)SYNC_IMPL_MICROLOCK_LOCK(lock, sync_deadline_never());
    SYNC_IMPL_TSAN_POST_LOCK(lock, false, true);
}

/* Fails only if the lock is held, by the caller or another, or is on offer to a waiter. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_microlock_trylock(sync_microlock_t *lock)
    SYNC_TRY_ACQUIRES(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(lock, true);
    const bool taken = SYNC_IMPL_MICROLOCK_TRY(lock);
    SYNC_IMPL_TSAN_POST_LOCK(lock, true, taken);
    return taken;
}

/* Returns false once the deadline has passed. A free lock is taken whatever the deadline. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_microlock_lock_until(sync_microlock_t *lock,
                                                              sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(lock, true);
    const bool taken = SYNC_IMPL_MICROLOCK_LOCK(lock, deadline);
    SYNC_IMPL_TSAN_POST_LOCK(lock, true, taken);
    return taken;
}

SYNC_INLINE void sync_microlock_unlock(sync_microlock_t *lock) SYNC_RELEASES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_MICROLOCK_CHECK_HELD(lock);
    SYNC_IMPL_TSAN_UNLOCK(lock);
    /* Both stores pair with the acquire in sync_impl_microlock_take() or sync_lockword_take(). */
    if (sync_impl_slot_is_quiet(lock)) {
        SYNC_IMPL_STORE(&lock->impl_state, 0, RELEASE);
        if (sync_impl_nobody_to_wake(lock))
            return;
    } else if (sync_impl_may_fence_inline(lock)) {
        SYNC_IMPL_STORE(&lock->impl_state, 0, SEQ_CST);
        if (sync_impl_nobody_to_wake_fenced(lock))
            return;
    } else {
        sync_impl_microlock_release(lock);
        SYNC_IMPL_KEEP_FRAME();
        return;
    }
    sync_impl_microlock_wake(lock);
}

/*
 * Offers the lock to the thread that has been queued longest, if any. No other can overtake that
 * thread, unless it is in a signal handler or gets no processor for 20 ms.
 */
SYNC_INLINE void sync_microlock_unlock_fair(sync_microlock_t *lock) SYNC_RELEASES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_MICROLOCK_CHECK_HELD(lock);
    SYNC_IMPL_TSAN_UNLOCK(lock);
    sync_impl_microlock_release_fair(lock);
    SYNC_IMPL_KEEP_FRAME();
}

/* With -DSYNC_CHECKED, aborts if the lock is free or another thread's. Otherwise does nothing. */
SYNC_INLINE void sync_microlock_assert_held(const sync_microlock_t *lock) SYNC_ASSERTS_HELD(lock)
{
    SYNC_IMPL_MICROLOCK_CHECK_HELD(lock);
}

/* Clang's analysis does not follow cleanup functions, so the guard asserts and never acquires. */
SYNC_IMPL_INLINE sync_microlock_t *sync_impl_microlock_enter(sync_microlock_t *lock)
    SYNC_ASSERTS_HELD(lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_lock(lock);
    return lock;
}

SYNC_IMPL_INLINE void sync_impl_microlock_leave(sync_microlock_t *const *guard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_unlock(*guard);
}

/*
 * A declaration that holds the lock until its block is left: by its end, return, break, goto or a
 * C++ exception, but not by longjmp. Never jump past it into its block, with goto or a case label:
 * gcc allows that in C, and then unlocks garbage.
 *
 *     SYNC_MICROLOCK_GUARD(&account->lock);
 */
#define SYNC_MICROLOCK_GUARD(lock)                                    \
    sync_microlock_t *const SYNC_IMPL_GUARD_NAME                      \
        __attribute__((cleanup(sync_impl_microlock_leave), unused)) = \
            sync_impl_microlock_enter(lock)

SYNC_IMPL_END

#endif
