/*
 * The timed loops, for a file that has defined peer_byte_t, peer_load(), peer_store_and_notify()
 * and peer_wait(), which may return spuriously.
 */
#ifndef BENCH_PEERS_WAIT_LOOPS_H
#define BENCH_PEERS_WAIT_LOOPS_H

#include "bench/peers/work.h"

enum {
    ANSWERED,
    SERVED,
    GAME_OVER,
};

static void notify(struct job *job)
{
    struct job own = *job;

    while (!time_is_up(&own))
        peer_store_and_notify((peer_byte_t *)own.object, (uint8_t)own.operations++);
    *job = own;
}

static inline uint8_t next_value(peer_byte_t *byte, uint8_t old)
{
    uint8_t value;

    do
        peer_wait(byte, old);
    while ((value = peer_load(byte)) == old);
    return value;
}

static void serve(struct job *job)
{
    struct job own = *job;
    peer_byte_t *ball = (peer_byte_t *)own.object;

    for (; !time_is_up(&own); own.operations++) {
        peer_store_and_notify(ball, SERVED);
        next_value(ball, SERVED);
    }
    peer_store_and_notify(ball, GAME_OVER);
    *job = own;
}

static void answer(struct job *job)
{
    peer_byte_t *ball = (peer_byte_t *)job->object;

    while (next_value(ball, ANSWERED) == SERVED)
        peer_store_and_notify(ball, ANSWERED);
}

BENCH_EXPORT const struct wait_peer bench_wait = {notify, serve, answer};

#endif
