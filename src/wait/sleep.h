/*
 * Sleeping in the parking lot, for a primitive's `sleep` function. These calls run no hooks and
 * tell no observers, which is the job of loop.h. They do revoke the leases that expire meanwhile.
 */
#ifndef SYNC_WAIT_SLEEP_H
#define SYNC_WAIT_SLEEP_H

#include "parkinglot/park.h"

/* What a thread waits for. `is_blocked` runs with no bucket locked, each time before it sleeps. */
struct sync_sleep {
    sync_park_key_t key;
    bool (*is_blocked)(void *context);
    void *context;
    bool unlisted; /* as in struct sync_waiter */
};

/* Sleeps until it is woken or is no longer blocked. Returns false if the deadline comes first. */
bool sync_sleep_while(const struct sync_sleep *sleep, int64_t deadline);

/* The rest are the steps of that, for primitives with a loop of their own. */

/* Whether a new waiter may wait in the inbox, and need not join its queue. */
bool sync_may_use_inbox(void);

/* Puts the waiter in the parking lot. sync_park_leave() takes it out. */
static inline void sync_enqueue(struct sync_waiter *waiter)
{
    sync_park_enter(waiter, sync_may_use_inbox());
}

/*
 * For a thread that is in `count` queues, and parks on `leader`. Sleeps until that is signalled,
 * and returns the signal. Once the deadline has passed, it returns SYNC_WAKEUP_SLEEPING.
 */
enum sync_wakeup_state sync_sleep_in_queues(struct sync_wakeup *leader,
                                            const struct sync_waiter *waiters, size_t count,
                                            int64_t deadline);

/* The same for a thread that is in one. */
static inline enum sync_wakeup_state sync_sleep_queued(struct sync_waiter *waiter, int64_t deadline)
{
    return sync_sleep_in_queues(&waiter->wakeup, waiter, 1, deadline);
}

/* As sync_task_sleep(), for a task that keeps its place in a queue. No signal ends the pause. */
void sync_pause_queued_task(int64_t deadline);

/* A caller's own way to sleep, which libsync-pthread.so has for cancellation and the wall clock. */
struct sync_sleeper {
    /* Sleeps on a private futex if it is `expected`. Returns false if the caller's time is up. */
    bool (*sleep)(const struct sync_sleeper *self, const uint32_t *word, uint32_t expected);
};

/* As sync_sleep_queued(), but it revokes no leases, and so is only for a copy without hooks. */
enum sync_wakeup_state sync_sleep_with(const struct sync_sleeper *sleeper,
                                       struct sync_wakeup *wakeup);

/*
 * Returns sleep(context). If the thread is cancelled while it is parked there, or a signal handler
 * exits or jumps out then, abandon(context) must take its stack out of the parking lot. Programs
 * get away with that on glibc, so the waits that libsync-pthread.so uses allow it.
 */
bool sync_sleep_or_abandon(bool (*sleep)(void *), void (*abandon)(void *), void *context);

#endif
