/* Decides when to analyse the threads, and which of the deadlocks that are found to report. */
#include "agent/check/watchdog.h"

#include "agent/channel.h"
#include "agent/check/blocked_process.h"
#include "agent/check/capture.h"
#include "agent/check/confirm.h"
#include "agent/check/emit.h"
#include "agent/check/hang_findings.h"
#include "agent/check/holds.h"
#include "agent/check/long_waits.h"
#include "agent/check/timers.h"
#include "agent/glibc.h"
#include "agent/signals.h"
#include "agent/timed_lock.h"

static struct watchdog {
    sync_microlock_t lock; /* for the other fields, and for each thread's wait history */
    int64_t stall_time;
    bool has_timer, had_timer; /* whose handler may run, as of this snapshot and the one before */
    uint64_t timer_signals;    /* SIGALRM, and all that a timer has been seen set to send */
    struct blocked_process blocked;
    struct wait_listing listing;
} watchdog;

void watchdog_init(int64_t stall_time)
{
    watchdog = (struct watchdog){.stall_time = stall_time, .timer_signals = 1U << (SIGALRM - 1)};
}

/*
 * Notes whether a timer is set to send a signal that the program handles and some thread accepts.
 */
static void look_for_timers(const struct thread_snapshot *snapshot)
{
    bool spins = false;

    for (uint32_t row = 0; row < snapshot->threads.count; row++)
        spins |= snapshot_thread_at(snapshot, row)->wait.object.kind == KIND_SPINLOCK;

    const uint64_t signals = timers_pending_signals(spins);
    watchdog.timer_signals |= signals;
    watchdog.has_timer = false;
    for (uint32_t row = 0; signals && !watchdog.has_timer && row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);

        watchdog.has_timer = thread->liveness == THREAD_IS_ALIVE && !record_of(thread)->is_fiber &&
                             (signals & ~task_blocked_signals(thread->id));
    }
}

/* A timer that has just expired counts once more, since its handler may not have begun. */
static bool timer_may_help(void)
{
    return watchdog.has_timer || watchdog.had_timer;
}

/* Acts on a candidate of the search. Returns whether its threads are blocked for good. */
typedef bool deadlock_handler_t(const struct wait_graph *graph, const struct deadlock *deadlock);

static bool report_as_certain(const struct wait_graph *graph, const struct deadlock *deadlock)
{
    const struct snapshot_thread *first = snapshot_thread_at(graph->snapshot, deadlock->threads[0]);
    const struct stack *stack = stack_of(&first->wait);
    /* A handler that waits for its own thread is the bug, so it cannot also be the way out. */
    const bool is_in_own_handler =
        deadlock->kind == FINDING_SELF_DEADLOCK && stack && stack->handler_depth;
    const bool timer_may_end = timer_may_help() && !is_in_own_handler;

    for (uint32_t i = 0; i < deadlock->count; i++)
        history_of(snapshot_thread_at(graph->snapshot, deadlock->threads[i]))->needs_no_stall_note =
            true;
    if (!timer_may_end || !history_of(first)->timer_may_end)
        report_deadlock(graph, deadlock, timer_may_end ? HANG_WITH_TIMER : HANG_FOR_EVER);
    history_of(first)->timer_may_end = timer_may_end;
    return !timer_may_end;
}

static bool is_confirmed(const struct wait_graph *graph, const struct deadlock *deadlock)
{
    for (uint32_t i = 0; i < deadlock->count; i++) {
        if (!confirm_waiting(snapshot_thread_at(graph->snapshot, deadlock->threads[i])))
            return false;
    }
    return true;
}

static bool report_if_confirmed(const struct wait_graph *graph, const struct deadlock *deadlock)
{
    return is_confirmed(graph, deadlock) && report_as_certain(graph, deadlock);
}

/*
 * A timer that is still pending has not broken the cycle. But one that has expired may be how the
 * program chose to get out of it, by exiting.
 */
