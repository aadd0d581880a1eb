#include "agent/fiber_map.h"

#include <string.h>

#include <sync/impl/slot.h>

#include "agent/timed_lock.h"

enum {
    CHAIN_BITS = 16,
    LOCK_COUNT = 64,
};

static struct fiber_entry *chains[1 << CHAIN_BITS];
static struct timed_lock locks[LOCK_COUNT];
static _Atomic bool is_used; /* so that a child of fork need not touch the pages of `chains` */

bool fiber_map_put(struct fiber_entry *entry)
{
    const size_t chain = sync_impl_hash(entry->fiber, CHAIN_BITS);

    if (!atomic_load_explicit(&is_used, memory_order_relaxed))
        atomic_store_explicit(&is_used, true, memory_order_relaxed);
    if (!timed_lock(&locks[chain % LOCK_COUNT]))
        return false;
    entry->next = chains[chain];
    chains[chain] = entry;
    timed_unlock(&locks[chain % LOCK_COUNT]);
    return true;
}

bool fiber_map_take(const void *fiber, struct fiber_entry **entry)
{
    const size_t chain = sync_impl_hash(fiber, CHAIN_BITS);
    struct fiber_entry **link = &chains[chain];

    if (!timed_lock(&locks[chain % LOCK_COUNT]))
        return false;
    while (*link && (*link)->fiber != fiber)
        link = &(*link)->next;
    *entry = *link;
    if (*entry)
        *link = (*entry)->next;
    timed_unlock(&locks[chain % LOCK_COUNT]);
    return true;
}

void fiber_map_visit(void (*visit)(void *context, struct fiber_entry *entry), void *context)
{
    for (size_t lock = 0; lock < LOCK_COUNT && atomic_load_explicit(&is_used, memory_order_relaxed);
         lock++) {
        if (!timed_lock(&locks[lock]))
            continue;
        for (size_t chain = lock; chain < 1 << CHAIN_BITS; chain += LOCK_COUNT) {
            for (struct fiber_entry *entry = chains[chain]; entry; entry = entry->next)
                visit(context, entry);
        }
        timed_unlock(&locks[lock]);
    }
}

void fiber_map_after_fork(void)
{
    memset(locks, 0, sizeof locks);
    if (atomic_exchange_explicit(&is_used, false, memory_order_relaxed))
        memset(chains, 0, sizeof chains);
}
