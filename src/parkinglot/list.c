#include "parkinglot/keys.h"
#include "parkinglot/table.h"

static sync_parked_thread_t describe(const struct sync_waiter *waiter)
{
    return (sync_parked_thread_t){
        .thread = waiter->thread,
        .key = sync_waiter_key(waiter),
        .token = waiter->token,
        .deadline = sync_deadline_at(waiter->deadline),
    };
}

size_t sync_parkinglot_list(sync_parked_thread_t *threads, size_t capacity)
{
    size_t count = 0;

    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        sync_bucket_lock(sync_bucket_of_slot(slot));
        for (const struct sync_waiter *first = *sync_chain_of_slot(slot); first;
             first = first->next_queue) {
            if (first->kind & SYNC_KIND_RECORDS)
                continue;
            for (const struct sync_waiter *waiter = first; waiter;
                 waiter = sync_queue_next(first, waiter), count++) {
                if (count < capacity)
                    threads[count] = describe(waiter);
            }
        }
        sync_bucket_unlock(sync_bucket_of_slot(slot));
    }
    return count;
}
