/*
 * A lock's queue. Only its first waiter deals with the lock; the others just sleep until they are
 * first and woken. At all times one of these holds for the first waiter:
 *
 *   awake     It is not armed. It watches the lock itself, and no unlocker needs to do anything.
 *             It stays in the queue, so losing a race does not cost it its place.
 *   armed     The next unlock will see the slot and wake it or hand it the lock: because it armed
 *             the slot and then saw the lock held, or because the owner itself published the slot.
 *   polling   It is armed, but could not settle the slot, and so sleeps with a timeout.
 */
#ifndef SYNC_MICROLOCK_QUEUE_H
#define SYNC_MICROLOCK_QUEUE_H

#include "microlock/lockword.h"
#include "microlock/straggler.h"

/* Returns whether it got the lock. `busy` says that running threads keep retaking it. */
bool sync_lock_wait_in_queue(const struct sync_lockword *lock, int64_t deadline, bool busy);

/* Queues a thread that was claimed from another queue, and that sleeps until it is signalled. */
void sync_lock_adopt(const struct sync_lockword *lock, struct sync_waiter *sleeper);

/* By that thread, once it has been signalled. Returns with the lock. */
void sync_lock_resume(const struct sync_lockword *lock, struct sync_waiter *self);

/* The rest needs the bucket locked. */

/* Removes the first waiter, and starts the turn of the next, which it returns. */
static inline struct sync_waiter *sync_lock_queue_pop(struct sync_waiter *first)
{
    struct sync_waiter *next = sync_queue_remove(first);

    sync_straggler_end(first);
    if (next)
        next->first_since = sync_platform_now();
    return next;
}

/* Makes the first waiter awake, if there is one. Publish the slot, and kick the result. */
static inline const uint32_t *sync_lock_queue_rouse(struct sync_waiter *first)
{
    if (!first || !first->armed)
        return NULL;
    first->armed = false;
    sync_straggler_begin(first);
    return sync_waiter_signal(first, SYNC_WAITER_WOKEN);
}

#endif
