/*
 * Whether a spin is likely to end a wait. It cannot if the awaited thread is not running: because
 * the two share their only processor, because the waiter has preempted it, or because a quota has
 * throttled it. No system call tells that, and a thread's own affinity mask says nothing of the
 * other's. So each thread remembers how its spins on an object ended. After failures it skips the
 * spin, and probes with one ever more rarely to notice a change.
 *
 * The first spin after a failure outlasts a wake. Otherwise two threads that answer each other
 * would stay in a rhythm in which each falls asleep while the other is waking up.
 */
#ifndef SYNC_WAIT_SPIN_HISTORY_H
#define SYNC_WAIT_SPIN_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

/* How long to spin, or 0. Call it once for each wait. */
int64_t sync_spin_allowance(const volatile void *object);

/* `awaited_thread_ran` is whether the spin saw the object change. */
void sync_spin_record(const volatile void *object, bool awaited_thread_ran);

/* In a child of fork, whose threads have no history. */
void sync_spin_forget(void);

#endif
