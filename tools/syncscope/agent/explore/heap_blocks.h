/*
 * Remembers where each block of the heap was allocated, for the report of a data race. Only a run
 * that is to be explained does, and in any other run these functions do nothing.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HEAP_BLOCKS_H
#define SYNCSCOPE_AGENT_EXPLORE_HEAP_BLOCKS_H

#include "agent/stack.h"

struct heap_block {
    uint64_t key; /* its address */
    size_t size;
    uint64_t serial;           /* a later allocation has a higher one */
    const struct stack *stack; /* or NULL */
    uint32_t thread;           /* its number */
};

/* The calling thread has allocated the block. It is remembered even after it has been freed. */
void heap_blocks_add(uintptr_t start, size_t size);

/* The block has been freed, and its memory may come back other than by an allocation. */
void heap_blocks_remove(uintptr_t start);

/* The latest block that had that address in it, or NULL. */
const struct heap_block *heap_blocks_find(uintptr_t address);

#endif
