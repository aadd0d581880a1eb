/* Waiting for a lock without sleeping. */
#ifndef SYNC_MICROLOCK_SPIN_H
#define SYNC_MICROLOCK_SPIN_H

#include "microlock/lockword.h"
#include "parkinglot/waiter.h"

enum sync_spin_result {
    SYNC_SPIN_TAKEN,
    SYNC_SPIN_OFFERED, /* the lock has been offered to the caller */
    SYNC_SPIN_STALLED, /* one hold outlasted the spin: its owner is slow, or not running */
    SYNC_SPIN_BUSY,    /* the time ran out while running threads kept retaking the lock */
};

/*
 * Spins for about `duration` at most, or only tries if this thread's spins on the lock keep
 * stalling. `queued` is the caller's waiter, or NULL if it has none.
 */
enum sync_spin_result sync_spin_for_lock(const struct sync_lockword *lock,
                                         struct sync_waiter *queued, int64_t duration);

/*
 * The same for a task, whose thread may be the one that the owner needs. It parks between its looks
 * and does not spin. The lock must be one that can be marked.
 */
enum sync_spin_result sync_poll_for_lock(const struct sync_lockword *lock,
                                         struct sync_waiter *queued, int64_t duration);

#endif
