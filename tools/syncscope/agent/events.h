/*
 * The one stream of events that the wrappers make of pthread, C11, semaphore, futex and libsync
 * calls. Each function enters the guard itself, keeps errno, and is async-signal-safe.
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

struct object {
    const volatile void *address; /* only a key. NULL for a join */
    enum kind kind;
    uint8_t bit;      /* of a bit lock */
    bool shared;      /* another process may hold it */
    const char *name; /* or NULL */
};

struct wait {
    struct object object;
    int64_t began;                   /* on the monotonic clock; 0 for now */
    uint32_t expected;               /* of a futex: the value that keeps the waiter asleep */
    const volatile void *mutex;      /* of a pthread condvar */
    uintptr_t thread;                /* of a join: its pthread_t */
    const struct timespec *deadline; /* of a pthread condvar that is `timed`, on this clock */
    clockid_t clock;
    bool timed;
    bool destroys; /* a condvar or a barrier, and so waits for its waiters */
    bool reads;    /* of an rwlock */
};

enum wait_outcome {
    WAIT_DONE,
    WAIT_GAVE_UP,     /* it timed out, or its thread was cancelled */
    WAIT_INTERRUPTED, /* by a signal; the same wait may follow, and is then counted with it */
    WAIT_VOID,        /* the call turned out to be no wait */
};

/*
 * `token` is an address in the stack frame that lasts as long as the wait. The end need not come:
 * a longjmp or a cancellation may take the thread past it.
 */
void event_wait_begins(const void *token, const struct wait *wait);

/* Returns true if the releases during the thread's next wait on the object will not be needed. */
bool event_wait_ends(const void *token, enum wait_outcome outcome);

struct release {
    struct object object;
    uintptr_t taken_at; /* for stack_capture() */
    bool wakes_all;     /* of a condvar */
    /* Of a pthread condvar: whether the caller holds the mutex that its waiters will want. */
    bool (*holds)(const volatile void *mutex);
};

/*
 * Call just before an unlock, a signal or a wake. Returns true if the object is released so often
 * that those which wake no sleeper need not be reported until a wait on it begins or ends.
 */
bool event_releases(const struct release *release);

/*
 * The checker also hears of every lock that is taken, given up or done away with. The wrappers are
 * compiled again for it, so that the profiler does not pay for those calls.
 */
#ifndef FOLLOWS_HOLDS
#define FOLLOWS_HOLDS false
#endif

/* Under the explorer libsync gets no observer, so that its usual paths are the ones explored. */
#ifndef EXPLORES
#define EXPLORES false
#endif

struct lock_mode {
    _Alignas(4) uint8_t kind;
    uint8_t bit; /* as in struct object */
    bool reads;
    bool may_fail; /* the call was a trylock, or had a deadline */
};

/*
 * Just after the lock is taken. `caller` is the wrapper's return address, and only a hint. Returns
 * 0, so that a wrapper can end in a jump to it.
 */
int event_takes(const volatile void *lock, struct lock_mode mode, uintptr_t caller);

/* In place of event_takes(), or after an unlock: the call has failed. */
void event_fails(const volatile void *lock, struct lock_mode mode);

/* Just before it is unlocked. */
void event_gives_up(const volatile void *lock, struct lock_mode mode);

enum discarding {
    DISCARD_DESTROYS,
    DISCARD_FREES,
    DISCARD_UNMAPS,   /* the bytes may not be readable */
    DISCARD_REPLACES, /* by an init or realloc, which is no fault even if a lock there is held */
};

/* Of the objects that begin in those bytes. DISCARD_REPLACES may come after the fact. */
void event_discards(const volatile void *start, size_t size, enum discarding how);

/* In place of event_discards(), before the call. */
void event_destroys_mutex(const volatile void *mutex);

/* Before a condvar or a barrier is destroyed. Returns whether it may have waiters. */
bool event_destroys_waited_for(const struct object *object);

/* libsync has caught a relock, or else the use of a lock that is not held, and will abort. */
void event_misuses(const volatile void *lock, struct lock_mode mode, bool relocks);

/* A libsync object's name. */
void event_names(const struct object *object);

enum {
    WATCH_BITS = 12,
    WATCH_ALL = 1,           /* each release of some object with that hash is wanted */
    WATCH_SAMPLES = 1 << 16, /* only some of those that wake a sleeper are */
};

/* For each hash, a sum of those. */
extern AGENT_HIDDEN _Atomic uint32_t event_watches[1 << WATCH_BITS];

/* The mutex that this thread holds, and that waiters of a condvar have been woken to take. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL const volatile void *event_wanted_mutex;

static inline bool event_is_wanted(const volatile void *address)
{
    return address == event_wanted_mutex && address;
}

static inline uint32_t event_watch(const volatile void *address)
{
    if (FOLLOWS_HOLDS)
        return WATCH_ALL;
    return atomic_load_explicit(&event_watches[sync_impl_hash(address, WATCH_BITS)],
                                memory_order_relaxed) |
           (address == event_wanted_mutex ? WATCH_ALL : 0);
}

/* On a new thread. It is optional, unless the thread's first wait may be in a key destructor. */
void event_thread_starts(void);

/* Until this is called, all events are ignored. */
void events_start(void);

/* Inside the guard: before a fork, and after it in the parent. */
void events_pause(void);
void events_resume(void);

/* In a child of fork: drops what was recorded of the parent. */
void events_restart(void);

#endif
