/* The size of a block of the program's heap. */
#ifndef SYNCSCOPE_AGENT_WRAP_MEMORY_H
#define SYNCSCOPE_AGENT_WRAP_MEMORY_H

#include "agent/glibc.h"
#include "agent/real.h"

/* Returns 0 for NULL, or if the size is not known. */
static inline size_t block_size(void *block)
{
    return block && atomic_load_explicit(&glibc.knows_block_sizes, memory_order_relaxed)
               ? REAL(malloc_usable_size)(block)
               : 0;
}

#endif