static bool report_cycle_at_exit(const struct wait_graph *graph, const struct deadlock *deadlock)
{
    if (deadlock_is_cycle(deadlock) && is_confirmed(graph, deadlock) &&
        (watchdog.has_timer || !any_signal_has_come(watchdog.timer_signals)))
        report_deadlock(graph, deadlock, HANG_AT_EXIT);
    return false;
}

/* As deadlock_search_begin(), but the search skips the threads that are known to be deadlocked. */
static bool begin_search(struct deadlock_search *search, const struct wait_graph *graph)
{
    if (!deadlock_search_begin(search, graph))
        return false;
    for (uint32_t row = 0; row < graph->snapshot->threads.count; row++) {
        if (history_of(snapshot_thread_at(graph->snapshot, row))->is_deadlocked)
            deadlock_search_mark(search, row);
    }
    return true;
}

/* Records in each wait's history whether it is deadlocked. Returns false if there is no memory. */
static bool find_deadlocks(const struct wait_graph *graph, deadlock_handler_t *handle)
{
    struct deadlock_search search;
    const bool has_begun = begin_search(&search, graph);

    for (struct deadlock deadlock; has_begun && deadlock_search_next(&search, &deadlock);) {
        if (handle(graph, &deadlock))
            deadlock_search_mark(&search, deadlock.threads[0]);
    }
    for (uint32_t row = 0; has_begun && row < graph->snapshot->threads.count; row++)
        history_of(snapshot_thread_at(graph->snapshot, row))->is_deadlocked =
            deadlock_search_is_marked(&search, row);
    deadlock_search_end(&search);
    return has_begun;
}

static void check_snapshot(struct thread_snapshot *snapshot)
{
    const int64_t now = monotonic_now();
    const bool has_waits = capture_mark_stable(snapshot, now, STABLE_WAIT_TIME);
    struct wait_graph graph = {0};

    watchdog.had_timer = watchdog.has_timer;
    look_for_timers(snapshot);

    bool has_memory = (!has_waits || capture_holds(snapshot)) && wait_graph_build(&graph, snapshot);
    if (has_memory) {
        long_waits_update_listing(&watchdog.listing, &graph, now);
        has_memory = !has_waits || find_deadlocks(&graph, report_if_confirmed);
    }
    if (!has_memory)
        report_limit(CAUSE_MEMORY);
    else if (!blocked_process_update(&watchdog.blocked, &graph, now, timer_may_help(),
                                     watchdog.stall_time))
        long_waits_note_stalls(&graph, now, watchdog.stall_time);
    wait_graph_free(&graph);
}

void watchdog_check(void)
{
    struct thread_snapshot snapshot;

    if (!lock_with_timeout(&watchdog.lock))
        return;
    if (capture_threads(&snapshot))
        check_snapshot(&snapshot);
    thread_snapshot_free(&snapshot);
    sync_microlock_unlock(&watchdog.lock);
}

/* A snapshot with its graph, for the checks that have nothing to do unless some thread waits. */
struct waits {
    struct thread_snapshot snapshot;
    struct wait_graph graph;
};

/* Returns false if no wait is as old as `age`, or there is no memory. free_waits() must follow. */
static bool capture_waits(struct waits *waits, int64_t age)
{
    waits->graph = (struct wait_graph){0};
    return capture_threads(&waits->snapshot) &&
           capture_mark_stable(&waits->snapshot, monotonic_now(), age) &&
           capture_holds(&waits->snapshot) && wait_graph_build(&waits->graph, &waits->snapshot);
}

static void free_waits(struct waits *waits)
{
    wait_graph_free(&waits->graph);
    thread_snapshot_free(&waits->snapshot);
}

static bool seems_to_have_cycle(const struct wait_graph *graph)
{
    struct deadlock_search search;
    const bool found = begin_search(&search, graph) && deadlock_search_has_simple_cycle(&search);

    deadlock_search_end(&search);
    return found;
}

/*
 * Delays the exit until a cycle that has only just formed is stable. The lock-order graph would not
 * show it either, because that gets an edge only once the second lock is taken.
 */
