/* The timed loops, for a file that has defined peer_lock_t, peer_lock() and peer_unlock(). */
#ifndef BENCH_PEERS_LOCK_LOOPS_H
#define BENCH_PEERS_LOCK_LOOPS_H

#include <time.h>

#include <sync/annotations.h>

#include "bench/peers/work.h"

static inline int64_t read_clock(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline __attribute__((always_inline)) void repeat_with(struct job *job, bool timed)
{
    struct job own = *job;
    peer_lock_t *lock = (peer_lock_t *)own.object;

    while (own.operations < own.limit && !time_is_up(&own)) {
        const int64_t asked = timed ? read_clock() : 0;

        peer_lock(lock);
        const int64_t waited = timed ? read_clock() - asked : 0;
        if (own.inside)
            *own.guarded = work(*own.guarded, own.inside);
        peer_unlock(lock);
        own.state = work(own.state, own.outside);
        own.operations++;
        if (timed && waited > own.longest)
            own.longest = waited;
    }
    *job = own;
}

static void repeat(struct job *job)
{
    repeat_with(job, false);
}

static void repeat_timed(struct job *job)
{
    repeat_with(job, true);
}

static void scatter(struct job *job)
{
    struct job own = *job;

    while (!time_is_up(&own)) {
        own.state = work(own.state, 1);
        char *object = (char *)own.object +
                       (own.state >> (64 - SCATTER_BITS)) * OBJECT_SIZE(sizeof(peer_lock_t));

        peer_lock((peer_lock_t *)object);
        ++*(uint32_t *)(object + COUNTER_OFFSET(sizeof(peer_lock_t)));
        peer_unlock((peer_lock_t *)object);
        own.operations++;
    }
    *job = own;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void lock_once(void *lock)
{
    peer_lock((peer_lock_t *)lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void unlock_once(void *lock)
{
    peer_unlock((peer_lock_t *)lock);
}

BENCH_EXPORT const struct lock_peer bench_lock = {
    sizeof(peer_lock_t), lock_once, unlock_once, repeat, repeat_timed, scatter,
};

#endif
