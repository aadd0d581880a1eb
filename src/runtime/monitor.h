/*
 * The monitor: one lock for the slow paths of all safepoints, and waits for conditions under it.
 *
 * All groups share it, so that threads of different groups cannot suspend each other at the same
 * moment. The lock is a bucket of the parking lot, so a fork resets it, and taking it is not a
 * safepoint.
 */
#ifndef SYNC_RUNTIME_MONITOR_H
#define SYNC_RUNTIME_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Each event has its own queue. With only one, each thread that acknowledged a stop would have to
 * test the conditions of all the threads that had stopped before it.
 */
enum sync_monitor_event {
    SYNC_MONITOR_ACKNOWLEDGED = 1, /* a thread has stopped, or a function has run */
    SYNC_MONITOR_RESUMED = 2,      /* a thread or a group may run again */
};

/* Any thread may call `is_met`, with the lock held. */
struct sync_condition {
    enum sync_monitor_event event;
    bool (*is_met)(const void *subject);
    const void *subject;
};

void sync_monitor_lock(void);

/*
 * Unlocks, and wakes the threads that wait for one of `events` and whose condition is now met.
 * `events` is a set of enum sync_monitor_event.
 */
void sync_monitor_unlock(unsigned events);

/* Call it without the lock. The condition may be false again by the time that it returns. */
void sync_monitor_sleep(const struct sync_condition *condition, int64_t deadline);

#endif
