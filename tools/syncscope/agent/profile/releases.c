#include "agent/profile/releases.h"

#include "agent/profile/hold_timer.h"
#include "agent/profile/recognize.h"
#include "agent/profile/record_table.h"
#include "agent/profile/recording.h"
#include "agent/profile/release_filter.h"
#include "agent/profile/relock.h"
#include "agent/profile/retry.h"
#include "agent/profile/thread_clock.h"
#include "agent/profile/threads.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"

enum {
    /* Where releases are sampled, a thread reports at most one in this many ticks: about 50 us. */
    SAMPLE_INTERVAL_TICKS = 1 << 17,
    /* A shorter hold, in nanoseconds, is ignored if nobody has waited for its lock. */
    SHORTEST_UNCONTENDED_HOLD = 20000,
};

static AGENT_THREAD_LOCAL uint64_t last_sample_ticks;

/* A cheap clock, with two to four ticks a nanosecond. It takes 12 ns to read, against 32. */
static uint64_t ticks(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#else
    return 3 * (uint64_t)monotonic_now();
#endif
}

/* What is known of the hold that a release ends. */
struct ending_hold {
    struct timed_hold timed; /* its lock is NULL if it was not timed */
    struct logged_event logged;
};

static void note_blame(struct ending_hold *hold, const struct attribution *blame, int64_t since)
{
    struct trace_event *event = &hold->logged.event;

    if (blame->lock)
        hold->logged.lock = blame->lock;
    if (blame->metrics.total && (!event->blame || since < event->contended_since))
        event->contended_since = since;
    event->blame += blame->metrics.total;
}

/* Returns whether the object's releases are now sampled. */
static bool blame_release_of(struct profiled_thread *thread, struct contention_record *record,
                             const struct release *release, struct ending_hold *hold)
{
    hold->logged.stack = capture_holder(release);

    const struct release_result result = contention_release(record, release, hold->logged.stack);
    struct known_lock *lock = result.attribution.lock;
    thread_add_blame(thread, &result.attribution);
    note_blame(hold, &result.attribution, result.contended_since);
    hold->logged.event.begin.now = result.held_since;
    if (!hold->logged.event.end.now)
        hold->logged.event.end.now = result.time;
    if (result.wanted_mutex)
        relock_note_signal(record, &result);
    if (lock && result.samples_releases)
        lock_set_flag(lock, LOCK_SAMPLED);
    if (lock && release->object.kind == KIND_FUTEX)
        retry_note_futex_wake(release->object.address, lock);
    return result.samples_releases;
}

static void blame_relock(struct profiled_thread *thread, const struct release *release,
                         struct ending_hold *hold)
{
    int64_t since;
    const struct attribution blame = relock_note_unlock(release, &since);

    thread_add_blame(thread, &blame);
    note_blame(hold, &blame, since);
}

/* Fills in when the hold began and ended. Returns false if it is not worth recording. */
static bool measure_hold(struct ending_hold *hold)
{
    struct trace_event *event = &hold->logged.event;

    if (!event->end.now && !event->blame)
        return false;
    if (!event->end.now)
        event->end.now = monotonic_now();
    if (!event->blame || event->contended_since > event->end.now)
        event->contended_since = event->end.now;
    if (hold->timed.lock) {
        event->begin = hold->timed.since;
        event->flags = (uint8_t)(TRACE_TIMED | (hold->timed.is_sample ? 0 : TRACE_ALL_TIMED) |
                                 (hold->timed.reads ? TRACE_READS : 0));
    } else if (!event->begin.now) {
        event->begin.now = event->contended_since;
    }

    const int64_t duration = event->end.now - event->begin.now;
    if (!hold->logged.lock)
        return duration >= SHORTEST_UNCONTENDED_HOLD;
    return hold->timed.lock || duration > 0 || event->blame;
}

static void record_hold(struct profiled_thread *thread, const struct release *release,
                        struct ending_hold *hold)
{
    struct logged_event *logged = &hold->logged;
    struct trace_event *event = &logged->event;

    if (!measure_hold(hold) || (!logged->stack && !(logged->stack = capture_holder(release))))
        return;

    const enum kind kind = logged->lock ? lock_identity(logged->lock)->kind : release->object.kind;
    /* A lock's holds are either all measured from their start, or all from their first waiter. */
    const bool counts = logged->lock && event->end.now > event->begin.now &&
                        event->end.now >= profiler_counts_from &&
                        (kind_has_timed_holds(kind) ? hold->timed.lock != NULL
                                                    : kind == KIND_FUTEX || !kind_is_idle(kind));
    const bool is_long = event->end.now - event->begin.now >= LONG_EVENT;
    const bool is_traced =
        is_long || (!lock_is_hot(logged->lock) && (!hold->timed.is_sample || event->blame));
    event->kind = (uint8_t)kind;
    if (is_traced)
        event->end = (is_long || !hold_timer_samples() ? thread_clock_read
                                                       : thread_clock_peek)(event->end.now);
    sync_microlock_lock(&thread->lock);
    if (counts)
        (void)tree_add_hold(&thread->tree, logged->stack, logged->lock,
                            (uint64_t)(event->end.now - event->begin.now),
                            hold->timed.lock ? hold->timed.weight : 1);
    if (is_traced)
        thread_log_locked(thread, *logged);
    sync_microlock_unlock(&thread->lock);
}

static bool is_due_for_blame(const struct contention_record *record, const struct release *release)
{
    if (!record)
        return false;
    if (record_samples_releases(record))
        return ticks() - last_sample_ticks >= SAMPLE_INTERVAL_TICKS;
    /* A release may be reported only because its hold is being timed. */
    return !hold_may_be_timed(release->object.address) || release_watch(release->object.address);
}

bool releases_note(const struct release *release)
{
    const volatile void *address = release->object.address;
    struct contention_record *record = record_find(&release->object);
    const bool is_wanted = is_wanted_mutex(address);
    const bool is_due = is_due_for_blame(record, release);
    bool is_sampled = record && record_samples_releases(record);
    struct guard guard;

    if ((!is_wanted && !is_due && !hold_may_be_timed(address)) || !profiler_enter(&guard))
        return is_sampled;

    struct ending_hold hold = {
        .logged.event = {.object = (uintptr_t)address, .type = TRACE_RELEASE}};
    hold.logged.event.end.now = hold_timer_stop(address, &hold.timed);

    /* A thread that is alone holds up nobody, and has no collector to send its trace. */
    struct profiled_thread *thread =
        record || is_wanted || registry_thread_count() > 1 ? thread_register() : NULL;
    if (thread && is_wanted)
        blame_relock(thread, release, &hold);
    if (thread && is_due) {
        is_sampled = blame_release_of(thread, record, release, &hold);
        if (is_sampled)
            last_sample_ticks = ticks();
    } else if (record && hold.timed.lock && !hold.logged.lock) {
        hold.logged.lock = contention_lock_of(record, &release->object);
    }
    if (thread)
        record_hold(thread, release, &hold);
    guard_leave(&guard);
    return is_sampled;
}
