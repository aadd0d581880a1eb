/* The locks' timing. None of it bears on correctness. docs/performance.md has the trade-offs. */
#ifndef SYNC_MICROLOCK_TUNING_H
#define SYNC_MICROLOCK_TUNING_H

#include "platform/platform.h"

/* How long to spin behind one holder, or before queueing: about the cost of a sleep and a wake. */
#define SYNC_LOCK_SPIN_TIME (10 * SYNC_MICROSECOND)

/* A lock left alone for this long is worth moving to another CPU: a few cache-line transfers. */
#define SYNC_LOCK_CALM_TIME INT64_C(200)

/* The pauses between looks at a lock that keeps being retaken. Each look costs the owner a miss. */
#define SYNC_LOCK_FIRST_PAUSE INT64_C(500)
#define SYNC_LOCK_LONGEST_PAUSE (16 * SYNC_MICROSECOND)

/* How long the first waiter lets a running owner retake the lock before it asks for its turn. */
#define SYNC_LOCK_TURN_TIME (100 * SYNC_MICROSECOND)

#define SYNC_LOCK_WAKING_TURN_TIME (200 * SYNC_MICROSECOND)

/* The same for a waiter that sleeps. The lock then idles while it wakes, so this is longer. */
#define SYNC_LOCK_SLEEPER_TURN_TIME SYNC_MILLISECOND

#endif
