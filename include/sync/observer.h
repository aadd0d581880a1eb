/*
 * Observers of contention, for profilers and deadlock checkers, and names for their reports.
 *
 *     static void on_event(void *context, const sync_observer_event_t *event)
 *     {
 *         if (event->type == SYNC_OBSERVED_WAIT_ENDED)
 *             charge(event->name, sync_deadline_after(0).nanoseconds - event->began);
 *     }
 *
 *     static const sync_observer_t observer = {on_event, NULL};
 *     sync_observer_add(&observer);
 *     sync_name_set(&cache.lock, "cache");
 *
 * Contract
 *   - Uncontended calls report nothing, and an observer does not make them slower.
 *   - on_event runs on the thread that waits or releases, on many at once, with none of libsync's
 *     own locks held. errno is restored after it, and it cannot be cancelled.
 *   - It must return, and must not fork or wait for the event's own object. It may use libsync
 *     otherwise: those calls are not reported, and run no park hooks. sync/safepoint.h adds a
 *     rule for threads that are attached.
 *   - WAIT_BEGAN and WAIT_ENDED of one wait get the same `event` pointer. No other wait in progress
 *     has that pointer, so it can be used to match them.
 *   - Ignore a type or a kind that you do not know. Later releases may add more, and more fields.
 */
#ifndef SYNC_OBSERVER_H
#define SYNC_OBSERVER_H

#include <sync/parkinglot.h>

SYNC_IMPL_BEGIN

typedef enum sync_observer_event_type {
    /* A call cannot finish at once. It is reported once, however often it spins and sleeps. */
    SYNC_OBSERVED_WAIT_BEGAN,
    /* For exactly the observers that saw it begin, unless they have been removed. */
    SYNC_OBSERVED_WAIT_ENDED,
    /*
     * An unlock, signal, notify or the like releases waiters whose wait was reported. A lock is
     * still held, unless it was held for reading. One that races with the start of the wait may go
     * unreported, and so does every release of a semaphore, since that may be in a signal handler.
     */
    SYNC_OBSERVED_RELEASED
} sync_observer_event_type_t;

typedef struct sync_observer_event {
    sync_observer_event_type_t type;
    bool timed_out; /* for SYNC_OBSERVED_WAIT_ENDED */
    /*
     * The object and its SYNC_PARK_KIND_. A sync_atomic_wait_any() counts as on its first word.
     * An rwlock's release has its holder's kind, not its waiter's, so match those by address.
     */
    sync_park_key_t key;
    const char *name; /* or NULL. Like the event, it lasts for the call */
    int64_t began;    /* the wait or the release, on the deadlines' clock */
    sync_deadline_t deadline;
    /*
     * An observer that samples sets *enough to ask for fewer events, since reporting all of them
     * makes a hot lock many times slower. It starts false, and takes effect only if every observer
     * sets it. The effect depends on the event:
     *   RELEASED    The object's releases go back to their inline path until another wait on it
     *               begins. One that wakes a sleeper is still reported, and asks again.
     *   WAIT_ENDED  This thread's next wait on the object may come with no name, and with no report
     *               of the releases before it first sleeps.
     */
    bool *enough;
} sync_observer_event_t;

typedef struct sync_observer {
    void (*on_event)(void *context, const sync_observer_event_t *event);
    void *context;
} sync_observer_t;

/* The struct is not copied. Returns false if this one is added already, or if 8 are. */
SYNC_API bool sync_observer_add(const sync_observer_t *observer);

/*
 * Waits for the observer's calls in progress to return. It is not called again afterwards. Because
 * this waits, do not call it from an observer, or while holding a lock that an observer takes.
 * Returns false if it was not added, or was preloaded.
 */
SYNC_API bool sync_observer_remove(const sync_observer_t *observer);

/*
 * For a tool in LD_PRELOAD to define; libsync does not. The first copy of libsync in the process,
 * even a static one, calls it once, and adds the result unless that is NULL. It does so when it is
 * loaded, or earlier if another module's constructor takes a checked lock or switches frames first.
 * The single-file copy does so only if it is compiled as position-independent code.
 *
 * With such a tool, the first few releases after a wait are reported too: the next wait may begin
 * too late for the release that ends it to be reported.
 */
#ifdef __ELF__
__attribute__((visibility("default"))) const sync_observer_t *sync_preloaded_observer(void);
#endif

#define SYNC_NAME_SIZE 56 /* with the final NUL */

/*
 * Names the object at an address, for events and misuse messages. The text is copied. NULL removes
 * the name: do that before the memory is reused. Returns false, and changes nothing, if the text is
 * too long or there is no room. The table is hashed: it seldom refuses before 2,000 names, and
 * holds at most 8,192.
 */
SYNC_API bool sync_name_set(const volatile void *object, const char *text);

/* Returns false, with an empty text, if the object has no name. */
SYNC_API bool sync_name_get(const volatile void *object, char text[SYNC_NAME_SIZE]);

SYNC_IMPL_END

#endif
