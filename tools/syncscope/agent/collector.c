/* Starts and stops the collector thread, and serializes the calls of consumer_report(). */
#include "agent/collector.h"

#include <signal.h>

#include <sync/atomic_wait.h>

#include "agent/consumer.h"
#include "agent/real.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

static struct collector {
    pid_t process;

    sync_microlock_t start_lock; /* held to start or stop the thread */
    _Atomic bool running;
    _Atomic uint8_t must_stop;
    pthread_t thread;
    pid_t thread_id; /* written by the collector, and read after joining it */

    sync_microlock_t report_lock; /* held for consumer_report() */
} collector;

/*
 * The wait has a timeout, because a forking thread may hold `report_lock` while it waits for a lock
 * of libc's that our caller holds.
 */
static void report(enum report_reason reason)
{
    if (!lock_with_timeout(&collector.report_lock))
        return;
    arena_ignore_limit(true);
    consumer_report(reason);
    arena_ignore_limit(false);
    sync_microlock_unlock(&collector.report_lock);
}

static void *collect(void *unused)
{
    guard_is_held = true;
    collector.thread_id = gettid();
    pthread_setname_np(pthread_self(), AGENT_THREAD_NAME);
    /*
     * Use a private descriptor table, so that our files never take a number that the program
     * expects to get.
     */
    (void)close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
    /* The period starts short, so that an early crash leaves something too. */
    for (int64_t period = consumer_period / 16;
         !sync_atomic_wait_until_u8(&collector.must_stop, false, sync_deadline_after(period));
         period = period < consumer_period ? 2 * period : consumer_period) {
        report(REPORT_PERIODIC);
    }
    return unused;
}

static bool is_running(void)
{
    return atomic_load_explicit(&collector.running, memory_order_relaxed);
}

/* The thread starts with all signals blocked, so that it never receives the program's. */
static bool create_thread(void)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);

    const bool created = REAL(pthread_create)(&collector.thread, NULL, collect, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return created;
}

void collector_start(void)
{
    struct guard guard;

    if (!consumer_period || is_running() || collector.process != getpid() || !guard_enter(&guard))
        return;
    if (sync_microlock_trylock(&collector.start_lock)) {
        if (!is_running() && registry_thread_count()) {
            atomic_store_explicit(&collector.must_stop, false, memory_order_relaxed);
            atomic_store_explicit(&collector.running, create_thread(), memory_order_relaxed);
            if (!is_running())
                report(REPORT_NO_COLLECTOR);
        }
        sync_microlock_unlock(&collector.start_lock);
    }
    guard_leave(&guard);
}

/*
 * Joins the collector. Otherwise it could be the last thread to exit, and would run the program's
 * exit handlers without the program's descriptors.
 */
static void stop(void)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    sync_microlock_lock(&collector.start_lock);
    if (is_running()) {
        atomic_store_explicit(&collector.must_stop, true, memory_order_relaxed);
        sync_atomic_notify_one(&collector.must_stop);
        (void)REAL(pthread_join)(collector.thread, NULL);
        atomic_store_explicit(&collector.running, false, memory_order_relaxed);
    }
    sync_microlock_unlock(&collector.start_lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void collector_stop_if_single_threaded(void)
{
    struct guard guard;

    if (!is_running() || !registry_is_single_threaded() || !guard_enter(&guard))
        return;
    stop();
    report(REPORT_COLLECTOR_STOPPED);
    /* A join returns a little before the kernel has taken the thread out of the process. */
    const int64_t give_up = monotonic_now() + LOCK_TIMEOUT;
    while (tgkill(collector.process, collector.thread_id, 0) == 0 && monotonic_now() < give_up)
        sched_yield();
    guard_leave(&guard);
}

void collector_init(void)
{
    collector = (struct collector){.process = getpid()};
    registry_on_exit(EXIT_LAST_THREAD, stop);
}

void collector_flush(void)
{
    struct guard guard;

    if (collector.process != getpid())
        return;

    /*
     * Report even from a signal handler that has interrupted the agent. That cannot hang, because a
     * report waits for no lock without a timeout.
     */
    const bool entered = guard_enter(&guard);
    report(REPORT_EXIT);
    if (entered)
        guard_leave(&guard);
}

bool collector_block_reports(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return lock_with_timeout(&collector.report_lock);
}

void collector_unblock_reports(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_unlock(&collector.report_lock);
}
