/*
 * For a file that has defined peer_post(event), and peer_await_either(a, b), which consumes one of
 * two events and returns which.
 */
#ifndef BENCH_PEERS_SELECT_LOOPS_H
#define BENCH_PEERS_SELECT_LOOPS_H

#include "bench/peers/work.h"

/*
 * Ping-pong in which each wait is for the thread's own event, 0 or 1, or for the event that ends
 * the run.
 */
BENCH_LOOP(wait_any)
{
    const int ball = (int)job->index;
    struct job own = *job;

    if (ball == 0)
        peer_post(ball);
    for (; peer_await_either(ball, EVENT_END) == ball; own.operations += own.index == 0)
        peer_post(time_is_up(&own) ? EVENT_END : !ball);
    peer_post(EVENT_END);
    *job = own;
}

#endif