static void await_and_report_cycles(void)
{
    struct waits waits;

    agent_sleep(STABLE_WAIT_TIME);
    if (capture_waits(&waits, STABLE_WAIT_TIME)) {
        look_for_timers(&waits.snapshot);
        (void)find_deadlocks(&waits.graph, report_cycle_at_exit);
    }
    free_waits(&waits);
}

void watchdog_check_at_exit(bool is_in_crash_handler)
{
    struct waits waits;

    if (!lock_with_timeout(&watchdog.lock))
        return;

    const bool has_waits = capture_waits(&waits, 0);
    const bool has_cycle = has_waits && seems_to_have_cycle(&waits.graph);
    const struct stack *stack = has_waits ? stack_capture(0) : NULL;
    /* If a handler exits, as a test's alarm handler does, the command shows the listed waits. */
    const bool is_ended_by_handler = stack && stack->handler_depth > is_in_crash_handler;

    free_waits(&waits);
    if (has_cycle && !is_ended_by_handler)
        await_and_report_cycles();
    if (watchdog.listing.hash)
        channel_announce(is_ended_by_handler ? MESSAGE_ENDED_BY_HANDLER : MESSAGE_EXIT, getpid(),
                         NULL);
    sync_microlock_unlock(&watchdog.lock);
}

static bool any_is_deadlocked(const struct thread_snapshot *snapshot)
{
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        if (history_of(snapshot_thread_at(snapshot, row))->is_deadlocked)
            return true;
    }
    return false;
}

/* No other thread runs, so the watchdog's lock is not needed. */
void watchdog_report_certain_hang(void)
{
    const int64_t any_age = INT64_MIN;
    struct waits waits;

    if (capture_waits(&waits, any_age) && find_deadlocks(&waits.graph, report_as_certain) &&
        !any_is_deadlocked(&waits.snapshot))
        report_all_blocked(&waits.graph);
    free_waits(&waits);
}

/* Whether the caller's lock call may return without blocking, even if the caller holds the lock. */
static bool own_call_may_not_block(const struct snapshot_wait *wait)
{
    const volatile void *lock = pointer_to(wait->object);

    if (wait->object.kind == KIND_MUTEX)
        return mutex_type(lock) == PTHREAD_MUTEX_ERRORCHECK && mutex_may_be_ours(lock);
    if (wait->object.kind == KIND_RWLOCK) {
        const struct hold *hold =
            holds_find(this_thread, lock, (struct lock_mode){.kind = KIND_RWLOCK});

        return hold && !hold->mode.reads;
    }
    return wait->object.kind == KIND_ONCE;
}

static bool check_lone_thread(struct waits *waits)
{
    struct thread_snapshot *snapshot = &waits->snapshot;
    const uint32_t row = table_find(&snapshot->threads, &(uint64_t){(uintptr_t)this_thread});
    const struct snapshot_thread *self = snapshot_thread_at(snapshot, row);
    struct deadlock deadlock;

    if (thread_snapshot_count_alive(snapshot) != 1 || own_call_may_not_block(&self->wait) ||
        !capture_mark_stable(snapshot, monotonic_now(), 0) || !capture_holds(snapshot) ||
        !wait_graph_build(&waits->graph, snapshot))
        return false;
    look_for_timers(snapshot);
    if (find_deadlocks(&waits->graph, report_if_confirmed) && !history_of(self)->is_deadlocked &&
        !timer_may_help() && deadlock_on_unknown_lost_owner(&waits->graph, &row, &deadlock) &&
        !wait_may_be_in_shared_memory(&self->wait)) {
        report_deadlock(&waits->graph, &deadlock, HANG_FOR_EVER);
        history_of(self)->is_deadlocked = true;
    }
    return history_of(self)->is_deadlocked;
}

bool watchdog_check_lone_thread(void)
{
    struct waits waits = {0};

    if (!lock_with_timeout(&watchdog.lock))
        return false;

    const bool is_deadlocked = capture_threads(&waits.snapshot) && check_lone_thread(&waits);
    free_waits(&waits);
    sync_microlock_unlock(&watchdog.lock);
    return is_deadlocked;
}
