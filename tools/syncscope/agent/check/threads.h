/*
 * What each thread holds and waits for. Call these inside the guard.
 *
 * Records are used again and never unmapped, so any thread may walk the list of them at any time.
 * A thread that vanishes with a lock keeps its record, for whoever comes to want that lock.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_THREADS_H
#define SYNCSCOPE_AGENT_CHECK_THREADS_H

#include <sync/microlock.h>

#include "agent/check/hold.h"

enum life {
    LIFE_NONE, /* the record is spare */
    LIFE_ALIVE,
    LIFE_ENDED,
    LIFE_LOST, /* it was another thread of the parent, and this is a child of fork */
};

enum {
    MAX_NESTED_WAITS = 4, /* a signal handler or a park hook can wait inside a wait */
    HABIT_BITS = 7,
};

struct open_wait {
    uint64_t number; /* counts the record's waits from 1 */
    const void *token;
    const struct stack *stack; /* or NULL */
    const volatile void *address;
    const volatile void *mutex;
    uintptr_t joined;
    struct lock_mode mode; /* `may_fail` if it has a deadline */
    bool yields, shared, destroys;
    struct known_object *counted_in; /* or NULL */
    uint64_t serial;                 /* of that */
    uint64_t count;                  /* that object's, as the wait began */
    struct timespec deadline;        /* of a timed wait on a pthread condvar */
    clockid_t clock;
    unsigned barrier_size; /* or 0 */
};

/* A place where the thread takes locks, and what it did there last. */
struct habit {
    struct site_key site_key;
    struct hold hold;
    bool is_usable;       /* that hold is on a mutex with a stamp */
    uint64_t held_weight; /* before that hold, whose edges the graph then got */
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

struct checked_thread {
    /*
     * Only the thread writes its holds, and takes no lock for that. Another reads them with
     * thread_hold(), and gets them right if the thread stays in one wait, or holds the lock asked
     * about.
     */
    struct hold *_Atomic holds;
    _Atomic size_t hold_count;
    size_t hold_room;
    uint64_t held_weight; /* the sum of theirs */

    /* The thread's own. */
    void *signal_stack;
    bool has_misused; /* so libsync's abort is no news */

    sync_microlock_t lock; /* for these, which only the thread changes */
    _Atomic uint8_t life;
    struct thread_identity who;
    uintptr_t handle;
    bool is_cancelled;             /* its canceller writes this one */
    _Atomic unsigned failed_tries; /* by others, on the locks that it has left behind */
    uint64_t finding_key;          /* once it has ended */
    uint64_t waits_begun;
    unsigned wait_count;
    struct open_wait waits[MAX_NESTED_WAITS];

    struct wait_history history;

    struct checked_thread *next, *next_spare;
    struct habit habits[1 << HABIT_BITS]; /* its own. Last, since most are never touched */
};

/* NULL if it has not registered. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct checked_thread *this_thread;

/* `on_exit` runs on each thread as it ends, and returns whether the record must be kept. */
bool threads_start(bool (*on_exit)(struct checked_thread *thread));

/* NULL before threads_start(), if there is no memory, or if the thread has already ended. */
struct checked_thread *thread_register(void);

/* Reads the calling thread's name again. */
void thread_refresh_name(struct checked_thread *thread);

/* `hint` is any number that tends to differ between sites. */
static inline struct habit *thread_habit(struct checked_thread *thread, const uintptr_t *slot,
                                         uintptr_t hint)
{
    return &thread->habits[sync_impl_hash((const char *)slot + hint, HABIT_BITS)];
}

/* The calling thread's habit for the site that it is at, whose `hold.site` is set. */
struct habit *thread_find_habit(struct checked_thread *thread, const uintptr_t *slot,
                                uintptr_t hint);

struct checked_thread *threads_first(void);

static inline enum life thread_life(const struct checked_thread *thread)
{
    return atomic_load_explicit(&thread->life, memory_order_relaxed);
}

void thread_set_life(struct checked_thread *thread, enum life life);

/* Of any thread, with its name as it is now. */
struct thread_identity thread_who(struct checked_thread *thread);

/* Whether the process, or one that it is a fork of, has ever had a second thread. */
bool threads_have_been_many(void);

/* If it has not, or has only just now, the command is told when it has. */
void threads_tell_of_second(void);

/* Another thread is about to cancel it, which ends a wait on a condvar as a signal does. */
void thread_note_cancel(uintptr_t handle);

/* Whether the main thread has ended, which /proc still counts. */
bool threads_leader_has_ended(void);

/* Whether this is a child of fork that has lost threads, and has started none. */
bool threads_were_all_lost(void);

void threads_after_fork(void);

#endif
