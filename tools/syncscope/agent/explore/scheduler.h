/*
 * Runs the program's threads one at a time. The simulated calls and the hooks of instrumented code
 * are built from these functions.
 *
 * A thread runs undisturbed until it comes to a *scheduling point*. There choice.h decides which
 * thread goes on, and handoff.h switches to it. Unless it says otherwise, a function here is only
 * for a caller for which thread_is_controlled() is true.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SCHEDULER_H
#define SYNCSCOPE_AGENT_EXPLORE_SCHEDULER_H

#include "agent/explore/wait_condition.h"

/* It changes at each step at which the kernel's state may have. An access to memory is none. */
extern AGENT_HIDDEN uint32_t scheduler_calls;

/* A scheduling point. `address` is what the operation will touch, or NULL. It preserves errno. */
void scheduler_point(enum operation operation, const volatile void *address);

/* The same, for a step that has more to it. */
void scheduler_step(struct step step);

/* The same, for a system call, which has a full barrier in it and uses the kernel's state. */
void scheduler_point_in_kernel(enum operation operation, const volatile void *address);

/* The process is about to end. Any thread may call it. */
void scheduler_point_at_exit(void);

/* Drains the store buffer. If that has any effect, a scheduling point comes first. */
void scheduler_fence(void);

/*
 * Blocks until the thread is chosen again, and returns why it was. If the wait is cancellable and
 * the thread has been cancelled, it returns WAKES_SPURIOUSLY. The caller then acts on that. After a
 * signal's handler it returns that too, or WAKES_BY_SIGNAL if a system call would not be restarted.
 */
enum wake_reason scheduler_block(struct wait_condition *wait);

/* The errno value, or 0, with which such a wait makes a call return. */
static inline int error_of_wake(enum wake_reason reason)
{
    return reason == WAKES_BY_TIMEOUT ? ETIMEDOUT : reason == WAKES_BY_SIGNAL ? EINTR : 0;
}

/* Blocks, with no deadline, until the predicate is true. If it is true already, takes no step. */
void scheduler_block_until(bool (*is_met)(const volatile void *object),
                           const volatile void *object);

/* Wakes up to `limit` waiters, and returns how many. `bits` matters only in a futex queue. */
uint32_t scheduler_wake(enum queue queue, const volatile void *address, uint32_t limit,
                        uint32_t bits);

/* Begins a run, and takes control of the calling thread as the main thread. */
void scheduler_start(void);

/* Adds a thread that the caller is about to create. Ends the run if there are too many. */
struct explored_thread *scheduler_add_thread(void);

/*
 * The new thread calls this first, and returns from it once it is chosen. It stays under control
 * until its key destructors have run.
 */
void scheduler_enter(struct explored_thread *self);

/*
 * A point before a call that changes what a signal would do, if the program has a handler. Any
 * thread may call it.
 */
void scheduler_point_for_signals(void);

#endif
