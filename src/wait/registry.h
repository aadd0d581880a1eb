/* A small set of registered hooks or observers, which any thread may read without a lock. */
#ifndef SYNC_WAIT_REGISTRY_H
#define SYNC_WAIT_REGISTRY_H

#include <sync/impl/atomic.h>

#include "platform/cpu.h"

#ifndef SYNC_REGISTRY_SIZE /* the model check has fewer */
#define SYNC_REGISTRY_SIZE 8
#endif

struct sync_registry {
    _Alignas(SYNC_CACHE_LINE) uint32_t count;
    uintptr_t entries[SYNC_REGISTRY_SIZE];
    /* How many entries each index has had. It is published with the entry. */
    uint32_t generations[SYNC_REGISTRY_SIZE];
};

static inline bool sync_registry_is_empty(const struct sync_registry *registry)
{
    return SYNC_IMPL_LOAD(&registry->count, RELAXED) == 0;
}

/* The entry at that index, or NULL. */
const void *sync_registry_get(const struct sync_registry *registry, int index);

/* A cheaper test than sync_registry_get(), which orders nothing. */
SYNC_IMPL_INLINE bool sync_registry_index_is_free(const struct sync_registry *registry, int index)
{
    return SYNC_IMPL_LOAD(&registry->entries[index], RELAXED) == 0;
}

/* Returns false if the registry is full, or has the entry already. */
bool sync_registry_add(struct sync_registry *registry, const void *entry);

/*
 * Returns the index that the entry had, or -1. Any later sync_registry_get() misses it. The index
 * is not used again until sync_registry_free_index(), so the caller can first wait for its readers.
 */
int sync_registry_remove(struct sync_registry *registry, const void *entry);

/* It does nothing unless the index's entry has been removed. */
void sync_registry_free_index(struct sync_registry *registry, int index);

/* Both steps, for a caller that does not wait for readers. False if the entry was not there. */
bool sync_registry_remove_and_free(struct sync_registry *registry, const void *entry);

#endif
