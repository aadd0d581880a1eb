/* For a file that has defined peer_once_t, and peer_once(), which runs count_init(). */
#ifndef BENCH_PEERS_ONCE_LOOPS_H
#define BENCH_PEERS_ONCE_LOOPS_H

#include <stdlib.h>

#include "bench/peers/work.h"

static int inits;

static inline void count_init(void)
{
    inits++;
}

BENCH_LOOP(once)
{
    static APART peer_once_t once;
    struct job own = *job;

    for (; !time_is_up(&own); own.operations++)
        peer_once(&once);
    if (inits > 1)
        abort();
    *job = own;
}

#endif
