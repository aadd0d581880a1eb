/*
 * A lock's queue. Only its first waiter competes for the lock, and that waiter is always in one of
 * these states:
 *
 *   awake     It is not armed. It spins on the lock, so no unlocker needs to do anything.
 *             It stays in the queue, so losing a race does not cost it its place.
 *   armed     The next unlock will see the slot, and wake it or offer it the lock. Either it armed
 *             the slot and then saw the lock held, or the owner itself published the slot.
 *   polling   It is armed, but could not settle the slot, and so sleeps with a timeout.
 *
 * No waiter relies on another to run:
 *
 *   - An offer expires, and no thread that knows of one sleeps past that.
 *   - The waiters behind the first stand by (wait/standby.h). One that finds that the first was
 *     woken long ago takes it out of the queue. If that thread runs again, it rejoins in second
 *     place.
 *
 * A waiter that is alone sleeps in the inbox, and neither it nor its waker locks the bucket. It
 * joins the queue if it is starving, sees the lock being retaken, or cannot settle the slot.
 */
#ifndef SYNC_MICROLOCK_QUEUE_H
#define SYNC_MICROLOCK_QUEUE_H

#include "microlock/lockword.h"

/*
 * Returns whether it got the lock. `busy` says that running threads keep retaking it. `since` is
 * when the caller began to wait, if it has been first in line before, and otherwise 0.
 */
bool sync_lock_wait_in_queue(const struct sync_lockword *lock, int64_t deadline, bool busy,
                             int64_t since);

#endif
