/* The profiler's entry points for the events of agent/events.h, and its handling of releases. */
#include "agent/events.h"

#include "agent/fiber_map.h"
#include "agent/profile/record_table.h"
#include "agent/profile/recording.h"
#include "agent/profile/release_filter.h"
#include "agent/profile/relock.h"
#include "agent/profile/retry.h"
#include "agent/profile/skip.h"
#include "agent/profile/threads.h"
#include "agent/profile/waits.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"

/* Where releases are sampled, a thread reports at most one in this many ticks: about 50 us. */
enum {
    SAMPLE_INTERVAL_TICKS = 1 << 17
};

_Atomic bool profiler_is_recording;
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

void event_wait_begins(const void *token, const struct wait *wait)
{
    struct guard guard;

    if (!profiler_enter(&guard)) {
        /*
         * The guard is held if this is a signal handler that could not be deferred. It is held for
         * good if such a handler has left the agent by longjmp.
         */
        if (guard_is_held)
            threads_count_dropped(1);
        return;
    }
    if (!waits_begin(token, wait))
        threads_count_dropped(1);
    guard_leave(&guard);
}

bool event_wait_ends(const void *token, enum wait_outcome outcome)
{
    struct profiled_thread *thread = thread_current();
    struct guard guard;

    if (!thread || !profiler_enter(&guard))
        return false;

    const bool will_skip = waits_end(thread, token, outcome);
    guard_leave(&guard);
    return will_skip;
}

/* Returns whether the object's releases are now sampled. */
static bool blame_release_of(struct profiled_thread *thread, struct contention_record *record,
                             const struct release *release)
{
    const struct release_result result =
        contention_release(record, release, stack_capture(release->taken_at));
    struct known_lock *lock = result.attribution.lock;

    thread_add_blame(thread, &result.attribution);
    if (result.wanted_mutex)
        relock_note_signal(record, &result);
    if (lock && result.samples_releases)
        lock_set_flag(lock, LOCK_SAMPLED);
    if (lock && release->object.kind == KIND_FUTEX)
        retry_note_futex_wake(release->object.address, lock);
    return result.samples_releases;
}

bool event_releases(const struct release *release)
{
    struct contention_record *record = record_find(&release->object);
    const bool is_wanted = is_wanted_mutex(release->object.address);
    bool is_sampled = record && record_samples_releases(record);
    struct guard guard;

    if (!is_wanted &&
        (!record || (is_sampled && ticks() - last_sample_ticks < SAMPLE_INTERVAL_TICKS)))
        return is_sampled;
    if (!profiler_enter(&guard))
        return is_sampled;

    struct profiled_thread *thread = thread_register();
    if (thread && is_wanted) {
        const struct attribution blame = relock_note_unlock(release);

        thread_add_blame(thread, &blame);
    }
    if (thread && record) {
        is_sampled = blame_release_of(thread, record, release);
        if (is_sampled)
            last_sample_ticks = ticks();
    }
    guard_leave(&guard);
    return is_sampled;
}

/* A thread is not registered until it has something to record. */
void event_thread_starts(void)
{
}

void events_start(void)
{
    threads_start();
    registry_on_exit(EXIT_END_WAITS, waits_end_all);
    /* Pairs with the acquire in profiler_enter(). */
    atomic_store_explicit(&profiler_is_recording, true, memory_order_release);
}

/* No lock is needed across a fork, because the child discards all that the locks protect. */
void events_pause(void)
{
}

void events_resume(void)
{
}

void events_restart(void)
{
    threads_after_fork();
    fiber_map_after_fork();
    records_after_fork();
    relock_after_fork();
    retry_after_fork();
    skips_after_fork();
}
