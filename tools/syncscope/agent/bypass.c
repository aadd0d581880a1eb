/*
 * dlsym cannot search one library without a handle from dlopen, which allocates. The first lookup
 * may come from a lock inside the program's malloc, so this file reads the symbol tables itself.
 */
#include "agent/bypass.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/text.h"

/* In a symbol's entry of DT_VERSYM: this version is not the default. */
#define VERSION_IS_HIDDEN 0x8000

/* Returns 0 if there is no such entry. */
static uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* The loader relocates these addresses, except in a read-only dynamic section such as the vDSO's.
 */
static const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    const uintptr_t address = dynamic_entry(module, tag);

    return (const void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

static bool has_soname(const struct link_map *module, const char *prefix)
{
    const char *strings = dynamic_table(module, DT_STRTAB);

    return strings && starts_with(strings + dynamic_entry(module, DT_SONAME), prefix);
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;

    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static void *find_in(const struct link_map *module, const char *name, bool is_old)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
        ElfW(Addr) filter[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const ElfW(Versym) *versions = dynamic_table(module, DT_VERSYM);
    const char *strings = dynamic_table(module, DT_STRTAB);

    if (!table || !versions)
        return NULL;

    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_size];
    const uint32_t *hashes = &buckets[table->bucket_count];

    /* A bucket's symbols are adjacent, and the hash of its last is odd. An empty bucket is 0. */
    for (uint32_t at = buckets[gnu_hash(name) % table->bucket_count]; at != 0;
         at = hashes[at - table->first_symbol] % 2 ? 0 : at + 1) {
        if (symbols[at].st_shndx != SHN_UNDEF && strcmp(strings + symbols[at].st_name, name) == 0 &&
            ((versions[at] & VERSION_IS_HIDDEN) != 0) == is_old)
            return (void *)(module->l_addr + symbols[at].st_value);
    }
    return NULL;
}

/*
 * The list of modules is in search order. Those up to libc were loaded with the program and stay
 * loaded, so no lock is needed to walk that far. Returns libc, if no earlier module matches.
 */
static const struct link_map *first_named(const struct link_map *module, const char *prefix)
{
    while (module && !has_soname(module, prefix) && !has_soname(module, "libc.so."))
        module = module->l_next;
    return module;
}

static const struct link_map *libsync_pthread_from(const struct link_map *first)
{
    static const char soname[] = "libsync-pthread.so.";
    const struct link_map *module = first_named(first, soname);

    return module && has_soname(module, soname) ? module : NULL;
}

static const struct link_map *own_module(void)
{
    struct dl_find_object found;

    return _dl_find_object((void *)(uintptr_t)own_module, &found) == 0 ? found.dlfo_link_map : NULL;
}

/*
 * Any other library that wraps the function is passed over too. It would hand the call on to
 * libsync-pthread.so, while the functions that it does not wrap went to libc.
 */
void *bypass_find(const char *name, bool is_old)
{
    const struct link_map *replacement = libsync_pthread_from(own_module());
    const struct link_map *libc = first_named(replacement, "libc.so.");

    return libc && find_in(replacement, name, is_old) ? find_in(libc, name, is_old) : NULL;
}

bool bypass_is_impossible(void)
{
    const struct link_map *first = own_module();

    while (first && first->l_prev)
        first = first->l_prev;
    return libsync_pthread_from(first) != libsync_pthread_from(own_module());
}
