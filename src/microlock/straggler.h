/*
 * A straggler is a first waiter that has been woken and has not run yet. The scheduler often puts
 * it behind the owner, where it and the whole queue would wait out a time slice while the owner
 * retakes the lock. So the slot's WAKING flag brings unlockers into the library, where now and
 * then they look in on it, and in the end hand it the lock. That blocks them, and lets it run.
 *
 * All of this is a hint for fairness. No wake depends on it, and races on it do no harm.
 */
#ifndef SYNC_MICROLOCK_STRAGGLER_H
#define SYNC_MICROLOCK_STRAGGLER_H

#include "parkinglot/slot.h"

extern __attribute__((visibility("hidden"))) uint16_t sync_straggler_unlocks[SYNC_SLOT_COUNT];

/* These need the bucket locked. `first` is the first waiter of a lock's queue. */
void sync_straggler_begin(struct sync_waiter *first);
void sync_straggler_end(struct sync_waiter *first);
bool sync_straggler_is_overdue(const struct sync_waiter *first);
void sync_straggler_note_grant(struct sync_waiter *first);

/*
 * By a waiter that has left the queue. On a busy machine a straggler can leave the lock idle for a
 * time slice. When that has cost too much, the process ignores stragglers for a while.
 */
void sync_straggler_charge(const struct sync_waiter *self);

/*
 * A spinning thread has won the lock, so several running threads share it and the straggler lacks
 * a CPU, not a turn. Handing it the lock would only stall them all.
 */
void sync_straggler_ignore(const volatile void *address);

/* One of those threads is about to sleep after all. Needs the bucket locked. */
void sync_straggler_heed(const struct sync_waiter *first);

/*
 * Counts an unlock in a WAKING slot. Says to look at the 1st, 2nd, 4th... after the wake, and at
 * every 1,024th: soon enough for holds of any length, and too rarely to slow the shortest.
 */
static inline bool sync_straggler_time_to_look(size_t slot)
{
    const unsigned count = SYNC_IMPL_LOAD(&sync_straggler_unlocks[slot], RELAXED) + 1U;

    SYNC_IMPL_STORE(&sync_straggler_unlocks[slot], (uint16_t)count, RELAXED);
    return (count & (count - 1)) == 0 || count % 1024 == 0;
}

#endif
