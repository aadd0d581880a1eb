/* The cache of lock chains: two set-associative tables of fingerprints, with no lock. */
#include "agent/check/chains.h"

#include <stddef.h>

_Alignas(64) _Atomic uint32_t chain_lines[1 << CHAIN_LINE_BITS][CHAIN_LINE_WAYS];
static _Alignas(64) _Atomic uint32_t overflow[1 << CHAIN_OVERFLOW_BITS][CHAIN_OVERFLOW_WAYS];

static uint64_t hash_of(struct chain chain)
{
    return (chain.held * UINT64_C(0xbf58476d1ce4e5b9) + chain.taken) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Never 0. About one new chain in 100 million is mistaken for a known one. */
static uint32_t fingerprint(struct chain chain)
{
    return (uint32_t)(hash_of(chain) >> (32 - CHAIN_OVERFLOW_BITS)) | 1;
}

static _Atomic uint32_t *overflow_set(struct chain chain)
{
    return overflow[hash_of(chain) >> (64 - CHAIN_OVERFLOW_BITS)];
}

/*
 * A set is filled from its start. Returns the first way that has the value or is empty, or `ways`
 * if there is none.
 */
static inline size_t search(_Atomic uint32_t *set, size_t ways, uint32_t value, bool *found)
{
    for (size_t way = 0; way < ways; way++) {
        const uint32_t present = atomic_load_explicit(&set[way], memory_order_relaxed);

        *found = present == value;
        if (*found || !present)
            return way;
    }
    return ways;
}

bool chain_is_known(struct chain chain)
{
    bool found;

    if (search(chain_line(chain.held), CHAIN_LINE_WAYS, fingerprint(chain), &found) ==
        CHAIN_LINE_WAYS)
        (void)search(overflow_set(chain), CHAIN_OVERFLOW_WAYS, fingerprint(chain), &found);
    return found;
}

/* Two threads may write the same way at once, which only loses an entry. */
void chain_remember(struct chain chain)
{
    _Atomic uint32_t *set = chain_line(chain.held);
    size_t way = search(set, CHAIN_LINE_WAYS, fingerprint(chain), &(bool){false});

    if (way == CHAIN_LINE_WAYS) {
        set = overflow_set(chain);
        for (way = CHAIN_OVERFLOW_WAYS - 1; way > 0; way--)
            atomic_store_explicit(&set[way],
                                  atomic_load_explicit(&set[way - 1], memory_order_relaxed),
                                  memory_order_relaxed);
    }
    atomic_store_explicit(&set[way], fingerprint(chain), memory_order_relaxed);
}
