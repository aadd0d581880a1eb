/* What every timed loop needs. */
#ifndef BENCH_PEERS_WORK_H
#define BENCH_PEERS_WORK_H

#include <stdbool.h>

#include "bench/peer.h"

/* For the objects of a loop. Each measurement has a fresh process, so they can be static. */
#define APART __attribute__((aligned(128)))

static inline uint64_t work(uint64_t state, uint64_t units)
{
    for (; units > 0; units--) {
        state = state * WORK_MULTIPLIER + WORK_INCREMENT;
        __asm__ __volatile__("" : "+r"(state));
    }
    return state;
}

static inline bool time_is_up(const struct job *job)
{
    return __atomic_load_n(job->end, __ATOMIC_RELAXED) != 0;
}

#endif
