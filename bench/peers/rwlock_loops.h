/*
 * For a file that has defined peer_rwlock_t, and peer_read_lock(), peer_read_unlock(),
 * peer_write_lock() and peer_write_unlock().
 */
#ifndef BENCH_PEERS_RWLOCK_LOOPS_H
#define BENCH_PEERS_RWLOCK_LOOPS_H

#include <stdlib.h>

#include "bench/peers/work.h"

/* A writer changes one copy before its work, and the other after. */
static APART struct {
    peer_rwlock_t lock;
    volatile uint64_t copies[2];
} table;

BENCH_LOOP(rwlock)
{
    struct job own = *job;

    for (; !time_is_up(&own); own.operations++) {
        own.state = work(own.state, 1 + own.outside);
        if ((own.state >> 32) * 100 >> 32 < own.writes) {
            peer_write_lock(&table.lock);
            const uint64_t version = table.copies[0] + 1;
            table.copies[0] = version;
            own.state = work(own.state, own.inside);
            table.copies[1] = version;
            peer_write_unlock(&table.lock);
        } else {
            peer_read_lock(&table.lock);
            const uint64_t version = table.copies[0];
            own.state = work(own.state, own.inside);
            if (table.copies[1] != version)
                abort();
            peer_read_unlock(&table.lock);
        }
    }
    *job = own;
}

#endif
