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

/* The same for a waiter that sleeps. The lock idles for the 20 to 50 us that it takes to wake. */
#define SYNC_LOCK_SLEEPER_TURN_TIME SYNC_MILLISECOND

/* Four woken waiters in five run within this. Many of the rest would wait for milliseconds. */
#define SYNC_LOCK_STRAGGLER_TIME (50 * SYNC_MICROSECOND)

/* On an idle machine, a straggler that is handed the lock runs within this. */
#define SYNC_LOCK_STRAGGLER_GRACE (100 * SYNC_MICROSECOND)

/*
 * Beyond that, a delay suspends such hand-overs for this many times its length, after a burst that
 * rides out a hiccup. With no limit, two busy processes cut a lock's throughput by a third.
 */
#define SYNC_LOCK_STRAGGLER_SHARE 20
#define SYNC_LOCK_STRAGGLER_BURST (5 * SYNC_MILLISECOND)

#endif
