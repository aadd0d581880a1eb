/*
 * Allocation for code that runs in the syncscope command. These functions do not fail: if memory
 * runs out they print a message and exit. The agents must not use them, since they call malloc.
 */
#ifndef SYNCSCOPE_MODEL_ALLOC_H
#define SYNCSCOPE_MODEL_ALLOC_H

#include <stdarg.h>

#include "model/profile.h"

_Noreturn void exit_out_of_memory(void);

static inline void require_memory(bool allocated)
{
    if (!allocated)
        exit_out_of_memory();
}

/* A zeroed array, which may be empty. The caller frees it. */
__attribute__((returns_nonnull)) void *allocate_array(size_t count, size_t size);

/* Allocations that are all freed together. All zero is an empty region. */
struct memory_region {
    struct region_block *blocks;
};

/* A zeroed array, which may be empty. */
__attribute__((returns_nonnull)) void *region_allocate(struct memory_region *region, size_t count,
                                                       size_t size);
void *region_copy(struct memory_region *region, const void *bytes, size_t size);
__attribute__((format(printf, 2, 3))) char *region_format(struct memory_region *region,
                                                          const char *format, ...);
__attribute__((format(printf, 2, 0))) char *region_vformat(struct memory_region *region,
                                                           const char *format, va_list arguments);

/* Makes `into` the owner of the allocations of `from`, which is left empty. */
void region_move(struct memory_region *into, struct memory_region *from);
void region_free(struct memory_region *region);

/* The number of the row with that key. The row is added if it is not there. */
uint32_t row_of(struct table *table, const void *key);

/* The number of that string in the profile. The string is added if it is not there. */
uint32_t string_of(struct profile *profile, const char *text);
__attribute__((format(printf, 2, 3))) uint32_t string_of_format(struct profile *profile,
                                                                const char *format, ...);

/* The number in `into` of a string of `from`. The string is added if it is not there. */
static inline uint32_t string_copy(struct profile *into, const struct profile *from,
                                   uint32_t string)
{
    return string_of(into, profile_string(from, string));
}

/*
 * Adds to `into` the name for an address that has no symbol, such as "libfoo.so+0x1f0". `module` is
 * a row of `from`, or NO_ROW.
 */
uint32_t string_of_address(struct profile *into, const struct profile *from, uint64_t module,
                           uint64_t address);

#endif
