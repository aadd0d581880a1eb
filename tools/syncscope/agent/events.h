/*
 * The stream of events that the wrappers make of pthread, C11, semaphore, futex and libsync calls.
 *
 * The wrappers do not know who consumes the stream. Each agent is linked with one consumer, which
 * defines the functions below. The events on the fast path of a lock are in inline_events.h.
 *
 * Every handler enters the guard itself (see guard.h), preserves errno, and is async-signal-safe.
 */
#ifndef SYNCSCOPE_AGENT_EVENTS_H
#define SYNCSCOPE_AGENT_EVENTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include <sync/impl/slot.h>

#include "agent/guard.h"
#include "model/kinds.h"

/* A lock, or anything else that a thread can wait for. */
struct object {
    const volatile void *address; /* only a key: it may have been freed. NULL for a join */
    enum kind kind;
    uint8_t bit;      /* for a bit lock, which bit of the word it is */
    bool shared;      /* it may be shared with another process */
    const char *name; /* the name that the program gave a libsync object, or NULL */
};

/* How a lock is acquired. It is aligned so that it can be copied and compared as one word. */
struct lock_mode {
    _Alignas(4) uint8_t kind; /* an enum kind */
    uint8_t bit;              /* as in struct object */
    bool reads;               /* it is the read side of an rwlock */
    bool may_fail;            /* the call is a trylock, or has a deadline */
};

struct wait {
    struct object object;
    int64_t began;              /* nanoseconds on the monotonic clock, or 0 for now */
    uint32_t expected;          /* for a futex, the value that keeps the waiter asleep */
    uint32_t vector_size;       /* if not 0, the object's address is that of futex_waitv's array */
    const volatile void *mutex; /* for a pthread condvar, the mutex that the wait unlocks */
    uintptr_t thread;           /* for a join, the pthread_t of the target */
    const struct timespec *deadline; /* for a timed wait on a pthread condvar */
    clockid_t clock;                 /* the clock of `deadline` */
    bool timed;
    bool destroys; /* the call destroys a condvar or a barrier, and waits for its waiters */
    bool reads;    /* the call wants the read side of an rwlock */
};

enum wait_outcome {
    WAIT_DONE,
    WAIT_GAVE_UP,     /* it timed out, or its thread was cancelled */
    WAIT_INTERRUPTED, /* by a signal. If the program retries, the two count as one wait */
    WAIT_VOID,        /* the call turned out not to wait, for example because it failed */
};

/*
 * The calling thread is about to block. `token` identifies the wait: it is an address in a stack
 * frame that lasts as long as the wait does. event_wait_ends() may never follow, because a longjmp
 * or a cancellation can take the thread past it.
 */
void event_wait_begins(const void *token, const struct wait *wait);

/* Returns true if releases of the object need not be reported during this thread's next wait. */
bool event_wait_ends(const void *token, enum wait_outcome outcome);

/* An unlock, a signal, a post or a wake: anything that can end another thread's wait. */
struct release {
    struct object object;
    uintptr_t taken_at;           /* from event_lock_site(), for stack_capture() */
    bool wakes_all;               /* it is a condvar broadcast */
    bool may_have_unseen_waiters; /* for whom there has been no event_wait_begins() */
    /* For a pthread condvar: tests whether the caller holds the mutex that the waiters need. */
    bool (*holds)(const volatile void *mutex);
};

/*
 * Called just before the release, unless event_release_filter() has declined it. Returns true if
 * releases of the object that wake no thread need not be reported until a wait on it begins or
 * ends.
 */
bool event_releases(const struct release *release);

/*
 * The first is called before a thread is created, and the second on that thread, before its start
 * routine, with the same token. They are omitted for threads that libc starts for itself.
 */
void event_creates_thread(const void *token);
void event_thread_starts(const void *token);

/*
 * The events between these two are those of a *fiber*, which is a task of sync/parker.h, and not of
 * its thread. It may have moved to another thread since its last event. If the first returns false,
 * there is no room to follow the fiber, and neither its events nor the second call may be made.
 */
bool event_fiber_enters(const void *fiber);
void event_fiber_leaves(const void *fiber);

/*
 * The end of an object's life. Only wrap/lifetime.c and wrap/memory.c emit these three events, so a
 * consumer whose agent is built without those files need not define them.
 */

enum discarding {
    DISCARD_DESTROYS,
    DISCARD_FREES,
    DISCARD_UNMAPS,   /* the memory may not be readable */
    DISCARD_REPLACES, /* by an init call or realloc, which is no error even if a lock is held */
};

/*
 * Every object that starts in that range of memory is about to be discarded. With DISCARD_REPLACES
 * it may have happened already.
 */
void event_discards(const volatile void *start, size_t size, enum discarding how);

/* Called before a mutex is destroyed, in place of event_discards(). */
void event_destroys_mutex(const volatile void *mutex);

/* Called before a condvar or a barrier is destroyed. Returns whether it may have waiters. */
bool event_destroys_waited_for(const struct object *object);

/* The consumer ignores all events until this is called. */
void events_start(void);

/* Called inside the guard: the first before a fork, and the second after it in the parent. */
void events_pause(void);
void events_resume(void);

/* Called in the child of a fork, to drop what was recorded about the parent. */
void events_restart(void);

#endif
