#include "parkinglot/table.h"

#include "parkinglot/keys.h"
#include "parkinglot/process.h"

struct sync_bucket sync_buckets[SYNC_BUCKET_COUNT];

void sync_bucket_lock(struct sync_bucket *bucket)
{
    sync_process_check_fork();
    sync_wordlock_lock(&bucket->lock);
}

bool sync_bucket_trylock(struct sync_bucket *bucket)
{
    /* An uncontended unlock gets here, even in a child of vfork, which must not empty the table. */
    return !sync_process_is_forking() && sync_wordlock_trylock(&bucket->lock);
}

void sync_bucket_unlock(struct sync_bucket *bucket)
{
    sync_wordlock_unlock(&bucket->lock);
}

static bool has_key(const struct sync_waiter *waiter, sync_park_key_t key)
{
    const sync_park_key_t own = sync_waiter_key(waiter);

    return own.address == key.address && own.kind == key.kind;
}

/* The link in the chain that points to the key's queue, or the NULL at the chain's end. */
static struct sync_waiter **find_link(sync_park_key_t key)
{
    struct sync_waiter **link = sync_chain_of_slot(sync_slot_of(key.address));

    while (*link && !has_key(*link, key))
        link = &(*link)->next_queue;
    return link;
}

struct sync_waiter *sync_queue_first(sync_park_key_t key)
{
    return *find_link(key);
}

void sync_queue_appoint_deputy(struct sync_waiter *first)
{
    if (!first || !sync_queue_first(sync_park_key(sync_waiter_key(first).address, SYNC_KIND_LOAN)))
        return;
    for (struct sync_waiter *waiter = first; waiter; waiter = sync_queue_next(first, waiter)) {
        sync_waiter_deputize(waiter);
        if (!SYNC_IMPL_LOAD(&waiter->away, RELAXED))
            return;
    }
}

bool sync_queue_append(struct sync_waiter *waiter)
{
    struct sync_waiter **link = find_link(sync_waiter_key(waiter));
    struct sync_waiter *first = *link;

    waiter->queued = true;
    if (!first) {
        waiter->next_queue = NULL;
        waiter->prev = waiter;
        waiter->next = waiter;
        *link = waiter;
        sync_queue_appoint_deputy(waiter);
        return true;
    }
    waiter->prev = first->prev;
    waiter->next = first;
    first->prev->next = waiter;
    first->prev = waiter;
    return false;
}

struct sync_waiter *sync_queue_remove(struct sync_waiter *waiter)
{
    struct sync_waiter **link = find_link(sync_waiter_key(waiter));

    waiter->queued = false;
    if (waiter->next == waiter) {
        *link = waiter->next_queue;
        return NULL;
    }
    waiter->prev->next = waiter->next;
    waiter->next->prev = waiter->prev;
    if (*link == waiter) {
        waiter->next->next_queue = waiter->next_queue;
        *link = waiter->next;
    }
    sync_queue_appoint_deputy(*link);
    return *link;
}
