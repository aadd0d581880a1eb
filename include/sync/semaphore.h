/*
 * A counting semaphore in four bytes.
 *
 *     static sync_semaphore_t free_seats = SYNC_SEMAPHORE_INIT(8);   // zero has no permits
 *
 *     sync_semaphore_acquire(&free_seats);
 *     ...
 *     sync_semaphore_release(&free_seats, 1);
 *
 * Contract
 *   - Any thread may release. An acquire sees all that came before the releases it follows.
 *   - release, tryacquire and value are async-signal-safe. A release in a signal handler wakes a
 *     sleeper even if the handler then blocks for ever.
 *   - A thread that has acquired may free the semaphore while the release call still runs.
 *   - Running threads may overtake sleepers. Once a millisecond, a permit is offered to a sleeper
 *     that was woken and found none left: it is reserved for that thread, for a limited time. If
 *     the thread does not run, others may then take it. Park hooks forfeit this fairness: see
 *     sync/hooks.h.
 *   - No call allocates, changes errno or is a cancellation point. Signals do not end a wait.
 *   - In a file built with -DSYNC_CHECKED, a count above the maximum or a misaligned semaphore
 *     aborts with a message.
 */
#ifndef SYNC_SEMAPHORE_H
#define SYNC_SEMAPHORE_H

#include <sync/deadline.h>
#include <sync/impl/atomic.h>
#include <sync/impl/checker.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct sync_semaphore {
    uint32_t impl_count;
} sync_semaphore_t;

#define SYNC_SEMAPHORE_MAX 0x7fffffffU

/* clang-format off */
#define SYNC_SEMAPHORE_INIT(permits) {(uint32_t)(permits)}
/* clang-format on */

SYNC_API bool sync_impl_semaphore_wait(sync_semaphore_t *semaphore, sync_deadline_t deadline);
SYNC_API bool sync_impl_semaphore_reclaim(sync_semaphore_t *semaphore);
SYNC_API SYNC_IMPL_HOT bool sync_impl_semaphore_release(sync_semaphore_t *semaphore,
                                                        uint32_t count);
SYNC_API void sync_impl_semaphore_check(const sync_semaphore_t *semaphore, const char *operation);

/* A word above the maximum has a permit reserved for a waiter, and is left to the library. */
SYNC_IMPL_INLINE bool sync_impl_semaphore_take(sync_semaphore_t *semaphore)
{
    uint32_t old = SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED);

    while (old - 1 < SYNC_SEMAPHORE_MAX) {
        /* Pairs with the release in sync_impl_semaphore_release(). */
        if (SYNC_IMPL_CAS(&semaphore->impl_count, &old, old - 1, ACQUIRE, RELAXED))
            return true;
    }
    return false;
}

SYNC_INLINE void sync_semaphore_acquire(sync_semaphore_t *semaphore)
{
    SYNC_IMPL_IF_CHECKED(sync_impl_semaphore_check(semaphore, __func__));
    if (!sync_impl_semaphore_take(semaphore))
        (void)sync_impl_semaphore_wait(semaphore, sync_deadline_never());
    SYNC_IMPL_TSAN_ACQUIRE(semaphore);
}

/* Fails only if there is no permit, or the only one is on offer to a waiter. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_semaphore_tryacquire(sync_semaphore_t *semaphore)
{
    SYNC_IMPL_IF_CHECKED(sync_impl_semaphore_check(semaphore, __func__));
    if (!sync_impl_semaphore_take(semaphore) && !(SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED) &&
                                                  sync_impl_semaphore_reclaim(semaphore)))
        return false;
    SYNC_IMPL_TSAN_ACQUIRE(semaphore);
    return true;
}

/* Returns false once the deadline has passed. A free permit is taken whatever the deadline. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_semaphore_acquire_until(sync_semaphore_t *semaphore,
                                                                 sync_deadline_t deadline)
{
    SYNC_IMPL_IF_CHECKED(sync_impl_semaphore_check(semaphore, __func__));
    if (!sync_impl_semaphore_take(semaphore) && !sync_impl_semaphore_wait(semaphore, deadline))
        return false;
    SYNC_IMPL_TSAN_ACQUIRE(semaphore);
    return true;
}

/* Adds `count` permits. Returns false, and adds none, if that would exceed SYNC_SEMAPHORE_MAX. */
SYNC_INLINE bool sync_semaphore_release(sync_semaphore_t *semaphore, uint32_t count)
{
    SYNC_IMPL_IF_CHECKED(sync_impl_semaphore_check(semaphore, __func__));
    SYNC_IMPL_TELL(semaphore, SEMAPHORE, SYNC_IMPL_WAKES);
    SYNC_IMPL_TSAN_RELEASE(semaphore);
    return sync_impl_semaphore_release(semaphore, count);
}

/* The number of permits, counting one that is on offer. A snapshot, with no memory ordering. */
SYNC_API uint32_t sync_semaphore_value(const sync_semaphore_t *semaphore);

SYNC_IMPL_END

#endif
