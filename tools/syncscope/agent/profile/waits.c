/* Pushes and pops a thread's open waits, and records each one as it ends. */
#include "agent/profile/waits.h"

#include "agent/profile/hold_timer.h"
#include "agent/profile/recognize.h"
#include "agent/profile/recording.h"
#include "agent/profile/relock.h"
#include "agent/profile/retry.h"
#include "agent/profile/skip.h"
#include "agent/profile/thread_clock.h"
#include "agent/profile/threads.h"
#include "agent/timed_lock.h"

/*
 * Nanoseconds added to each wait for its two ends, which the clock does not see: the failed attempt
 * before the first reading, and the way back out after the second. Together they take 90 to 150 ns
 * on an AMD EPYC, and 150 to 270 ns on a 2 GHz Xeon, which matters for a very short wait.
 */
enum {
    UNTIMED_OVERHEAD = 180
};

static bool add_wait(struct profiled_thread *thread, const struct stack *stack,
                     const struct known_lock *lock, uint64_t time) SYNC_REQUIRES(thread->lock)
{
    if (lock && tree_add_wait(&thread->tree, stack, lock, time))
        return true;
    threads_count_dropped(1);
    return false;
}

static void blame_long_holds(struct profiled_thread *thread, const struct open_wait *wait,
                             int64_t ended)
{
    struct attribution blame[LONG_HOLDS_KEPT];
    const size_t count = contention_blame_long_holds(&wait->object, &wait->entry, ended, blame);

    for (size_t i = 0; i < count; i++)
        thread_add_blame(thread, &blame[i]);
}

/*
 * The thread now holds the lock. If its holds are short, a system call would make this one several
 * times as long, and could get it preempted. That slowed memcached by about 3%.
 */
static struct thread_time time_after_wait(const struct open_wait *wait, int64_t now, bool is_traced)
{
    return is_traced && !hold_timer_samples() ? thread_clock_read(now)
                                              : thread_clock_assume_blocked(wait->began.now, now);
}

/*
 * This runs while a hot lock is held, where any delay causes more waits. So it defers the update of
 * the tree.
 */
static void end_skipping_wait(struct profiled_thread *thread, const struct open_wait *wait,
                              enum wait_outcome outcome)
{
    sync_microlock_lock(&thread->lock);
    wait_stack_pop(&thread->wait_stack);
    thread_flush_deferred(thread);

    const int64_t now = monotonic_now();
    const int64_t time = now - wait->entry.began;
    if (time >= LONG_EVENT)
        thread_log_locked(thread,
                          event_of_wait(thread, wait, time_after_wait(wait, now, true), outcome));
    if (time < 0)
        outcome = WAIT_VOID;
    if (outcome != WAIT_VOID) {
        thread->deferred.stack = wait->stack;
        thread->deferred.lock = wait->entry.lock;
        thread->deferred.time = (uint64_t)time;
    }
    sync_microlock_unlock(&thread->lock);
    if (outcome != WAIT_VOID && time >= LONG_HOLD / 2)
        blame_long_holds(thread, wait, wait->entry.began + time);
}

static void end_joined_wait(struct profiled_thread *thread, const struct open_wait *wait,
                            enum wait_outcome outcome)
{
    const struct known_lock *lock = wait->entry.lock;
    const bool will_skip = skip_is_due();
    const struct leave_result left = contention_leave(&wait->entry, outcome, will_skip);
    const bool counts = left.ended >= wait->entry.began;
    const uint64_t whole = counts ? (uint64_t)(left.ended - wait->entry.began) : 0;
    const uint64_t relock = left.relock_time < whole ? left.relock_time : whole;
    const uint64_t time = whole - relock + wait->earlier;
    /* The last thread to reach a barrier does not wait, but a simulation must know that it came. */
    const bool is_traced = (outcome != WAIT_VOID || wait->object.kind == KIND_BARRIER) &&
                           (!lock_is_hot(lock) || left.ended - wait->began.now >= LONG_EVENT);
    const struct thread_time end = outcome == WAIT_VOID && !is_traced
                                       ? thread_clock_peek(left.ended)
                                       : time_after_wait(wait, left.ended, is_traced);

    sync_microlock_lock(&thread->lock);
    wait_stack_pop(&thread->wait_stack);
    thread_add_blame_locked(thread, &left.attribution);
    if (is_traced)
        thread_log_locked(thread, event_of_wait(thread, wait, end, outcome));

    const bool recorded =
        counts && outcome != WAIT_VOID && add_wait(thread, wait->stack, lock, time);
    if (recorded && wait->earlier)
        tree_retract_wait(&thread->tree, wait->stack, lock, wait->earlier);
    if (relock)
        add_wait(thread, wait->stack, lock_identify_mutex(wait->mutex, wait->stack), relock);
    sync_microlock_unlock(&thread->lock);

    if (left.others_woken && outcome == WAIT_DONE)
        relock_note_return(wait->entry.record, wait->mutex, left.ended);
    if (will_skip && left.stride)
        skip_start(&wait->object, wait->entry.lock, left.stride, left.ended);
    retry_note_end(wait, outcome, left.ended, recorded ? time : 0);
}

