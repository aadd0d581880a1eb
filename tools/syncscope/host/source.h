/* Turns addresses in one ELF module into names and source lines, from its symbols and DWARF. */
#ifndef SYNCSCOPE_HOST_SOURCE_H
#define SYNCSCOPE_HOST_SOURCE_H

#include <elfutils/libdwfl.h>

#include "model/alloc.h"

/* To begin, set only `module`. Addresses are those of its libdw session. */
struct source_module {
    Dwfl_Module *module;
    Dwarf_Addr debug_bias;
    struct unit_range *ranges; /* sorted */
    size_t range_count;
};

struct source_frame {
    const char *function, *file; /* or NULL */
    uint32_t line;               /* or 0 */
};

/*
 * Fills in a frame for the function at the address, and then one for each call that is inlined
 * there. Returns how many, which is at least one. Their strings are in `memory`.
 */
size_t source_frames_at(struct source_module *source, uint64_t address,
                        struct memory_region *memory, struct source_frame frames[MAX_INLINE_DEPTH]);

/* "queue" or "queue+40". NULL if no variable covers the address. */
const char *source_variable_at(const struct source_module *source, uint64_t address,
                               struct memory_region *memory);

/* Whether the address is in the code that signal handlers return to. It needs no debug file. */
bool source_is_signal_frame(Dwfl_Module *module, uint64_t address);

void source_module_free(struct source_module *source);

#endif
