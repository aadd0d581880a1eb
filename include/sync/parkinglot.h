/*
 * Queues of sleeping threads, keyed by address: the building block for primitives of your own, of
 * any size. examples/event.c builds one.
 *
 * The table is fixed and starts as zeros. Nothing here allocates, changes errno, is a cancellation
 * point or is async-signal-safe. An address only identifies a queue. It is never dereferenced, so
 * it need not point to live memory.
 *
 * Each key belongs to a bucket with a lock. Every callback but before_sleep runs with that lock
 * held, so callbacks for one key never overlap, and a thread is queued in the same step in which
 * its validate returns true. Under the lock a callback must be brief, must return, and must not
 * call libsync. Asynchronous signals are blocked meanwhile. Any callback may be NULL.
 */
#ifndef SYNC_PARKINGLOT_H
#define SYNC_PARKINGLOT_H

#include <pthread.h>

#include <sync/deadline.h>

SYNC_IMPL_BEGIN

/* One address can have several queues, such as readers and writers, told apart by kind. */
enum {
    /* Kinds from 0 to this are yours. */
    SYNC_PARK_KIND_USER_MAX = 0xffff,
    /*
     * The queue that sync_atomic_notify_one() and _all() wake. Park here to wait for a condition of
     * your own with wakers that cost almost nothing while no thread sleeps. In return, an unpark is
     * only a hint to look again, and validate may run again during the sleep, where failing counts
     * as an unpark.
     */
    SYNC_PARK_KIND_ATOMIC = 0x10000,
    /*
     * The rest appear in sync_parkinglot_list() and in observers' events, and later releases may
     * add more. Passing one to another call here aborts.
     */
    SYNC_PARK_KIND_MICROLOCK = 0x10001,
    SYNC_PARK_KIND_CONDVAR = 0x10002,
    SYNC_PARK_KIND_ONCE = 0x10003,
    SYNC_PARK_KIND_SEMAPHORE = 0x10004,
    SYNC_PARK_KIND_LATCH = 0x10005,
    SYNC_PARK_KIND_MUTEX = 0x10006,
    SYNC_PARK_KIND_BARRIER = 0x10007,
    SYNC_PARK_KIND_RWLOCK_READ = 0x10008,
    SYNC_PARK_KIND_RWLOCK_WRITE = 0x10009, /* for the write or the upgradable mode */
    SYNC_PARK_KIND_RWLOCK_DRAIN = 0x1000a, /* for the readers to leave */
    SYNC_PARK_KIND_BITLOCK = 0x10040       /* plus the bit's number */
};

typedef struct {
    const volatile void *address;
    uint32_t kind;
} sync_park_key_t;

SYNC_INLINE sync_park_key_t sync_park_key(const volatile void *address, uint32_t kind)
{
    const sync_park_key_t key = {address, kind};

    return key;
}

typedef struct sync_park_options {
    /* Returns whether to sleep. Check the condition here, and set a waiter bit if you keep one. */
    bool (*validate)(void *context);
    /* Runs once the thread is queued, with no lock held. It may unlock and unpark, but not wait. */
    void (*before_sleep)(void *context);
    /* The thread has left the queue of `key`, which a requeue may have changed. */
    void (*timed_out)(void *context, sync_park_key_t key, bool more_waiters);
    void *context;
    /* Shown to filters and to sync_parkinglot_list(). */
    uintptr_t token;
} sync_park_options_t;

typedef enum sync_park_result {
    SYNC_PARK_UNPARKED,
    SYNC_PARK_INVALID, /* validate returned false, and before_sleep did not run */
    SYNC_PARK_TIMED_OUT
} sync_park_result_t;

/*
 * Sleeps at the back of the key's queue. There are no spurious returns, and a thread that an
 * unpark has counted returns SYNC_PARK_UNPARKED even if its deadline has passed. It then sees all
 * that its waker did before, and has the waker's token in *token. Both pointers may be NULL.
 * Park hooks (sync/hooks.h) run around the whole call, while the thread is in no queue.
 */
SYNC_API sync_park_result_t sync_parkinglot_park(sync_park_key_t key,
                                                 const sync_park_options_t *options,
                                                 sync_deadline_t deadline, uintptr_t *token);

typedef struct sync_unpark_result {
    size_t unparked;
    size_t requeued;
    bool more_waiters; /* whether threads are still queued on the key */
} sync_unpark_result_t;

/*
 * Runs once the threads are chosen, even if none was, and before any wakes. Update your state
 * here. Returns the token that the unparked threads get; without a callback they get 0.
 */
typedef uintptr_t sync_unpark_callback_t(void *context, sync_unpark_result_t result);

/* Wakes the oldest thread. */
SYNC_API sync_unpark_result_t sync_parkinglot_unpark_one(sync_park_key_t key,
                                                         sync_unpark_callback_t *callback,
                                                         void *context);

SYNC_API sync_unpark_result_t sync_parkinglot_unpark_all(sync_park_key_t key,
                                                         sync_unpark_callback_t *callback,
                                                         void *context);

typedef enum sync_unpark_choice {
    SYNC_UNPARK_WAKE,
    SYNC_UNPARK_SKIP,
    SYNC_UNPARK_STOP /* skips this thread and all behind it */
} sync_unpark_choice_t;

typedef sync_unpark_choice_t sync_unpark_filter_t(void *context, uintptr_t park_token);

/* Asks the filter about each thread, oldest first. */
SYNC_API sync_unpark_result_t sync_parkinglot_unpark_filter(sync_park_key_t key,
                                                            sync_unpark_filter_t *filter,
                                                            sync_unpark_callback_t *callback,
                                                            void *context);

typedef struct sync_requeue_options {
    /* Runs first, with both buckets locked. If it returns false, nothing else happens. */
    bool (*validate)(void *context);
    sync_unpark_callback_t *callback;
    void *context;
    size_t unpark;  /* at most this many of the oldest threads wake, */
    size_t requeue; /* and at most this many of the next move; SIZE_MAX for all */
} sync_requeue_options_t;

/*
 * Moves threads, still asleep and in order, to the back of another key's queue. The keys must
 * differ, and `options` must be given. If either key is of SYNC_PARK_KIND_ATOMIC, a thread may
 * be woken instead, and counted as unparked: when it waits on several words, or when a membarrier
 * call was refused or over its limit.
 */
SYNC_API sync_unpark_result_t sync_parkinglot_requeue(sync_park_key_t from, sync_park_key_t to,
                                                      const sync_requeue_options_t *options);

typedef struct sync_parked_thread {
#ifdef _WIN32
    uint32_t thread; /* its GetCurrentThreadId() */
#else
    pthread_t thread;
#endif
    sync_park_key_t key;
    uintptr_t token;
    sync_deadline_t deadline;
} sync_parked_thread_t;

/*
 * Lists who is queued on what. That includes libsync's own waiters, and has
 * an entry for each word of a sync_atomic_wait_any(). Fills in at most `capacity` entries, and
 * returns how many there are in all. Each queue is listed at one instant, oldest first; different
 * queues at different instants.
 */
SYNC_API size_t sync_parkinglot_list(sync_parked_thread_t *threads, size_t capacity);

SYNC_IMPL_END

#endif
