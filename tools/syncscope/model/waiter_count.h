/*
 * How many threads are waiting for locks, in memory that the profiler's agents share with the
 * command. It only tells the command when a sample is worth most, so every access is relaxed. The
 * count stays too high after an exit, an exec or a longjmp during a wait. The command then samples
 * all moments alike.
 */
#ifndef SYNCSCOPE_MODEL_WAITER_COUNT_H
#define SYNCSCOPE_MODEL_WAITER_COUNT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WAITER_COUNT_SHARDS = 64
};

/* Each thread keeps to one shard, so that waiters rarely share a cache line. */
struct waiter_count {
    struct {
        _Alignas(64) _Atomic uint32_t count;
    } shards[WAITER_COUNT_SHARDS];
};

/* `count` may be NULL. */
static inline void waiter_count_add(struct waiter_count *count, int32_t thread, int change)
{
    if (count)
        atomic_fetch_add_explicit(&count->shards[(uint32_t)thread % WAITER_COUNT_SHARDS].count,
                                  (uint32_t)change, memory_order_relaxed);
}

static inline bool waiter_count_is_zero(const struct waiter_count *count)
{
    for (int shard = 0; shard < WAITER_COUNT_SHARDS; shard++) {
        if (atomic_load_explicit(&count->shards[shard].count, memory_order_relaxed))
            return false;
    }
    return true;
}

#endif
