/*
 * Reads the symbol tables of loaded modules. dlsym takes the loader's lock, and cannot search one
 * library without a handle from dlopen, which allocates. A wrapper can afford neither.
 */
#ifndef SYNCSCOPE_AGENT_DYNAMIC_SYMBOLS_H
#define SYNCSCOPE_AGENT_DYNAMIC_SYMBOLS_H

#include <link.h>
#include <stdbool.h>

/* NULL if the address is in no module. */
const struct link_map *link_map_at(uintptr_t address);

static inline const struct link_map *agent_link_map(void)
{
    return link_map_at((uintptr_t)link_map_at);
}

/* The value of an entry of its dynamic section, or 0 if there is none. */
uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag);

/* What such an entry points to, or NULL. */
const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag);

bool module_has_soname(const struct link_map *module, const char *prefix);

/* The name of its DT_NEEDED entry with that index, or NULL after the last. */
const char *module_needed(const struct link_map *module, size_t index);

/* Its own definition, in the default version or with `is_old` in another. NULL if it has none. */
void *module_symbol(const struct link_map *module, const char *name, bool is_old);

/* The size of that definition in the default version, or 0. */
size_t module_symbol_size(const struct link_map *module, const char *name);

#endif
