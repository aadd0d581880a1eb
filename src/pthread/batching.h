/*
 * Lets a producer that shares a CPU with its consumers finish a burst of signals.
 *
 * The scheduler tends to run a woken thread at once, in place of its waker. If the waker was about
 * to signal again and again, the two then switch twice for each item. So a thread that finds that
 * it has preempted its waker yields once, and comes back to a batch of items.
 *
 * For a waker that signals once and then waits, the yield only adds two switches. Nothing tells the
 * two apart beforehand, so each condvar has a history of what its yields achieved, as spins do.
 */
#ifndef SYNC_PTHREAD_BATCHING_H
#define SYNC_PTHREAD_BATCHING_H

#include <sync/impl/slot.h>

#include "platform/cpu.h"
#include "wait/history.h"

#define SYNC_BATCH_BITS 8

/* Condvars with the same hash share an entry. Every field is atomic, and only a hint. */
struct sync_batch {
    _Alignas(SYNC_CACHE_LINE) uint32_t yielding; /* how many threads are */
    uint32_t signals;                            /* counted only meanwhile */
    struct sync_history history;
};

extern __attribute__((visibility("hidden"))) struct sync_batch sync_batches[1 << SYNC_BATCH_BITS];

/* Wakes a condvar's waiter, in a way that lets it tell that it has preempted the waker. */
bool sync_batch_wake(const uint32_t *word);

/* For every signal and broadcast, whether or not a thread waits. */
static inline void sync_batch_count_signal(const void *condvar)
{
    struct sync_batch *batch = &sync_batches[sync_impl_hash(condvar, SYNC_BATCH_BITS)];

    if (SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&batch->yielding, RELAXED)))
        SYNC_IMPL_STORE(&batch->signals, SYNC_IMPL_LOAD(&batch->signals, RELAXED) + 1, RELAXED);
}

/* By a waiter that has just slept on `word`. The condvar may have been freed, and is only a key. */
void sync_batch_after_sleep(const void *condvar, const uint32_t *word);

#endif
