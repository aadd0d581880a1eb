/* What a join, a leave and a release do to a contention record. Times are in nanoseconds. */
#include "agent/profile/contention.h"

#include "agent/profile/record_table.h"
#include "agent/profile/release_filter.h"
#include "agent/timed_lock.h"

enum {
    /*
     * A release is missed if it comes before its waiter has joined the record, as the release of a
     * short hold often does. So this many more releases are watched after the last wait has ended.
     */
    LINGERING_RELEASES = 8,
    /* A release is reported before it happens, so it can end a wait that began this much later. */
    RELEASE_SLACK = 2000,
    /* Even when releases are sampled, this many are reported after each join. */
    RELEASES_BEFORE_SAMPLING = 2,
    /* Where a release can go unseen, what a record knew this long ago is no longer trusted. */
    STALE_AFTER = 1000000,
    /* A woken thread that has a processor runs well within this. */
    LONGEST_WAKE = 1000000,
};

/*
 * Takes the blame for a sampled wait whose holder was missed. If that had no weight of its own, the
 * waits that it stands for would be shared out among the holders that were seen.
 */
static const struct stack unseen_holder;

static enum kind kind_of(const struct known_lock *lock)
{
    return lock_identity(lock)->kind;
}

static struct attribution attribute(const struct contention_record *record,
                                    const struct stack *holder, struct metrics blame, int64_t now)
{
    /* A long hold gets no weight here, because the skipping waits blame it themselves. */
    const bool is_sample = record->sampler.stride && !record->joined_unwatched &&
                           now - record->last_release < LONG_HOLD;

    return (struct attribution){holder, record->known_lock, blame,
                                is_sample ? record->sampler.stride - 1U : 0};
}

/* Whether the pending blame, which earlier waits left behind, cannot be the next holder's. */
static bool has_stale_blame(const struct contention_record *record, enum kind kind, int64_t now)
{
    /* libsync soon stops reporting releases when nobody waits, so that holder may be long gone. */
    if (kind_is_libsyncs(kind) && now - record->account.updated > STALE_AFTER)
        return true;
    /* The address has been reused for another kind of object. */
    return record->known_lock && kind_of(record->known_lock) != kind;
}

/* The analysis cannot follow a lock that record_acquire() returns. */
void contention_join(struct wait_entry *entry, const struct wait *wait)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const bool is_pooled = lock_identity(entry->lock)->pool;
    struct contention_record *record = entry->record = record_acquire(&wait->object);
    const enum kind kind = wait->object.kind;

    if (!record)
        return;
    if (record->account.waiters == 0) {
        if (has_stale_blame(record, kind, entry->began))
            blame_discard_all(&record->account);
        if (record->known_lock != entry->lock || kind_is_libsyncs(kind))
            record->held_since = 0;
        if (!record->account.pending_time)
            record->waited_since = entry->began;
        record->known_lock = entry->lock;
    }
    if (!record->held_since)
        record->held_since = entry->began;
    /* These are in the cache line that every release reads, so avoid writing them. */
    if (record->shared != wait->object.shared || record->mutex != wait->mutex) {
        record->shared = wait->object.shared;
        record->mutex = wait->mutex;
    }
    blame_add_waiter(&record->account, entry->began, entry->is_retry);
    record->joined_unwatched = record->account.waiters == 1 && record->watch != WATCH_ALL;
    record->releases_since_join = 0;
    record_set_watch(record, WATCH_ALL);
    if (!kind_is_idle(kind))
        sampler_note_join(&record->sampler, kind, entry->began);
    if (record->sampler.stride)
        record->last_sampled_join = entry->began;
    entry->release_count = record->release_count;
    if (is_pooled && kind_of(record->known_lock) == kind)
        entry->lock = record->known_lock;
    record_unlock(record);
}

/* Whether the last reported release can be the one that ended this wait. */
static bool saw_holder(const struct contention_record *record, const struct wait_entry *entry,
                       int64_t now)
{
    /* Another process may have held the object since then. */
    if (record->shared && now - record->last_release > STALE_AFTER)
        return false;
    return record->last_holder && record->last_release + RELEASE_SLACK >= entry->began;
}

