#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/keys.h"

struct listing {
    sync_parked_thread_t *threads;
    size_t capacity, count;
};

static sync_parked_thread_t describe(const struct sync_waiter *waiter)
{
    return (sync_parked_thread_t){
        .thread = waiter->thread,
        .key = sync_park_key(sync_waiter_key(waiter).address,
                             waiter->kind & ~(SYNC_KIND_RELEASE | SYNC_KIND_ON_WORD)),
        .token = waiter->token,
        .deadline = sync_deadline_at(waiter->deadline),
    };
}

static void list_bucket(struct sync_bucket *bucket, void *context)
{
    struct listing *listing = context;

    for (const struct sync_waiter *first = bucket->chain; first; first = first->next_queue) {
        if (first->kind & SYNC_KIND_RECORDS)
            continue;
        for (const struct sync_waiter *waiter = first; waiter;
             waiter = sync_queue_next(first, waiter)) {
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
