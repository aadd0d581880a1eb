/*
 * Reads the process's own memory through the kernel, so that a wrong address cannot crash it. In a
 * sandbox every read fails. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_OWN_MEMORY_H
#define SYNCSCOPE_AGENT_PROFILE_OWN_MEMORY_H

#include "analysis/memory_reader.h"

/* Returns false unless all of it can be read. */
bool own_memory_read(uintptr_t address, void *bytes, size_t size);

/* The last block that a reader has read. Start with `address` as 0. */
struct memory_block {
    uint64_t address;
    unsigned char bytes[512];
};

/* A reader that needs no system call for a read that is near the last. */
struct memory_reader own_memory(struct memory_block *cache);

/*
 * Finds a pointer that a caller has in its frame or in a register, by offering `is_wanted` each
 * word of the stack below `top` that could be one. Returns it, or 0. *hint is where to look first,
 * which this updates. It starts as 0.
 */
uintptr_t find_on_stack(uintptr_t top, bool (*is_wanted)(const void *context, uintptr_t pointer),
                        const void *context, uint32_t *hint);

#endif
