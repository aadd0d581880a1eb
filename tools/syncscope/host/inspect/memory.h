/* Reads a target's memory, a page at a time, through a small cache. Any address is safe to try. */
#ifndef SYNCSCOPE_HOST_INSPECT_MEMORY_H
#define SYNCSCOPE_HOST_INSPECT_MEMORY_H

#include "analysis/memory_reader.h"
#include "host/inspect/target.h"

enum {
    TARGET_PAGE_SIZE = 4096
};

/* Returns false, and gives zeros, unless all of it can be read. */
bool memory_read(struct target *target, uint64_t address, void *bytes, size_t size);

struct memory_reader memory_of_target(struct target *target);

/* These give 0 for memory that cannot be read. */
uint64_t memory_word(struct target *target, uint64_t address);
uint32_t memory_u32(struct target *target, uint64_t address);
uint8_t memory_byte(struct target *target, uint64_t address);

/* A C string, cut to fit. Returns `text`, which is empty if nothing can be read. */
const char *memory_string(struct target *target, uint64_t address, char *text, size_t size);

/* Whether a thread pointer leads there: glibc's control block starts with pointers to itself. */
static inline bool memory_has_control_block(struct target *target, uint64_t address)
{
    return address && memory_word(target, address) == address &&
           memory_word(target, address + 16) == address;
}

/* Empties the cache, so that later reads show a live process as it is from now on. */
void memory_forget(struct inspection *inspection);

#endif