/* Whether the thread that is to blame has yet to release, and will be seen when it does. */
static bool blames_next_release(const struct contention_record *record, enum wait_outcome outcome)
{
    const enum kind kind = kind_of(record->known_lock);

    if (record->shared || outcome == WAIT_VOID)
        return false;
    if (kind == KIND_BARRIER || outcome == WAIT_INTERRUPTED)
        return true;
    return outcome == WAIT_GAVE_UP && !kind_is_idle(kind);
}

/* For a lock that a waiter has just got. A futex lock and the GIL wake at its unlock in any case.
 */
static bool is_next_release_seen(const struct contention_record *record, enum kind kind)
{
    return record->watch == WATCH_ALL &&
           (record->account.waiters || kind == KIND_FUTEX || kind == KIND_PYTHON_GIL);
}

/* Attributes the hand-off to the last holder. If the wait failed, discards its blame instead. */
static struct attribution settle_wait(struct contention_record *record,
                                      const struct wait_entry *entry, enum wait_outcome outcome,
                                      int64_t now)
{
    const bool saw_no_release = entry->release_count == record->release_count;
    const bool is_pending = saw_no_release && !entry->is_retry && blame_take_wait(&record->account);

    if (outcome != WAIT_DONE) {
        blame_discard_time(
            &record->account,
            (uint64_t)(now - (saw_no_release ? entry->began : record->last_release)));
        return (struct attribution){0};
    }

    const struct metrics blame = {is_pending, blame_take_time(&record->account)};
    const enum kind kind = kind_of(entry->lock);
    struct attribution attribution = {0};

    record->waited_since = now;
    record->held_since = is_next_release_seen(record, kind) ? now : 0;
    if (saw_holder(record, entry, now))
        attribution = attribute(record, record->last_holder, blame, now);
    else if (record->sampler.stride)
        attribution = attribute(record, &unseen_holder, blame, now);
    /* Reporting the release about doubles a libsync hand-off. Skipping waits do not pay that. */
    if (kind_is_libsyncs(kind))
        attribution.skipped /= 2;
    return attribution;
}

struct leave_result contention_leave(const struct wait_entry *entry, enum wait_outcome outcome,
                                     bool will_skip)
{
    struct contention_record *record = entry->record;

    if (!record || !record_lock(record))
        return (struct leave_result){.ended = monotonic_now()};

    /* The clock is read after the cache miss, which the program sees as part of the wait. */
    struct leave_result result = {.ended = monotonic_now(), .stride = record->sampler.stride};
    blame_remove_waiter(&record->account, result.ended);
    record->releases_to_linger = LINGERING_RELEASES;
    /* A condvar's waiter joins before a signal can reach it, so no signal is missed. */
    if (record->account.waiters == 0 && kind_of(entry->lock) == KIND_CONDVAR)
        record_set_watch(record, 0);
    else if (record->account.waiters == 0)
        record_set_watch(record, result.stride && will_skip ? WATCH_SAMPLES : WATCH_ALL);
    if (record->relock.woken) {
        result.relock_time =
            relock_finish(&record->relock, record->account.waiters, outcome == WAIT_DONE);
        result.others_woken = record->relock.woken > 0;
    }
    if (!blames_next_release(record, outcome))
        result.attribution = settle_wait(record, entry, outcome, result.ended);
    record_unlock(record);
    return result;
}

/* Accounts for a release at `now`, and returns which releases are to be reported after it. */
static uint32_t next_watch(struct contention_record *record, enum kind kind, int64_t now)
{
    const bool too_fast = sampler_note_release(&record->sampler, now - record->last_release);

    if (record->releases_since_join < RELEASES_BEFORE_SAMPLING)
        record->releases_since_join++;
    if (record->account.waiters) {
        const bool may_sample =
            record->releases_since_join == RELEASES_BEFORE_SAMPLING && !kind_is_idle(kind);

        return too_fast && may_sample ? WATCH_SAMPLES : WATCH_ALL;
    }
    sampler_expire_stride(&record->sampler, now);
    if (record->watch == WATCH_ALL && record->releases_to_linger && --record->releases_to_linger)
        return WATCH_ALL;
    return record_may_have_skippers(record, now) ? WATCH_SAMPLES : 0;
}

