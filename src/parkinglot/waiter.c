#include "parkinglot/waiter.h"

#include "platform/assert.h"

void sync_waiter_init(struct sync_waiter *waiter, sync_park_key_t key, bool armed, int64_t deadline)
{
    SYNC_ASSERT(!(key.kind & SYNC_KIND_RECORD));
    *waiter = (struct sync_waiter){.deadline = deadline, .thread = sync_thread_self()};
    sync_node_init(&waiter->node, key, armed);
    sync_wakeup_init(&waiter->wakeup);
    SYNC_IMPL_STORE(&waiter->interrupted, false, RELAXED);
    SYNC_IMPL_STORE(&waiter->busy, false, RELAXED);
}

bool sync_waiter_interrupt(struct sync_waiter *waiter)
{
    SYNC_ASSERT(waiter->node.queued);
    SYNC_ASSERT(sync_bucket_is_held(sync_bucket_of(sync_node_key(&waiter->node).address)));
    /* The release in sync_wakeup_interrupt() publishes this. */
    SYNC_IMPL_STORE(&waiter->interrupted, true, RELAXED);
    return sync_wakeup_interrupt(waiter->leader ? waiter->leader : &waiter->wakeup) &&
           !SYNC_IMPL_LOAD(&waiter->busy, RELAXED);
}
