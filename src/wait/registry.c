#include "wait/registry.h"

#include "parkinglot/bucket.h"
#include "platform/tsan.h"

#define ENTRY_REMOVED 1U

const void *sync_registry_get(const struct sync_registry *registry, int index)
{
    /*
     * Pairs with the release in sync_registry_add(). It is sequentially consistent for the count of
     * callers in observers.c.
     */
    const uintptr_t entry = SYNC_IMPL_LOAD(&registry->entries[index], SEQ_CST);

    if (entry <= ENTRY_REMOVED)
        return NULL;
    SYNC_TELL_TSAN_ACQUIRE((void *)&registry->entries[index]);
    return (const void *)entry;
}

bool sync_registry_add(struct sync_registry *registry, const void *entry)
{
    /* Any lock would do to keep two additions apart. A bucket's is freed in a child of fork. */
    struct sync_bucket *adding = sync_bucket_of(registry);
    int vacant = -1;
    bool is_present = false;
    sigset_t mask;

    sync_bucket_lock(adding, &mask);
    for (int index = SYNC_REGISTRY_SIZE - 1; index >= 0; index--) {
        /* Pairs with the release in sync_registry_free_index(). */
        const uintptr_t other = SYNC_IMPL_LOAD(&registry->entries[index], ACQUIRE);

        is_present |= other == (uintptr_t)entry;
        vacant = other ? vacant : index;
    }
    if (!is_present && vacant >= 0) {
        registry->generations[vacant]++;
        /*
         * Count it first, so that a removal can never take the count below the number of entries.
         */
        (void)SYNC_IMPL_FETCH_ADD(&registry->count, 1, RELAXED);
        SYNC_TELL_TSAN_RELEASE(&registry->entries[vacant]);
        /* Pairs with the load in sync_registry_get(). */
        SYNC_IMPL_STORE(&registry->entries[vacant], (uintptr_t)entry, RELEASE);
    }
    sync_bucket_unlock(adding, &mask);
    return !is_present && vacant >= 0;
}

int sync_registry_remove(struct sync_registry *registry, const void *entry)
{
    for (int index = 0; entry && index < SYNC_REGISTRY_SIZE; index++) {
        uintptr_t expected = (uintptr_t)entry;

        if (SYNC_IMPL_CAS(&registry->entries[index], &expected, ENTRY_REMOVED, SEQ_CST, RELAXED)) {
            (void)SYNC_IMPL_FETCH_ADD(&registry->count, UINT32_MAX, RELAXED);
            return index;
        }
    }
    return -1;
}

void sync_registry_free_index(struct sync_registry *registry, int index)
{
    uintptr_t expected = ENTRY_REMOVED;

    /* Pairs with the acquire in sync_registry_add(), which changes the index's generation next. */
    (void)SYNC_IMPL_CAS(&registry->entries[index], &expected, 0, RELEASE, RELAXED);
}

bool sync_registry_remove_and_free(struct sync_registry *registry, const void *entry)
{
    const int index = sync_registry_remove(registry, entry);

    if (index >= 0)
        sync_registry_free_index(registry, index);
    return index >= 0;
}
