/* Which executable or library an address is in. No call takes the loader's locks or allocates. */
#ifndef SYNCSCOPE_AGENT_MODULES_H
#define SYNCSCOPE_AGENT_MODULES_H

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/guard.h"
#include "agent/intern.h"

enum {
    MAX_BUILD_ID = 64 /* bytes */
};

/* One loading of a file. It outlives dlclose, but for `segments`. */
struct loaded_module {
    struct interned interned;
    const char *path;
    char build_id[2 * MAX_BUILD_ID + 1]; /* in hexadecimal, or empty */
    uint64_t size, modified;             /* only if there is no build id */
    uintptr_t bias;                      /* an address less this is the file's own */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

struct code_address {
    const struct loaded_module *module; /* or NULL */
    uintptr_t address;                  /* inside the call instruction */
};

/* Notes the working directory, from which a library's relative path may have been found. */
void modules_start(void);

/* NULL for the heap, a stack or generated code, and if there is no memory. */
const struct loaded_module *module_at(uintptr_t address);

bool module_can_read(const struct loaded_module *module, uintptr_t address, size_t size);

/* Counts the calls of dlclose. What an address meant before one, it may not mean after. */
extern AGENT_HIDDEN _Atomic unsigned modules_unloads;

/* Whoever runs code that was loaded after a dlclose is ordered after it by the loader's lock. */
static inline unsigned modules_epoch(void)
{
    return atomic_load_explicit(&modules_unloads, memory_order_relaxed);
}

void modules_note_unload(void);

#endif
