/*
 * The checker's record of each thread: what it holds and what it waits for. Call these inside the
 * guard. thread_lifecycle.h gives a thread its record, and takes it back.
 *
 * Records are reused and never unmapped, so any thread may walk the list of them at any time. A
 * thread that exits with a lock held keeps its record, to explain the hang of whoever wants the
 * lock.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_THREADS_H
#define SYNCSCOPE_AGENT_CHECK_THREADS_H

#include <sync/microlock.h>

#include "agent/check/hold.h"
#include "agent/fiber_map.h"
#include "agent/wait_stack.h"

enum record_state {
    RECORD_FREE,
    RECORD_ALIVE,
    RECORD_EXITED,
    RECORD_LOST, /* it was another thread of the parent, and this is a child of fork */
};

/* A wait that has begun and not ended. */
struct open_wait {
    uint64_t id;               /* numbers the record's waits from 1 */
    const struct stack *stack; /* or NULL */
    const volatile void *address;
    const volatile void *mutex; /* of a pthread condvar */
    uintptr_t joined;           /* of a join: the target's pthread_t */
    struct lock_mode mode;      /* `may_fail` means that it has a deadline */
    bool yields_to_writer, shared, destroys;

    /* These let waiters.c tell whether the wait has been woken. */
    struct known_object *counted_in; /* whose waiter count includes it, or NULL */
    uint64_t serial;                 /* of that object */
    uint64_t event_count;            /* of that object, as the wait began */
    struct timespec deadline;        /* of a timed wait on a pthread condvar */
    clockid_t clock;
    unsigned barrier_size; /* or 0 */
};

/*
 * What the watchdog remembers of a thread's wait from one snapshot to the next, under its own lock.
 */
struct wait_history {
    uint64_t wait_id;
    int64_t first_seen;
    int64_t retaking_since; /* when a woken condvar waiter was first seen blocked on its mutex */
    bool is_deadlocked;     /* it is in a reported deadlock, or waits for a thread that is */
    bool timer_may_end;     /* it would be deadlocked, but for a pending timer */
    bool needs_no_stall_note;
    /* From the lock's memory, as of the latest snapshot. */
    bool spinlock_is_held, mutex_has_sleepers;
};

enum {
    CALL_SITE_BITS = 7
};

/* An entry of the thread's call-site cache (call_sites.h), with the last hold acquired there. */
struct call_site {
    struct site_key site_key;
    struct hold hold;
    bool is_usable;      /* the hold is on a mutex with an embedded serial, so it can be repeated */
    uint64_t holds_hash; /* of the earlier holds, whose lock-order edges to it are in the graph */
};

struct checked_thread {
    /*
     * Only the thread itself writes its holds, and takes no lock for that. Another thread reads
     * them with thread_hold(). The result is exact if the owner stays in one wait meanwhile, and is
     * right about any one lock that the owner holds throughout.
     */
    struct hold *_Atomic holds;
    _Atomic size_t hold_count;
    size_t hold_room;
    uint64_t holds_hash;          /* the sum of hold_hash() over the holds */
    struct call_site *call_sites; /* private to the thread. A fiber borrows its thread's */

    /* Private to the thread. */
    void *signal_stack;
    bool has_misused; /* a misuse of libsync has been reported, so its abort needs no crash note */

    /* Guards the fields down to `waits`. Only the thread itself changes them, except as noted. */
    sync_microlock_t lock;
    _Atomic uint8_t state; /* an enum record_state */
    struct thread_identity who;
    uintptr_t handle;              /* its pthread_t */
    bool is_cancelled;             /* set by the thread that cancels it */
    _Atomic unsigned failed_tries; /* counted by others, on the locks that it left held at exit */
    uint64_t finding_key;          /* of the note about those locks */
    uint64_t waits_begun;
    struct wait_stack wait_stack;
    struct open_wait waits[MAX_NESTED_WAITS]; /* by level in that stack */

    struct wait_history history;
    struct checked_thread *next, *next_free;
    bool is_fiber; /* a record that is reused keeps this */
    struct fiber_entry as_fiber;

    /* A fiber's record has none of these. Most of their pages are never touched. */
    struct call_site own_call_sites[];
};

/* The calling thread's record, or NULL if it has none. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct checked_thread *this_thread;

/* Only for layout.c. Use threads_first(). */
extern AGENT_HIDDEN struct checked_thread *_Atomic newest_record;

/* The newest record. The others follow through `next`, including those that are free. */
struct checked_thread *threads_first(void);

/* A free record, with an empty call-site cache. NULL if there is no memory. */
struct checked_thread *record_allocate(bool is_fiber);

/* The record must have no holds. */
void record_free(struct checked_thread *thread);

/* In a child of fork: empties the free list. Each record that is not in use must be freed again. */
void records_after_fork(void);

static inline enum record_state record_state(const struct checked_thread *thread)
{
    return atomic_load_explicit(&thread->state, memory_order_relaxed);
}

/* It also drops the record's open waits. */
void record_set_state(struct checked_thread *thread, enum record_state state);

/* The innermost open wait, or NULL. Any thread but the owner must hold the record's lock. */
static inline const struct open_wait *thread_innermost_wait(const struct checked_thread *thread)
{
    return thread->wait_stack.depth ? &thread->waits[wait_stack_top(&thread->wait_stack)] : NULL;
}

/* Records the calling thread's handle and current name, and `id` as its id. */
void thread_set_identity(struct checked_thread *thread, pid_t id);

/* Reads the calling thread's name again. */
void thread_refresh_name(struct checked_thread *thread);

/* The id and the current name of any thread. */
struct thread_identity thread_identity_of(struct checked_thread *thread);

/* The thread is about to be cancelled, which ends a wait on a condvar just as a signal does. */
void thread_note_cancel(uintptr_t handle);

#endif
