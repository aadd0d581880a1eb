/* The profiler's entry points for the events of agent/events.h. */
#include "agent/events.h"

#include "agent/fiber_map.h"
#include "agent/profile/hold_timer.h"
#include "agent/profile/record_table.h"
#include "agent/profile/recording.h"
#include "agent/profile/releases.h"
#include "agent/profile/relock.h"
#include "agent/profile/retry.h"
#include "agent/profile/skip.h"
#include "agent/profile/thread_clock.h"
#include "agent/profile/threads.h"
#include "agent/profile/waits.h"
#include "agent/registry.h"

_Atomic bool profiler_is_recording;
int64_t profiler_counts_from;
struct waiter_count *profiler_waiters;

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

bool event_releases(const struct release *release)
{
    struct release of_alias = {0};

    if (alias_find(release->object.address, &of_alias.object))
        (void)releases_note(&of_alias);
    return releases_note(release);
}

static void log_moment(enum trace_type type, const void *token)
{
    struct guard guard;

    if (!profiler_enter(&guard))
        return;

    struct profiled_thread *thread = thread_register();
    if (thread)
        thread_log_moment(thread, type, (uintptr_t)token);
    guard_leave(&guard);
}

void event_creates_thread(const void *token)
{
    log_moment(TRACE_RELEASE, token);
}

void event_thread_starts(const void *token)
{
    log_moment(TRACE_THREAD_STARTS, token);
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
    aliases_after_fork();
    event_logs_after_fork();
    hold_timer_after_fork();
    thread_clock_after_fork();
}
