#include "agent/explore/uninstrumented.h"

#include <sync/impl/slot.h>

#include "agent/explore/happens_before.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/thread_table.h"

enum {
    ADDRESS_HASH_BITS = 15
};

/* One bit for each hash of an address. A collision is rare, and costs only a missed guess. */
typedef uint8_t address_set_t[(1 << ADDRESS_HASH_BITS) / 8];

static address_set_t used, changed;

static bool contains(const address_set_t set, const volatile void *address)
{
    const size_t hash = sync_impl_hash(address, ADDRESS_HASH_BITS);

    return set[hash / 8] >> hash % 8 & 1;
}

static void add(address_set_t set, const volatile void *address)
{
    const size_t hash = sync_impl_hash(address, ADDRESS_HASH_BITS);

    set[hash / 8] |= (uint8_t)(1U << hash % 8);
}

void uninstrumented_note_use(const volatile void *address)
{
    add(used, address);
}

void uninstrumented_note_change(const volatile void *address)
{
    add(changed, address);
}

void uninstrumented_after_load(const volatile void *address, uint64_t value, int order)
{
    if (order != __ATOMIC_RELAXED && value && !contains(changed, address)) {
        add(changed, address); /* one fence for each address is enough */
        store_buffer_drain_all();
    }
}

bool uninstrumented_forbids_sleep(const uint32_t *futex)
{
    const bool forbids = current_thread->has_read_stale && *futex && !contains(used, futex);

    current_thread->has_read_stale = false;
    if (forbids) {
        store_buffer_drain_all();
        hb_fence_all_threads();
    }
    return forbids;
}
