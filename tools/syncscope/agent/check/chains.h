/*
 * A cache that spares most lock calls a visit to the lock-order graph, as lockdep's chain cache
 * does. A chain is a set of holds and the lock that is acquired next. If a chain is in the cache,
 * the graph has its edges. Serials are never reused, so an entry never becomes wrong.
 *
 * A chain is first looked for in a cache line that depends only on its holds. So that line can be
 * prefetched when the last of those is acquired. If the line is full, as it is for an outer lock
 * with many inner ones, the chain goes to an overflow table.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_CHAINS_H
#define SYNCSCOPE_AGENT_CHECK_CHAINS_H

#include "agent/guard.h"

enum {
    CHAIN_LINE_BITS = 12,
    CHAIN_LINE_WAYS = 16,
    CHAIN_OVERFLOW_BITS = 14,
    CHAIN_OVERFLOW_WAYS = 4,
};

/* Each is a sum of hold_hash(). */
struct chain {
    uint64_t held, taken;
};

extern AGENT_HIDDEN _Atomic uint32_t chain_lines[1 << CHAIN_LINE_BITS][CHAIN_LINE_WAYS];

static inline _Atomic uint32_t *chain_line(uint64_t held)
{
    return chain_lines[held * UINT64_C(0xbf58476d1ce4e5b9) >> (64 - CHAIN_LINE_BITS)];
}

bool chain_is_known(struct chain chain);
void chain_remember(struct chain chain);

#endif
