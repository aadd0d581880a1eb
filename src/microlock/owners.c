#include "microlock/owners.h"

#include <sync/impl/slot.h>

#include "platform/platform.h"
#include "wait/task.h"

/* With 4,096 locks held at once, about one in a million finds its set full. */
enum {
    SET_BITS = 10,
    WAYS = 16,
};

/* A holder sets `address` with a CAS, then fills in the rest. It clears them in reverse. */
struct entry {
    uintptr_t address;
    uintptr_t thread;
    uint32_t stamp;
};

static struct entry sets[1 << SET_BITS][WAYS];

static struct entry *set_of(sync_park_key_t key)
{
    /* By kind too, so that the 64 bit locks of a word do not crowd one set. */
    return sets[(sync_impl_hash(key.address, SET_BITS) + key.kind) % (1U << SET_BITS)];
}

/*
 * Two kinds at one address never share a set, so the address alone identifies an entry. To a
 * holder the answer is stable: only holders write entries with that address.
 */
static struct entry *find(sync_park_key_t key)
{
    struct entry *set = set_of(key);

    for (struct entry *entry = set; entry < set + WAYS; entry++) {
        if (SYNC_IMPL_LOAD(&entry->address, RELAXED) == (uintptr_t)key.address)
            return entry;
    }
    return NULL;
}

static struct entry *allocate_entry(sync_park_key_t key)
{
    struct entry *set = set_of(key);

    for (struct entry *entry = set; entry < set + WAYS; entry++) {
        uintptr_t unused = 0;

        if (SYNC_IMPL_LOAD(&entry->address, RELAXED) == 0 &&
            SYNC_IMPL_CAS(&entry->address, &unused, (uintptr_t)key.address, ACQUIRE, RELAXED))
            return entry;
    }
    return NULL;
}

/* A task has no stamp. */
static uint32_t callers_stamp(void)
{
    return sync_current_task().handle ? 0 : sync_platform_thread_stamp();
}

static void record_caller(struct entry *entry)
{
    SYNC_IMPL_STORE(&entry->stamp, callers_stamp(), RELAXED);
    SYNC_IMPL_STORE(&entry->thread, sync_caller_id(), RELAXED);
}

bool sync_owners_record(sync_park_key_t key)
{
    /* There is an entry already if a lock at this address was discarded while held. */
    struct entry *entry = find(key);

    if (!entry)
        entry = allocate_entry(key);
    if (entry)
        record_caller(entry);
    return entry != NULL;
}

void sync_owners_forget(sync_park_key_t key)
{
    struct entry *entry = find(key);

    if (!entry)
        return;
    SYNC_IMPL_STORE(&entry->thread, 0, RELAXED);
    /*
     * Pairs with the acquire in allocate_entry(), so that our zero cannot overwrite the next
     * thread.
     */
    SYNC_IMPL_STORE(&entry->address, 0, RELEASE);
}

enum sync_owner sync_owners_find(sync_park_key_t key)
{
    const struct entry *entry = find(key);
    const uintptr_t thread = entry ? SYNC_IMPL_LOAD(&entry->thread, RELAXED) : 0;

    if (thread == 0)
        return SYNC_OWNER_UNKNOWN;
    if (thread != sync_caller_id())
        return SYNC_OWNER_OTHER;
    /* Another stamp is that of a thread that has ended, or the caller's own from before a fork. */
    return SYNC_IMPL_LOAD(&entry->stamp, RELAXED) == callers_stamp() ||
                   sync_platform_may_be_first_thread()
               ? SYNC_OWNER_CALLER
               : SYNC_OWNER_OTHER;
}

void sync_owners_inherit(uint32_t kind, void (*adopt)(void *address))
{
    for (size_t i = 0; i < (size_t)WAYS << SET_BITS; i++) {
        struct entry *entry = &sets[i / WAYS][i % WAYS];
        void *address = (void *)SYNC_IMPL_LOAD(&entry->address, RELAXED);
        const sync_park_key_t key = sync_park_key(address, kind);

        if (!address || set_of(key) != sets[i / WAYS])
            continue;
        if (SYNC_IMPL_LOAD(&entry->thread, RELAXED) == sync_caller_id())
            adopt(address);
        else
            sync_owners_forget(key);
    }
}
