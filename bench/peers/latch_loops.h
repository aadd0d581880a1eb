/*
 * For a file that has defined peer_latch_t, peer_latch_set(), which makes one with a count of 2,
 * and peer_arrive_and_wait().
 */
#ifndef BENCH_PEERS_LATCH_LOOPS_H
#define BENCH_PEERS_LATCH_LOOPS_H

#include "bench/peers/work.h"

enum {
    LATCH_COUNT = 4
};

static struct {
    APART peer_latch_t latch;
    bool is_last;
} meetings[LATCH_COUNT];

__attribute__((constructor)) static void set_first_latch(void)
{
    peer_latch_set(&meetings[0].latch);
}

/* Two threads meet at one latch after another. The first prepares the next, and counts. */
BENCH_LOOP(latch)
{
    struct job own = *job;

    for (uint64_t round = 0;; round++) {
        const size_t now = round % LATCH_COUNT;

        if (own.index == 0) {
            peer_latch_set(&meetings[(now + 1) % LATCH_COUNT].latch);
            meetings[now].is_last = time_is_up(&own);
            own.operations++;
        }
        peer_arrive_and_wait(&meetings[now].latch);
        if (meetings[now].is_last)
            break;
    }
    *job = own;
}

#endif
