/*
 * A latch in four bytes: a count that threads wait to see reach zero. It can also count up, and be
 * used again, which makes it a wait group.
 *
 *     sync_latch_t pending = SYNC_LATCH_INIT(0);      // zero is open
 *
 *     sync_latch_add(&pending, 1);                    // before starting each job
 *     sync_latch_count_down(&pending, 1);             // as each job ends
 *     sync_latch_wait(&pending);
 *
 * Contract
 *   - A wait that returns sees all that came before the count_downs.
 *   - Reaching zero releases every thread that is asleep, even if the count goes up again at once.
 *   - A thread whose wait has returned may free the latch while the last count_down still runs.
 *   - No call allocates, changes errno or is a cancellation point. Only add and trywait are
 *     async-signal-safe.
 *   - Counting below zero aborts with a message, in every build.
 */
#ifndef SYNC_LATCH_H
#define SYNC_LATCH_H

#include <sync/deadline.h>
#include <sync/impl/atomic.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct sync_latch {
    uint32_t impl_state;
} sync_latch_t;

#define SYNC_LATCH_MAX 0x7fffffffU

/* clang-format off */
#define SYNC_LATCH_INIT(count) {(uint32_t)(count)}
/* clang-format on */

SYNC_API bool sync_impl_latch_wait(sync_latch_t *latch, sync_deadline_t deadline);
SYNC_API void sync_impl_latch_count_down(sync_latch_t *latch, uint32_t count);

/*
 * Returns false, and adds nothing, if the count would exceed SYNC_LATCH_MAX. It gives no memory
 * ordering.
 */
SYNC_API bool sync_latch_add(sync_latch_t *latch, uint32_t count);

SYNC_INLINE void sync_latch_count_down(sync_latch_t *latch, uint32_t count)
{
    SYNC_IMPL_TSAN_RELEASE(latch);
    sync_impl_latch_count_down(latch, count);
}

/* Whether the count is zero. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_latch_trywait(const sync_latch_t *latch)
{
    /* Pairs with the releases in sync_impl_latch_count_down(). */
    return SYNC_IMPL_LOAD(&latch->impl_state, ACQUIRE) == 0;
}

/* Returns false once the deadline has passed. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_latch_wait_until(sync_latch_t *latch,
                                                          sync_deadline_t deadline)
{
    if (!sync_latch_trywait(latch) && !sync_impl_latch_wait(latch, deadline))
        return false;
    SYNC_IMPL_TSAN_ACQUIRE(latch);
    return true;
}

SYNC_INLINE void sync_latch_wait(sync_latch_t *latch)
{
    (void)!sync_latch_wait_until(latch, sync_deadline_never());
}

SYNC_IMPL_END

#endif
