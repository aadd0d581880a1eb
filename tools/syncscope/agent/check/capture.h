/*
 * Fills a thread snapshot from the checker's records, while the program runs on. Call these inside
 * the guard, with the watchdog's lock held.
 *
 * In such a snapshot a thread's key is the address of its record, and a stack's id is the address
 * of its struct stack. Neither is ever unmapped. The newest record has row 0.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_CAPTURE_H
#define SYNCSCOPE_AGENT_CHECK_CAPTURE_H

#include "agent/check/threads.h"
#include "model/thread_snapshot.h"

enum {
    /*
     * How long a wait must last to be stable, in nanoseconds. It gives a thread time to unlock a
     * lock that it does not hold, which is then the finding.
     */
    STABLE_WAIT_TIME = 100000000
};

/*
 * Makes a snapshot of the threads and their waits. Returns false if there is no memory.
 * thread_snapshot_free() must follow in either case.
 */
bool capture_threads(struct thread_snapshot *snapshot);

/*
 * Marks as stable each wait that was first captured at least `age` before `now`, and returns
 * whether there is any. With an `age` above 0, all those were under way between two captures.
 */
bool capture_mark_stable(struct thread_snapshot *snapshot, int64_t now, int64_t age);

/* Adds the holds. Returns false if there is no memory. */
bool capture_holds(struct thread_snapshot *snapshot);

/* Whether the thread is still in the wait that was captured. */
bool capture_is_current(const struct snapshot_thread *thread);

/* Whether another process could end the wait. It may read /proc's list of mappings. */
bool wait_may_be_in_shared_memory(const struct snapshot_wait *wait);

static inline struct checked_thread *record_of(const struct snapshot_thread *thread)
{
    return (struct checked_thread *)(uintptr_t)thread->key;
}

static inline struct wait_history *history_of(const struct snapshot_thread *thread)
{
    return &record_of(thread)->history;
}

/* NULL if it is not known. */
static inline const struct stack *stack_of(const struct snapshot_wait *wait)
{
    return (const struct stack *)(uintptr_t)wait->stack;
}

static inline const volatile void *pointer_to(struct resource resource)
{
    return (const void *)(uintptr_t)resource.address;
}

#endif
