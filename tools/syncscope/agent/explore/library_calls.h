/* Diverts a module's calls to other libraries through stubs, each of which sets a flag. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_LIBRARY_CALLS_H
#define SYNCSCOPE_AGENT_EXPLORE_LIBRARY_CALLS_H

#include "agent/modules.h"

/* A symbol of another module, and a slot in which this one has its address. */
struct import {
    const char *name;
    uintptr_t *slot;
    bool is_function;
    bool is_in_got; /* and not one of the PLT's own slots */
};

struct import_iterator {
    const struct link_map *module;
    const ElfW(Sym) * symbols;
    const char *names;
    size_t entry_size;
    struct relocations {
        const char *next;
        size_t left;
    } plt, got;
};

struct import_iterator module_imports(const struct loaded_module *module);

/* Those of the PLT come first. Returns false after the last. */
bool next_import(struct import_iterator *imports, struct import *import);

/* Where the module has the address of a function that it imports, or NULL if it does not. */
const void *module_import_slot(const struct loaded_module *module, const char *name);

/*
 * Whether the instrumented module makes its calls through the GOT, as Rust and -fno-plt do. A slot
 * there is also the function's address, which a program may compare. So only such a module has
 * those slots diverted. The result is `uses_got` here and in static_calls.h.
 */
bool module_calls_through_got(const struct loaded_module *module);

/*
 * Each call of an import for which `is_wanted` is true will first set `*flag`. Returns false if
 * there is such an import, and this processor has no stubs.
 */
bool library_calls_divert(const struct loaded_module *module, bool uses_got,
                          bool (*is_wanted)(const char *name, uintptr_t target),
                          volatile bool *flag);

#endif
