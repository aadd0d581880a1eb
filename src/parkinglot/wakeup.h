/*
 * A wakeup: the word on which a thread or a task parks until it is signalled. It lives on the
 * sleeper's stack, and the sleeper may return as soon as it sees the signal.
 *
 *   sleeper                             waker
 *   sync_wakeup_prepare()               handle = sync_wakeup_signal()
 *   check sync_wakeup_state()           unlock the bucket, if it has one
 *   sync_wakeup_park(), and repeat      sync_wakeup_deliver(handle)
 *
 * A futex wake of a word that has gone is harmless, but a task that has ended cannot be unparked.
 * So a task sets PARKED for just as long as it parks. Whoever clears that bit, other than the task,
 * owes it exactly one unpark, and the task stays parked until that comes.
 */
#ifndef SYNC_PARKINGLOT_WAKEUP_H
#define SYNC_PARKINGLOT_WAKEUP_H

#include <sync/impl/atomic.h>
#include <sync/parker.h>

#include "platform/platform.h"

/* A task of a scheduler's, or all zero for a plain thread. */
struct sync_task {
    void *handle;
    const sync_parker_t *parker;
};

/* It is on the task's stack for as long as the task parks. */
struct sync_parked_task {
    sync_parking_t parking;
    const sync_parker_t *parker;
    const void *frame; /* only for syncscope, which cannot know where a scheduler saves registers */
};

/* As sync_platform_wake(). */
typedef bool sync_thread_waker_t(const uint32_t *word);

enum sync_wakeup_state {
    SYNC_WAKEUP_WAITING = 0,  /* set by the sleeper, or by sync_wakeup_interrupt() */
    SYNC_WAKEUP_SLEEPING = 1, /* set by the sleeper: a signal must now unpark it */
    /* The rest are signals, which a waker sets. None has the bit of SLEEPING. */
    SYNC_WAKEUP_WOKEN = 2,   /* it has been dequeued */
    SYNC_WAKEUP_RETRY = 4,   /* it is still queued, and should try for its object again */
    SYNC_WAKEUP_OFFERED = 8, /* its object is being kept for it, for a limited time */

    SYNC_WAKEUP_PARKED = 16, /* added to SLEEPING by a task. Only other threads can see it */
};

static inline bool sync_is_signal(enum sync_wakeup_state state)
{
    return state & (SYNC_WAKEUP_WOKEN | SYNC_WAKEUP_RETRY | SYNC_WAKEUP_OFFERED);
}

struct sync_wakeup {
    uint32_t state; /* atomic: an enum sync_wakeup_state */
    sync_thread_waker_t *wake_thread;
    struct sync_parked_task *parked; /* valid while PARKED is set, and until the unpark */
};

/* These are for the sleeper. */

SYNC_IMPL_INLINE void sync_wakeup_init(struct sync_wakeup *wakeup)
{
    wakeup->wake_thread = sync_platform_wake;
    SYNC_IMPL_STORE(&wakeup->state, SYNC_WAKEUP_WAITING, RELAXED);
}

/* Once this returns a signal, the caller sees all that the waker did before it signalled. */
enum sync_wakeup_state sync_wakeup_state(struct sync_wakeup *wakeup);

/* Changes WAITING to SLEEPING. The caller then sees all that preceded an earlier interrupt. */
void sync_wakeup_prepare(struct sync_wakeup *wakeup);

/* Blocks the thread while the state is SLEEPING, until the deadline. It may return early. */
static inline void sync_wakeup_park(struct sync_wakeup *wakeup, int64_t deadline)
{
    sync_platform_sleep(&wakeup->state, SYNC_WAKEUP_SLEEPING, deadline, true);
}

/* The same for the calling task. */
void sync_wakeup_park_task(struct sync_wakeup *wakeup, struct sync_task task, int64_t deadline);

/*
 * Sleeps until a signal that is known to be coming, because a waker has dequeued the caller. That
 * waker is running, so even a task blocks its thread.
 */
void sync_wakeup_await(struct sync_wakeup *wakeup);

/* The rest are for other threads. */

/*
 * What is needed to unpark a sleeper that may have returned. `word` is NULL if it had not parked.
 */
struct sync_unpark_handle {
    const uint32_t *word;
    sync_thread_waker_t *wake_thread;
    struct sync_parked_task *parked; /* NULL unless it is a task, which must then be delivered to */
};

void sync_task_unpark(struct sync_parked_task *parked);

/* After this call the wakeup may be gone, and the caller must use only the handle. */
struct sync_unpark_handle sync_wakeup_signal(struct sync_wakeup *wakeup,
                                             enum sync_wakeup_state signal);

/*
 * Returns false if the sleeper is absent: it had prepared to sleep, but was not parked. It may then
 * be stopped in a signal handler, so the caller should not count on it to run. It still gets the
 * signal when it does.
 */
static inline bool sync_wakeup_deliver(struct sync_unpark_handle handle)
{
    if (!handle.word)
        return true;
    if (SYNC_IMPL_LIKELY(!handle.parked))
        return handle.wake_thread(handle.word);
    sync_task_unpark(handle.parked);
    return true;
}

/* Both steps, for a waker that has no bucket locked. */
static inline void sync_wakeup_send(struct sync_wakeup *wakeup)
{
    (void)sync_wakeup_deliver(sync_wakeup_signal(wakeup, SYNC_WAKEUP_WOKEN));
}

/*
 * Ends the present park with no signal, so that the sleeper goes round its loop again. The caller
 * must keep the wakeup alive, by holding the bucket in which its sleeper is queued. Returns as
 * sync_wakeup_deliver() does.
 */
bool sync_wakeup_interrupt(struct sync_wakeup *wakeup);

#endif