static void end_innermost_wait(struct profiled_thread *thread, enum wait_outcome outcome)
{
    const struct open_wait *wait = &thread->waits[wait_stack_top(&thread->wait_stack)];

    aliases_remove(&wait->aliases);
    if (wait->is_counted)
        waiter_count_add(profiler_waiters, thread->id, -1);
    /* A thread that waits for the GIL wakes now and then to ask for it, and never gives up. */
    if (wait->object.kind == KIND_PYTHON_GIL && outcome == WAIT_GAVE_UP)
        outcome = WAIT_INTERRUPTED;
    (wait->skips_record ? end_skipping_wait : end_joined_wait)(thread, wait, outcome);
}

/* A longjmp has left the wait, at an unknown time, so it cannot be recorded. */
static void drop_innermost_wait(struct profiled_thread *thread)
{
    end_innermost_wait(thread, WAIT_VOID);
    threads_count_dropped(1);
}

/*
 * Whether a new wait can be inside the innermost open one; if not, a longjmp has left that one.
 * Only a signal handler or one of libsync's hooks can wait inside another wait.
 */
static bool can_nest(const struct profiled_thread *thread, const void *token,
                     const struct stack *stack)
{
    const unsigned outer = wait_stack_top(&thread->wait_stack);

    return kind_is_libsyncs(thread->waits[outer].object.kind)
               ? wait_stack_encloses(&thread->wait_stack, token)
               : stack->may_be_in_handler && token != thread->wait_stack.tokens[outer];
}

/* On some processors OpenMP's runtime sleeps through syscall(), inside a wait that is counted. */
static bool is_part_of_open_wait(const struct profiled_thread *thread, const struct wait *wait)
{
    return wait->object.kind == KIND_FUTEX && thread->wait_stack.depth &&
           thread->waits[wait_stack_top(&thread->wait_stack)].object.kind == KIND_OPENMP_LOCK;
}

static bool may_be_lock(const struct open_wait *wait)
{
    return wait->object.kind == KIND_FUTEX ? !(lock_flags(wait->entry.lock) & LOCK_VALUE_VARIED)
                                           : !kind_is_idle(wait->object.kind);
}

bool waits_begin(const void *token, const struct wait *reported)
{
    const int64_t began = reported->began ? reported->began : monotonic_now();
    struct profiled_thread *thread = thread_register();
    struct wait recognized = *reported;
    const struct wait *wait = &recognized;
    struct open_wait open = {.joined = wait->thread, .reads = wait->reads};

    if (!thread || !(open.stack = stack_capture(0)))
        return false;
    if (is_part_of_open_wait(thread, wait))
        return true;
    while (thread->wait_stack.depth && !can_nest(thread, token, open.stack))
        drop_innermost_wait(thread);
    if (wait_stack_is_full(&thread->wait_stack))
        return false;
    recognize_wait(token, &recognized, &open.stack, &open.aliases);
    open.object = wait->object;
    open.object.name = NULL;
    open.mutex = wait->mutex;
    open.entry.began =
        began > profiler_counts_from ? began - UNTIMED_OVERHEAD : profiler_counts_from;
    if ((open.entry.lock = skip_find(&wait->object))) {
        open.skips_record = skip_take(&wait->object, began);
    } else if (!(open.entry.lock = lock_identify(wait, open.stack))) {
        aliases_remove(&open.aliases);
        return false;
    }
    if (wait->object.address && !open.skips_record) {
        const struct known_lock *own = open.entry.lock;

        open.earlier = retry_earlier_time(&open);
        open.entry.is_retry = open.earlier != 0;
        contention_join(&open.entry, wait);
        if (open.entry.lock != own)
            open.earlier = 0;
    }
    /* This comes after the join, which must not be late for the release. */
    open.began = (lock_is_hot(open.entry.lock) ? thread_clock_peek : thread_clock_read)(began);
    open.is_counted = !thread->runs_fiber && may_be_lock(&open);
    if (open.is_counted)
        waiter_count_add(profiler_waiters, thread->id, 1);

    sync_microlock_lock(&thread->lock);
    thread_flush_deferred(thread);
    thread->waits[wait_stack_push(&thread->wait_stack, token)] = open;
    sync_microlock_unlock(&thread->lock);
    return true;
}

bool waits_end(struct profiled_thread *thread, const void *token, enum wait_outcome outcome)
{
    unsigned level;

    if (!wait_stack_find(&thread->wait_stack, token, &level))
        return false;
    while (wait_stack_top(&thread->wait_stack) > level)
        drop_innermost_wait(thread);
    end_innermost_wait(thread, outcome);
    return skip_find(&thread->waits[level].object) != NULL;
}

void waits_end_all(void)
{
    struct profiled_thread *thread = thread_current();

    while (thread && thread->wait_stack.depth)
        end_innermost_wait(thread, WAIT_GAVE_UP);
}

void waits_drop_all(struct profiled_thread *thread)
{
    while (thread->wait_stack.depth)
        drop_innermost_wait(thread);
}
