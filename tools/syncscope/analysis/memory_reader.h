/* Reads memory at addresses that may be wrong, in this process or another. */
#ifndef SYNCSCOPE_ANALYSIS_MEMORY_READER_H
#define SYNCSCOPE_ANALYSIS_MEMORY_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memory_reader {
    /* Returns false, and gives zeros, unless all of it can be read. */
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

/* An unsigned little-endian number of up to 8 bytes, or 0 if it cannot be read. */
static inline uint64_t read_number(struct memory_reader memory, uint64_t address, size_t size)
{
    uint64_t number = 0;

    (void)memory.read(memory.context, address, &number, size);
    return number;
}

static inline uint64_t read_pointer(struct memory_reader memory, uint64_t address)
{
    return read_number(memory, address, 8);
}

#endif
