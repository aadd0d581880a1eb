/*
 * For a file that has defined peer_semaphore_t, whose zero has no permits, and peer_acquire() and
 * peer_release().
 */
#ifndef BENCH_PEERS_SEMAPHORE_LOOPS_H
#define BENCH_PEERS_SEMAPHORE_LOOPS_H

#include "bench/peers/work.h"

static struct {
    APART peer_semaphore_t permits;
} semaphores[2];

static APART bool rally_is_over;

/* The first of two threads counts round trips. */
BENCH_LOOP(semaphore_ping_pong)
{
    struct job own = *job;

    if (own.index == 0)
        peer_release(&semaphores[0].permits);
    for (bool over = false; !over; own.operations += own.index == 0) {
        peer_acquire(&semaphores[own.index].permits);
        if (time_is_up(&own))
            rally_is_over = true;
        over = rally_is_over;
        peer_release(&semaphores[!own.index].permits);
    }
    *job = own;
}

/* There is a permit for every fourth thread. */
BENCH_LOOP(semaphore_pool)
{
    struct job own = *job;

    if (own.index % 4 == 0)
        peer_release(&semaphores[0].permits);
    for (; !time_is_up(&own); own.operations++) {
        peer_acquire(&semaphores[0].permits);
        own.state = work(own.state, own.inside);
        peer_release(&semaphores[0].permits);
        own.state = work(own.state, own.outside);
    }
    *job = own;
}

#endif
