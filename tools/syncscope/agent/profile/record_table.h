/*
 * The hash table of *contention records*. An object gets a record when a thread first waits for it.
 * contention.c decides what goes into a record; this module finds, assigns and locks them.
 *
 * Records are never freed, so a lookup takes no lock. An idle record may be reassigned to another
 * object of the same chain at any time, so use record_lock_for() on the result of a lookup. Call
 * everything but record_find() and record_samples_releases() inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RECORD_TABLE_H
#define SYNCSCOPE_AGENT_PROFILE_RECORD_TABLE_H

#include <sync/microlock.h>

#include "agent/profile/locks.h"
#include "agent/profile/sampler.h"
#include "analysis/blame.h"

/* `lock` protects every field that is not atomic, but for `next` and `chain`, which are fixed. */
struct contention_record {
    sync_microlock_t lock;
    uint8_t releases_to_linger;  /* how many more to watch for, now that nobody waits */
    uint8_t releases_since_join; /* it stops counting at RELEASES_BEFORE_SAMPLING */
    bool joined_unwatched;       /* the only waiter came while releases could go unreported */
    uint32_t release_count;
    struct blame_account account;
    const struct stack *last_holder;
    int64_t last_release;
    const void *last_releaser; /* a thread pointer */
    int64_t waited_since;      /* when the pending blame began to add up */
    int64_t held_since; /* the next release that is seen ends a hold at least this old; or 0 */
    struct known_lock *known_lock; /* what the object is called in the profile */

    struct sampler sampler;
    int64_t last_sampled_join; /* when a wait last joined while there was a stride, or 0 */
    struct long_holds long_holds;

    /* Every reported release reads these, and they seldom change, so they get a cache line. */
    _Alignas(64) struct contention_record *next;
    _Atomic uint64_t key;
    _Atomic bool samples_releases; /* `watch` is WATCH_SAMPLES */
    _Atomic bool stuck;            /* a wait for `lock` timed out, so the record is abandoned */
    bool shared;                   /* another process may hold the object */
    uint16_t chain;
    uint32_t watch; /* this record's term of the sum in release_watches */

    /* For a pthread condvar. */
    const volatile void *mutex;
    struct relock_account relock;
};

/* Returns NULL if the object has no record. */
struct contention_record *record_find(const struct object *object);

/* Finds the object's record or gives it one, and locks it. Returns NULL if that is impossible. */
struct contention_record *record_acquire(const struct object *object);

/* Fails if the record is stuck. */
bool record_lock(struct contention_record *record) SYNC_TRY_ACQUIRES(true, record->lock);

/* Also fails if the record has been reassigned since it was found. */
bool record_lock_for(struct contention_record *record, const struct object *object)
    SYNC_TRY_ACQUIRES(true, record->lock);

static inline void record_unlock(struct contention_record *record) SYNC_RELEASES(record->lock)
{
    sync_microlock_unlock(&record->lock);
}

/* Chooses which releases the wrappers report: 0 for none, WATCH_ALL or WATCH_SAMPLES. */
void record_set_watch(struct contention_record *record, uint32_t watch);

static inline bool record_samples_releases(const struct contention_record *record)
{
    return atomic_load_explicit(&record->samples_releases, memory_order_relaxed);
}

#define LONGEST_SKIPPED_WAIT INT64_C(10000000000)

/* Whether waits that skipped the record may still be going on at `time`, behind a long hold. */
static inline bool record_may_have_skippers(const struct contention_record *record, int64_t time)
{
    return record->last_sampled_join && time - record->last_sampled_join <= LONGEST_SKIPPED_WAIT;
}

/* Empties the table in a child of fork. */
void records_after_fork(void);

#endif
