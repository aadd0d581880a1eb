/*
 * For a file that has defined a lock as for lock_loops.h, and peer_condvar_t, peer_condvar_wait(),
 * peer_signal() and peer_broadcast(). Every contestant signals with the lock held.
 */
#ifndef BENCH_PEERS_CONDVAR_LOOPS_H
#define BENCH_PEERS_CONDVAR_LOOPS_H

#include <stdlib.h>

#include "bench/peers/work.h"

enum {
    QUEUE_CAPACITY = 64
};

static APART struct {
    peer_lock_t lock;
    peer_condvar_t turned, has_room, has_items;
    bool closed;
    uint64_t turn, put, taken;
    uint64_t items[QUEUE_CAPACITY];
} monitor;

/* Two threads take turns. The first counts round trips. */
BENCH_LOOP(condvar_ping_pong)
{
    struct job own = *job;

    for (bool closed = false; !closed; own.operations += own.index == 0) {
        peer_lock(&monitor.lock);
        while (monitor.turn != own.index && !monitor.closed)
            peer_condvar_wait(&monitor.turned, &monitor.lock);
        monitor.turn = !own.index;
        closed = monitor.closed |= time_is_up(&own);
        peer_signal(&monitor.turned);
        peer_unlock(&monitor.lock);
    }
    *job = own;
}

static inline bool produce(void)
{
    peer_lock(&monitor.lock);
    while (monitor.put - monitor.taken == QUEUE_CAPACITY && !monitor.closed)
        peer_condvar_wait(&monitor.has_room, &monitor.lock);
    const bool open = !monitor.closed;
    if (open) {
        monitor.items[monitor.put % QUEUE_CAPACITY] = monitor.put;
        monitor.put++;
        peer_signal(&monitor.has_items);
    }
    peer_unlock(&monitor.lock);
    return open;
}

static inline bool consume(void)
{
    peer_lock(&monitor.lock);
    while (monitor.put == monitor.taken && !monitor.closed)
        peer_condvar_wait(&monitor.has_items, &monitor.lock);
    const bool open = !monitor.closed;
    if (open) {
        if (monitor.items[monitor.taken % QUEUE_CAPACITY] != monitor.taken)
            abort();
        monitor.taken++;
        peer_signal(&monitor.has_room);
    }
    peer_unlock(&monitor.lock);
    return open;
}

/* Even threads produce, and odd ones consume and count. */
BENCH_LOOP(queue)
{
    struct job own = *job;

    while (!time_is_up(&own) && (own.index % 2 ? consume() : produce())) {
        own.operations += own.index % 2;
        own.state = work(own.state, own.outside);
    }
    peer_lock(&monitor.lock);
    monitor.closed = true;
    peer_broadcast(&monitor.has_room);
    peer_broadcast(&monitor.has_items);
    peer_unlock(&monitor.lock);
    *job = own;
}

#endif