static void wake_condvar(struct contention_record *record, const struct release *release,
                         struct release_result *result)
{
    result->woken_before = record->relock.woken;
    relock_wake(&record->relock, record->account.waiters, release->wakes_all);
    result->woken = record->relock.woken;
    /* It is safe to read the mutex only while a waiter is still inside its call. */
    result->wanted_mutex = result->woken && release->holds(record->mutex) ? record->mutex : NULL;
}

/*
 * With some kinds, neither a thread that retakes the lock nor a woken waiter that then sleeps again
 * is seen. If that waiter has still not got the lock long after, that is taken to have happened.
 */
static int64_t start_of_hold(const struct contention_record *record, int64_t now)
{
    const enum kind kind = record->known_lock ? kind_of(record->known_lock) : KIND_MUTEX;
    const bool was_retaken =
        (kind_is_libsyncs(kind) || kind == KIND_PYTHON_LOCK) && record->account.waiters &&
        record->last_releaser == __builtin_thread_pointer() &&
        record->waited_since == record->last_release && now - record->last_release >= LONGEST_WAKE;

    return was_retaken                                      ? record->last_release
           : record->held_since && record->held_since < now ? record->held_since
                                                            : now;
}

struct release_result contention_release(struct contention_record *record,
                                         const struct release *release, const struct stack *holder)
{
    if (!record_lock_for(record, &release->object))
        return (struct release_result){0};

    const int64_t now = monotonic_now();
    const struct metrics blame = blame_release(&record->account, now);
    const int64_t since = blame.total && record->waited_since < now ? record->waited_since : now;
    struct release_result result = {
        .time = now, .contended_since = since, .held_since = start_of_hold(record, now)};

    if (record->known_lock)
        result.attribution = attribute(record, holder, blame, now);
    record->waited_since = now;
    record->held_since = 0;
    record->release_count++;
    if (record_may_have_skippers(record, record->last_release) &&
        now - record->last_release >= LONG_HOLD)
        long_holds_add(&record->long_holds, (struct long_hold){holder, record->last_release, now});
    record_set_watch(
        record,
        next_watch(record, record->known_lock ? kind_of(record->known_lock) : release->object.kind,
                   now));
    result.samples_releases = record->watch == WATCH_SAMPLES;
    record->last_holder = holder;
    record->last_release = now;
    record->last_releaser = __builtin_thread_pointer();
    if (release->holds && record->mutex)
        wake_condvar(record, release, &result);
    record_unlock(record);
    return result;
}

struct known_lock *contention_lock_of(struct contention_record *record, const struct object *object)
{
    if (!record_lock_for(record, object))
        return NULL;

    struct known_lock *lock = record->known_lock;
    record_unlock(record);
    return lock && kind_of(lock) == object->kind ? lock : NULL;
}

size_t contention_blame_long_holds(const struct object *object, const struct wait_entry *entry,
                                   int64_t ended, struct attribution blame[LONG_HOLDS_KEPT])
{
    struct contention_record *record = record_find(object);
    size_t count = 0;

    if (!record || !record_lock_for(record, object))
        return 0;
    for (size_t i = 0; i < LONG_HOLDS_KEPT; i++) {
        const struct long_hold *hold = &record->long_holds.holds[i];
        const struct metrics overlap = long_hold_blame(hold, entry->began, ended);

        if (overlap.total)
            blame[count++] = (struct attribution){hold->holder, entry->lock, overlap, 0};
    }
    record_unlock(record);
    return count;
}

struct metrics contention_delay_woken(struct contention_record *condvar, const volatile void *mutex,
                                      int64_t from, int64_t until)
{
    struct metrics blame = {0};

    if (!record_lock(condvar))
        return blame;
    if (condvar->mutex == mutex) {
        blame = relock_delay(&condvar->relock, (uint64_t)(until - from));
        blame_advance(&condvar->account, until);
        blame_discard_time(&condvar->account, blame.total);
    }
    record_unlock(condvar);
    return blame;
}
