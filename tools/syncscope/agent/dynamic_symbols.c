#include "agent/dynamic_symbols.h"

#include <dlfcn.h>
#include <string.h>

#include "base/text.h"

/* In a symbol's entry of DT_VERSYM: this version is not the default. */
#define VERSION_IS_HIDDEN 0x8000

uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* The loader relocates these addresses, except in a read-only dynamic section such as the vDSO's.
 */
const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    const uintptr_t address = dynamic_entry(module, tag);

    return (const void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

bool module_has_soname(const struct link_map *module, const char *prefix)
{
    const char *strings = dynamic_table(module, DT_STRTAB);

    return strings && starts_with(strings + dynamic_entry(module, DT_SONAME), prefix);
}

const char *module_needed(const struct link_map *module, size_t index)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && index-- == 0)
            return (const char *)dynamic_table(module, DT_STRTAB) + entry->d_un.d_val;
    }
    return NULL;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;

    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static const ElfW(Sym) * find_symbol(const struct link_map *module, const char *name, bool is_old)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
        ElfW(Addr) filter[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const ElfW(Versym) *versions = dynamic_table(module, DT_VERSYM);
    const char *strings = dynamic_table(module, DT_STRTAB);

    if (!table)
        return NULL;

    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_size];
    const uint32_t *hashes = &buckets[table->bucket_count];

    /* A bucket's symbols are adjacent, and the hash of its last is odd. An empty bucket is 0. */
    for (uint32_t at = buckets[gnu_hash(name) % table->bucket_count]; at != 0;
         at = hashes[at - table->first_symbol] % 2 ? 0 : at + 1) {
        if (symbols[at].st_shndx != SHN_UNDEF && strcmp(strings + symbols[at].st_name, name) == 0 &&
            (versions && (versions[at] & VERSION_IS_HIDDEN)) == is_old)
            return &symbols[at];
    }
    return NULL;
}

void *module_symbol(const struct link_map *module, const char *name, bool is_old)
{
    const ElfW(Sym) *symbol = find_symbol(module, name, is_old);

    return symbol ? (void *)(module->l_addr + symbol->st_value) : NULL;
}

size_t module_symbol_size(const struct link_map *module, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(module, name, false);

    return symbol ? symbol->st_size : 0;
}

const struct link_map *link_map_at(uintptr_t address)
{
    struct dl_find_object found;

    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}
