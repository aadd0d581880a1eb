/*
 * A chain is a set of holds and the lock that is taken next. The graph has the edges of the chains
 * that are in this cache. Serials are not used again, so an entry never becomes wrong.
 *
 * A chain is first looked for in a line that depends only on its holds. So that line can be fetched
 * as the last of those is taken, and is there when the next lock is. When it is full, as it is for
 * an outer lock with many inner ones, the chain goes to a second table.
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

/* Each is a sum of hold_weight(). */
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
