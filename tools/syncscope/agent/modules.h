/*
 * Finds the *module*, an executable or a shared library, that an address is in. No function here
 * takes the loader's locks or calls malloc.
 */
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

/*
 * The code that a frame is in: one loaded instance of an ELF file, or one function of a language
 * runtime (see logical.h). It is interned, and stays valid after dlclose, except for `segments`.
 */
struct loaded_module {
    struct interned interned;
    uint32_t kind;    /* an enum module_kind */
    const char *path; /* the ELF file, or the logical function's source file */

    /* MODULE_LOGICAL only. */
    const char *function;

    /* MODULE_ELF only, and otherwise zero. */
    char build_id[2 * MAX_BUILD_ID + 1]; /* in hexadecimal, or empty */
    uint64_t size, modified;             /* set only if there is no build id */
    uintptr_t bias;                      /* an address less this is the address in the file */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

struct code_address {
    const struct loaded_module *module; /* or NULL */
    uintptr_t address;                  /* within the call instruction; a logical frame's line */
};

/* Records the executable's path, and the working directory for resolving relative library paths. */
void modules_start(void);

/* NULL for the heap, a stack or generated code, and if there is no memory. */
const struct loaded_module *module_at(uintptr_t address);

bool module_can_read(const struct loaded_module *module, uintptr_t address, size_t size);

/* The descriptor of its first ELF note of that name and type, or NULL. `*size` gets its size. */
const void *module_note(const struct loaded_module *module, const char *name, uint32_t type,
                        size_t *size);

/* Counts the calls of dlclose. After one, an address may belong to a different module. */
extern AGENT_HIDDEN _Atomic unsigned modules_unloads;

/*
 * Anything cached by address is valid only while this stays the same. A relaxed load is enough: a
 * thread that runs code loaded after a dlclose is ordered after it by the loader's lock.
 */
static inline unsigned modules_epoch(void)
{
    return atomic_load_explicit(&modules_unloads, memory_order_relaxed);
}

void modules_note_unload(void);

#endif
