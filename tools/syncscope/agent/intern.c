/* A lock-free hash set with a fixed number of chains. Entries are pushed at a chain's head. */
#include "agent/intern.h"

#include <stdatomic.h>
#include <string.h>

#include "base/arena.h"
#include "base/table.h"

static struct interned *search(struct interned *entry, uint64_t hash, const void *key, size_t size)
{
    while (entry &&
           (entry->hash != hash || entry->key_size != size || memcmp(entry->key, key, size) != 0))
        entry = entry->next;
    return entry;
}

static struct interned *_Atomic *chain_of(struct intern_set *set, uint64_t hash)
{
    return &set->chains[hash >> (64 - INTERN_CHAIN_BITS)];
}

void *intern_find(struct intern_set *set, const void *key, size_t key_size)
{
    const uint64_t hash = hash_bytes(key, key_size);

    /* Pairs with the release in intern_add(). */
    return search(atomic_load_explicit(chain_of(set, hash), memory_order_acquire), hash, key,
                  key_size);
}

void *intern_add(struct intern_set *set, const void *entry, size_t entry_size, const void *key,
                 size_t key_size)
{
    struct interned *known = intern_find(set, key, key_size);
    struct interned *fresh = known ? NULL : arena_allocate(entry_size + key_size);

    if (!fresh)
        return known;
    memcpy(fresh, entry, entry_size);
    *fresh = (struct interned){NULL, hash_bytes(key, key_size),
                               memcpy((char *)fresh + entry_size, key, key_size), key_size};
    /* Pairs with the acquire in intern_find(), and with the one here. */
    while (!atomic_compare_exchange_weak_explicit(chain_of(set, fresh->hash), &fresh->next, fresh,
                                                  memory_order_acq_rel, memory_order_acquire)) {
        if ((known = search(fresh->next, fresh->hash, key, key_size))) {
            arena_free(fresh, entry_size + key_size);
            return known;
        }
    }
    return fresh;
}
