/*
 * What a blocked thread is waiting for, and whether it can run again.
 *
 * A wait can end in two ways besides its deadline. Either a predicate on the object becomes true,
 * as for a mutex, or another thread wakes it from a queue, as for a condvar. A queue is not stored:
 * it is the set of blocked threads that name the same queue and address, in order of arrival.
 *
 * A wait is *long* if its timeout is a second or more. Such a timeout is usually a test's guard
 * against a hang, so it is not chosen to expire while any thread can run. With --early-timeouts no
 * wait is long.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_WAIT_CONDITION_H
#define SYNCSCOPE_AGENT_EXPLORE_WAIT_CONDITION_H

#include "agent/explore/thread_table.h"
#include "agent/explore/virtual_time.h"

enum queue {
    QUEUE_NONE,
    QUEUE_CONDVAR,
    QUEUE_FUTEX,
    QUEUE_SHARED_FUTEX, /* to the kernel, a call without FUTEX_PRIVATE_FLAG names another futex */
    QUEUE_BARRIER,
    QUEUE_WRITERS, /* of an rwlock. They are only counted, never woken */
};

/* It lives on the blocked thread's stack. */
struct wait_condition {
    const volatile void *address;
    bool (*is_met)(const volatile void *address); /* NULL if only a wake ends the wait */
    int64_t deadline;
    enum queue queue;
    uint32_t bits;                   /* the bitset of a futex wait */
    bool cancellable;                /* the call is a cancellation point */
    bool interruptible;              /* a signal handler would make it fail with EINTR */
    bool never_restarts;             /* it does so even if the handler has SA_RESTART */
    const volatile void *depends_on; /* the state that `is_met` reads, if not that at the address */
    bool (*is_open_to_others)(const volatile void *address); /* to another process, or NULL */

    /* wait_condition_begin() initializes these. */
    struct explored_thread *thread;
    bool woken;
    bool is_cut_short; /* a signal came while the thread still had to wait */
    bool is_long;
    uint32_t since; /* the step at which the thread blocked */
};

/* Marks the thread as blocked on the condition. */
void wait_condition_begin(struct explored_thread *thread, struct wait_condition *wait);

/* Whether the thread has what it was waiting for. */
static inline bool wait_condition_holds(const struct wait_condition *wait)
{
    return wait->woken || (wait->is_met && wait->is_met(wait->address));
}

/* Whether it has a signal or a cancellation to act on. A barrier's waiter must stay in its queue.
 */
static inline bool thread_is_interrupted(const struct explored_thread *thread)
{
    const struct wait_condition *wait = thread->wait;

    return (thread->cancel_pending && (!wait || wait->cancellable)) ||
           (thread->pending_signals && (!wait || wait->queue != QUEUE_BARRIER));
}

static inline bool thread_can_run(const struct explored_thread *thread)
{
    const struct wait_condition *wait = thread->wait;

    return !wait || virtual_now >= wait->deadline || thread_is_interrupted(thread) ||
           wait_condition_holds(wait);
}

/* Whether POSIX and Linux allow the thread to continue for that reason at this moment. */
bool thread_can_wake(const struct explored_thread *thread, enum wake_reason reason);

/* The earliest deadline of a long wait that has not ended, or NO_DEADLINE. */
int64_t first_long_deadline(void);

/*
 * Lists the waiters in a queue that have not been woken, oldest first, and returns their number.
 * In a futex queue only those that share one of `bits` count. The next call overwrites the list.
 */
uint32_t queue_list(enum queue queue, const volatile void *address, uint32_t bits,
                    struct wait_condition *const **list);

uint32_t queue_length(enum queue queue, const volatile void *address);

/* Moves up to `limit` waiters to the queue of another address. Returns how many it moved. */
uint32_t queue_move(enum queue queue, const volatile void *from, const volatile void *to,
                    uint32_t limit);

#endif
