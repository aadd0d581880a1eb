/* The locks' timing. None of it bears on correctness. docs/performance.md has the trade-offs. */
#ifndef SYNC_MICROLOCK_TUNING_H
#define SYNC_MICROLOCK_TUNING_H

#include "platform/platform.h"

/* How long to spin behind one holder, or before queueing. */
#define SYNC_LOCK_SPIN_TIME SYNC_SPIN_TIME

/* With a clock read, a miss takes 80 ns between cores that share a cache, and 270 ns otherwise. */
#define SYNC_LOCK_NEAR_MISS_TIME INT64_C(130)

/* Anything slower was not a cache miss, but an interrupt. */
#define SYNC_LOCK_LONGEST_MISS_TIME SYNC_MICROSECOND

/*
 * The pauses between looks at a lock that keeps being retaken. A look costs the owner two misses,
 * or up to 1.5% of the longest pause. Growing by 4 in place of 2 gains 1 to 2% on a hot lock.
 */
#define SYNC_LOCK_FIRST_PAUSE INT64_C(100)
#define SYNC_LOCK_PAUSE_GROWTH 4
#define SYNC_LOCK_LONGEST_PAUSE (32 * SYNC_MICROSECOND)

/*
 * How long the first waiter lets a running owner retake the lock before it asks for its turn. A
 * change of turn costs 15 to 40 us, and the last of N waiters waits N turns.
 */
#define SYNC_LOCK_TURN_TIME (200 * SYNC_MICROSECOND)

/*
 * A task that was woken in vain, and has waited this long, polls for the rest of the turn. The
 * owner then has nobody to wake, and runs 15 times as fast if it yields while it holds the lock. An
 * idle scheduler ends each pause some 50 us late, which a shorter wait would notice.
 */
#define SYNC_LOCK_TASK_POLL_AFTER (30 * SYNC_MICROSECOND)

/*
 * Most woken threads run within this. One that has not is often queued behind the lock's owner on
 * its processor, for a time slice. An offer makes the owner sleep. Without it, the longest wait of
 * 16 threads is three times as long.
 */
#define SYNC_LOCK_WAKE_TIME (200 * SYNC_MICROSECOND)

/* A clock read costs as much as four unlocks, so only one in this many checks for such a waiter. */
#ifndef SYNC_LOCK_UNLOCKS_PER_CHECK /* the model check has its own */
#define SYNC_LOCK_UNLOCKS_PER_CHECK 32
#endif

/* A first waiter that has been awake for this long is taken not to be running. It is five turns. */
#define SYNC_LOCK_STALL_TIME SYNC_MILLISECOND

#endif
