#include "parkinglot/table.h"

#include "parkinglot/keys.h"

enum {
    BUCKETS_PER_FLAG = 16
};

struct sync_bucket sync_buckets[SYNC_SLOT_COUNT];
static uint8_t used_buckets[(SYNC_SLOT_COUNT + BUCKETS_PER_FLAG - 1) / BUCKETS_PER_FLAG];

void sync_bucket_mark_used(const struct sync_bucket *bucket)
{
    const size_t slot = (size_t)(bucket - sync_buckets);

    if (!sync_bucket_was_used(slot))
        SYNC_IMPL_STORE(&used_buckets[slot / BUCKETS_PER_FLAG], true, RELAXED);
}

bool sync_bucket_was_used(size_t slot)
{
    return SYNC_IMPL_LOAD(&used_buckets[slot / BUCKETS_PER_FLAG], RELAXED);
}

static void change_length(const struct sync_waiter *waiter, uint32_t change)
{
    uint32_t *length = &sync_bucket_of(sync_waiter_key(waiter).address)->length;

    SYNC_IMPL_STORE(length, SYNC_IMPL_LOAD(length, RELAXED) + change, RELAXED);
}

static bool has_key(const struct sync_waiter *waiter, sync_park_key_t key)
{
    const sync_park_key_t own = sync_waiter_key(waiter);

    return own.address == key.address && own.kind == key.kind;
}

/* The link in the chain that points to the key's queue, or the NULL at the chain's end. */
static struct sync_waiter **find_link(sync_park_key_t key)
{
    struct sync_waiter **link = &sync_bucket_of(key.address)->chain;

    while (*link && !has_key(*link, key))
        link = &(*link)->next_queue;
    return link;
}

struct sync_waiter *sync_queue_first(sync_park_key_t key)
{
    return *find_link(key);
}

static bool has_loan(const struct sync_waiter *waiter)
{
    return sync_queue_first(sync_park_key(sync_waiter_key(waiter).address, SYNC_KIND_LOAN)) != NULL;
}

void sync_queue_appoint_deputy(struct sync_waiter *first)
{
    if (!first || !has_loan(first))
        return;
    for (struct sync_waiter *waiter = first; waiter; waiter = sync_queue_next(first, waiter)) {
        if (sync_waiter_deputize(waiter) && !SYNC_IMPL_LOAD(&waiter->away, RELAXED))
            return;
    }
}

static bool insert_waiter(struct sync_waiter *waiter, bool at_back)
{
    struct sync_waiter **link = find_link(sync_waiter_key(waiter));
    struct sync_waiter *first = *link;

    waiter->queued = true;
    change_length(waiter, 1);
    /* Even behind a deputy, which may have stopped. It costs a newcomer no wake. */
    if (has_loan(waiter))
        (void)sync_waiter_deputize(waiter);
    if (!first) {
        waiter->next_queue = NULL;
        waiter->prev = waiter;
        waiter->next = waiter;
        *link = waiter;
        return true;
    }
    waiter->prev = at_back ? first->prev : first;
    waiter->next = waiter->prev->next;
    waiter->prev->next = waiter;
    waiter->next->prev = waiter;
    return false;
}

bool sync_queue_append(struct sync_waiter *waiter)
{
    return insert_waiter(waiter, true);
}

bool sync_queue_insert_second(struct sync_waiter *waiter)
{
    return insert_waiter(waiter, false);
}

struct sync_waiter *sync_queue_remove(struct sync_waiter *waiter)
{
    struct sync_waiter **link = find_link(sync_waiter_key(waiter));

    waiter->queued = false;
    change_length(waiter, UINT32_MAX);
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
