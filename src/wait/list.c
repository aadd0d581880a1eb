/* sync_parkinglot_list(): who waits for what, in the terms of the public API. */
#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/waiter.h"
#include "wait/keys.h"

struct listing {
    sync_parked_thread_t *threads;
    size_t capacity, count;
};

static sync_parked_thread_t describe(const struct sync_waiter *waiter)
{
    return (sync_parked_thread_t){
        .thread = waiter->thread,
        .key = sync_park_key(sync_node_key(&waiter->node).address,
                             waiter->node.kind & ~(SYNC_KIND_RELEASE | SYNC_KIND_ON_WORD)),
        .token = waiter->token,
        .deadline = sync_deadline_at(waiter->deadline),
    };
}

static void list_bucket(struct sync_bucket *bucket, void *context)
{
    struct listing *listing = context;

    for (struct sync_node *first = bucket->chain; first; first = first->next_queue) {
        if (first->kind & (SYNC_KIND_RECORD | SYNC_KIND_OFFER))
            continue;
        for (struct sync_node *node = first; node; node = sync_queue_next(first, node)) {
            const struct sync_waiter *waiter = sync_waiter_of(node);

            if (!waiter->unlisted && listing->count++ < listing->capacity)
                listing->threads[listing->count - 1] = describe(waiter);
        }
    }
}

size_t sync_parkinglot_list(sync_parked_thread_t *threads, size_t capacity)
{
    SYNC_FORWARD(sync_parkinglot_list(threads, capacity));
    struct listing listing = {threads, capacity, 0};

    sync_buckets_visit(list_bucket, &listing);
    return listing.count;
}
