/*
 * Wrappers for the calls that give back memory, which ends the life of every object in it. An agent
 * is built with this file only if its consumer tracks the lifetime of objects.
 */
#include "agent/wrap/memory.h"

#include "agent/wrap/wrap.h"

WRAPPER int munmap(void *addr, size_t len)
{
    event_discards(addr, len, DISCARD_UNMAPS);
    return NEXT(munmap)(addr, len);
}

/*
 * For calls before the real free has been looked up. dlsym frees its last error message, and may do
 * so during that very lookup. That block is leaked, to end the recursion.
 */
SLOW_PATH void free_early(void *block)
{
    static AGENT_THREAD_LOCAL volatile bool looking;

    if (looking)
        return;
    looking = true;
    REAL(free)(block);
    looking = false;
}

WRAPPER void free(void *ptr)
{
    if (!real_is_looked_up(REAL_free)) {
        free_early(ptr);
        return;
    }
    event_discards(ptr, block_size(ptr), DISCARD_FREES);
    NEXT(free)(ptr);
}

/*
 * Whether the block has moved is known only afterwards. By then another thread may have been given
 * the old block, and the history of any lock that it has made there is discarded too.
 */
WRAPPER void *realloc(void *ptr, size_t size)
{
    const size_t old_size = block_size(ptr);
    void *block = NEXT(realloc)(ptr, size);

    if (block != ptr && (block || size == 0))
        event_discards(ptr, old_size, DISCARD_REPLACES);
    return block;
}
