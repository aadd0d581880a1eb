/*
 * Finds the holders that are to blame for a wait. Call these inside the guard.
 *
 * A wait *joins* its object's contention record when it begins, and *leaves* it when it ends. While
 * a record has waiters the wrappers report the object's releases, and each release is blamed for
 * the waiting so far, as analysis/blame.h describes. A lock that nobody waits for costs nothing.
 *
 * Each access to a record is a cache miss, which would make a very hot lock several times slower.
 * Two kinds of sampling bound the rate of accesses, and both flag the lock as LOCK_SAMPLED:
 *   - In a run of short holds, each thread reports only an occasional release. That release is
 *     blamed for all that has accumulated.
 *   - If waits are very frequent the record has a *stride*: only one wait in so many joins it, and
 *     its blame is weighted to match. The others *skip* the record (see skip.h), but are still
 *     timed and counted.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_CONTENTION_H
#define SYNCSCOPE_AGENT_PROFILE_CONTENTION_H

#include "agent/profile/locks.h"
#include "analysis/blame.h"

struct contention_record;

/* What a wait remembers between joining a record and leaving it. */
struct wait_entry {
    struct contention_record *record; /* NULL if it has none; no holder is then blamed */
    struct known_lock *lock;
    int64_t began;
    uint32_t release_count; /* the record's, when the wait joined */
    bool is_retry;          /* it continues a wait that has been counted already */
};

/* Blame to add to a holder's stack. There is nothing to add if `holder` is NULL. */
struct attribution {
    const struct stack *holder;
    struct known_lock *lock;
    struct metrics metrics;
    uint32_t skipped; /* how many waits skipped the record, for each one in `metrics` */
};

/*
 * Set the entry's `lock`, `began` and `is_retry` first. If `lock` is a pool, it may be replaced by
 * the lock under which the object's other waiters are recorded.
 */
void contention_join(struct wait_entry *entry, const struct wait *wait);

struct leave_result {
    int64_t ended;
    struct attribution attribution;
    uint32_t stride; /* 0 if every wait should join */
    /* For a pthread condvar. */
    uint64_t relock_time; /* the part of the wait that was spent on relocking the mutex */
    bool others_woken;    /* other waiters now want the mutex, which this thread holds */
};

/* `will_skip` if the thread's next waits will skip the record, provided that it has a stride. */
struct leave_result contention_leave(const struct wait_entry *entry, enum wait_outcome outcome,
                                     bool will_skip);

struct release_result {
    struct attribution attribution;
    int64_t time;
    int64_t contended_since; /* when the blame began to add up */
    /*
     * The hold began no later than this. That may be after the blame began, since a lock lies free
     * while its woken waiter is on the way, and any other thread may pass through it meanwhile.
     */
    int64_t held_since;
    bool samples_releases; /* the value for event_releases() to return */
    /* For a pthread condvar. */
    const volatile void *wanted_mutex; /* the caller holds it and woken waiters want it, or NULL */
    uint32_t woken_before, woken;      /* how many waiters were woken before this call, and now */
};

/* `record` comes from record_find(). The result is all zero if it has been reassigned since. */
struct release_result contention_release(struct contention_record *record,
                                         const struct release *release, const struct stack *holder);

/* What the profile calls the object, which the caller is releasing. NULL if it has no name there.
 */
struct known_lock *contention_lock_of(struct contention_record *record,
                                      const struct object *object);

/* A hold of at least this many nanoseconds is remembered for the waits that skip the record. */
enum {
    LONG_HOLD = 200000
};

/* For a wait that skipped the record: blames the long holds that it overlaps. Returns how many. */
size_t contention_blame_long_holds(const struct object *object, const struct wait_entry *entry,
                                   int64_t ended, struct attribution blame[LONG_HOLDS_KEPT]);

/*
 * The caller held `mutex` from `from` to `until`, while the condvar's woken waiters wanted it.
 * Moves that waiting from the condvar to the mutex, and returns it.
 */
struct metrics contention_delay_woken(struct contention_record *condvar, const volatile void *mutex,
                                      int64_t from, int64_t until);

#endif
