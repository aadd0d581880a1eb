/*
 * A reusable barrier: each thread waits until a fixed number of threads have arrived.
 *
 *     sync_barrier_t barrier = SYNC_BARRIER_INIT(4);
 *
 *     if (sync_barrier_wait(&barrier))        // true for one of the four
 *         combine_results();
 *
 * Contract
 *   - A wait that returns sees all that the threads of its round did before they arrived.
 *   - Once a round is complete the next begins, and a thread may arrive for it at once. If more
 *     threads use the barrier than its count, they are let through in the order of their arrival.
 *   - Any thread whose wait has returned may free the barrier, while the others of its round are
 *     still inside their calls.
 *   - No call allocates, changes errno, is a cancellation point or is async-signal-safe.
 *   - A wait at a barrier with a count of zero aborts with a message, in every build.
 */
#ifndef SYNC_BARRIER_H
#define SYNC_BARRIER_H

#include <sync/impl/base.h>

SYNC_IMPL_BEGIN

typedef struct sync_barrier {
    uint32_t impl_count;
    uint32_t impl_arrived;
} sync_barrier_t;

/* clang-format off */
#define SYNC_BARRIER_INIT(count) {(uint32_t)(count), 0}
/* clang-format on */

/* For a barrier that no thread is waiting at. */
SYNC_INLINE void sync_barrier_init(sync_barrier_t *barrier, uint32_t count)
{
    barrier->impl_count = count;
    barrier->impl_arrived = 0;
}

/* Returns true in the thread that arrived last, and false in the others. */
SYNC_API bool sync_barrier_wait(sync_barrier_t *barrier);

SYNC_IMPL_END

#endif
