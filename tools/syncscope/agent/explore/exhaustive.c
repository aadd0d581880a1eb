#include "agent/explore/exhaustive.h"

#include "agent/explore/loops.h"
#include "agent/explore/plan.h"
#include "agent/explore/state_hash.h"
#include "agent/explore/wait_condition.h"

struct footprint *running_footprint;
uint64_t effect_count;

static struct {
    /* The running transition. It goes into the log when it ends, or is compared with the log's. */
    struct transition running;
    thread_set_t asleep;
    thread_set_t looping;          /* those that have gone round a waiting loop */
    thread_set_t retrying;         /* those that were looping, and read only the latest stores */
    uint64_t effects_when_retried; /* effect_count when they began to */
    bool has_been_spurious;        /* a run has at most one spurious wake or failure */
} run;

void exhaustive_start(void)
{
    if (!control_block->conditions.exact_steps)
        return;
    state_hash_confine_heap();
    if (!control_block->request.is_exhaustive)
        return;
    control_block->log.count = control_block->log.pick_count = 0;
    run.running.enabled = set_of(0);
    run.effects_when_retried = UINT64_MAX;
    running_footprint = &run.running.footprint;
}

void exhaustive_close_log(enum log_state state)
{
    struct transition_log *log = &control_block->log;

    if (!running_footprint)
        return;
    running_footprint = NULL;
    log->state = state == LOG_IS_CLOSED && log->count <= log->repeated_transitions
                     ? LOG_HAS_DIVERGED
                     : state;
    control_block->conditions.exact_steps = run_steps() + 1;
}

static uint32_t pick(uint32_t count)
{
    struct transition_log *log = &control_block->log;

    if (log->pick_count == MAX_PICKS) {
        exhaustive_close_log(LOG_HAS_TOO_MANY_STEPS);
        return 0;
    }

    struct pick *next = &log->picks[log->pick_count];
    if (log->pick_count++ >= log->repeated_picks)
        *next = (struct pick){0, count};
    if (next->count == count)
        return next->choice;
    exhaustive_close_log(LOG_HAS_DIVERGED);
    return 0;
}

/* A turn of a loop that had a spurious event in it need not be like the next. */
static uint32_t pick_spurious(uint32_t count)
{
    const uint32_t choice = run.has_been_spurious ? 0 : pick(count);

    if (choice) {
        run.has_been_spurious = true;
        footprint_note_effect(current_thread);
    }
    return choice;
}

uint32_t exhaustive_choose_option(enum operation operation, uint32_t count)
{
    if (operation == OP_PICK_FAILURE)
        return pick_spurious(count);
    if (operation == OP_PICK_VALUE && (run.retrying & set_of(current_thread->number)))
        return 0;
    return pick(count);
}

/*
 * To wake early at some later time is the same as to wake at once and then be slow. So this is a
 * pick within the transition that blocks.
 */
static enum wake_reason pick_early_wake(const struct explored_thread *self)
{
    enum wake_reason reasons[WAKE_REASON_COUNT] = {WAKES_NORMALLY};
    uint32_t count = 1;

    if (!self->wait || run.has_been_spurious)
        return WAKES_NORMALLY;
    for (enum wake_reason reason = WAKES_SPURIOUSLY; reason <= WAKES_BY_SIGNAL; reason++) {
        if (thread_can_wake(self, reason))
            reasons[count++] = reason;
    }
    return reasons[count > 1 ? pick_spurious(count) : 0];
}

static bool have_same_footprint(const struct transition *one, const struct transition *other)
{
    for (uint32_t i = 0; i < one->footprint.count; i++) {
        if (one->footprint.extents[i].start != other->footprint.extents[i].start)
            return false;
    }
    return one->footprint.count == other->footprint.count;
}

/* A sleeping thread wakes once its next transition conflicts with one that has run. */
static void wake_sleepers(const struct transition_log *log)
{
    run.asleep = run.running.asleep;
    for (thread_set_t rest = run.asleep; rest; rest &= rest - 1) {
        const uint32_t thread = (uint32_t)__builtin_ctzll(rest);

        if (footprints_conflict(&log->sleepers[thread], &run.running.footprint))
            run.asleep &= ~set_of(thread);
    }
}

/*
 * Whether a loop is found may depend on what a signal has left on the stack. So a transition that
 * is repeated takes that from the log.
 */
static void end_transition(const struct explored_thread *self)
{
    struct transition_log *log = &control_block->log;
    struct transition *logged = &log->transitions[log->count];

    run.running.completes_loop = !self->ended && loops_end_transition(self);
    if (log->count++ >= log->repeated_transitions) {
        *logged = run.running;
        wake_sleepers(log);
    } else if (!have_same_footprint(&run.running, logged)) {
        exhaustive_close_log(LOG_HAS_DIVERGED);
    }
    if (logged->completes_loop) {
        run.looping |= set_of(self->number);
        run.retrying &= ~set_of(self->number);
    }
}

static bool is_exiting(const struct explored_thread *thread)
{
    return thread->next.operation == OP_END;
}

/* A thread that loops on a timed wait must still take a wake or a signal that is sent to it. */
static bool is_enabled(const struct explored_thread *thread)
{
    if (thread_is_interrupted(thread) || (thread->wait && thread->wait->woken))
        return true;
    if ((run.looping & set_of(thread->number)) || is_exiting(thread))
        return false;
    if (thread->wait)
        return thread_can_run(thread) ||
               (thread->wait->deadline != NO_DEADLINE && !thread->wait->is_long);
    return !thread->next.is_ready || thread->next.is_ready(thread->next.address);
}

static thread_set_t enabled_threads(void)
{
    thread_set_t enabled = 0;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (is_enabled(thread_table.alive[i]))
            enabled |= set_of(thread_table.alive[i]->number);
    }
    return enabled;
}

/*
 * No thread is enabled, so a long timeout may expire. But a thread that is looping may have missed
 * the store that it waits for, and must first look again. Returns the threads that may now run.
 */
static thread_set_t enable_when_idle(void)
{
    const int64_t deadline = first_long_deadline();
    thread_set_t expiring = 0;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        const struct explored_thread *thread = thread_table.alive[i];

        if (is_exiting(thread) || deadline == NO_DEADLINE)
            return 0;
        if (thread->wait && thread->wait->deadline == deadline)
            expiring |= set_of(thread->number);
    }

    const bool has_changed = run.effects_when_retried != effect_count;
    run.looping = 0;
    run.retrying = has_changed ? enabled_threads() : 0;
    run.effects_when_retried = run.retrying ? effect_count : UINT64_MAX;
    return run.retrying ? run.retrying : expiring;
}

/* A thread that needs a wake, or has yet to start, waits for a write of its own `wait`. */
static struct extent awaited_by(const struct explored_thread *thread)
{
    const struct wait_condition *wait = thread->wait;

    if (wait && wait->is_met)
        return extent_at(wait->depends_on ? wait->depends_on : wait->address, 1, true);
    if (wait || thread->next.operation == OP_START)
        return extent_at(&thread->wait, 1, false);
    return thread->next.is_ready ? extent_at(thread->next.address, 1, !thread->next.is_shared)
                                 : (struct extent){0};
}

static void close_log_with_waiters(void)
{
    for (uint32_t number = 0; number < control_block->result.thread_count; number++) {
        const struct explored_thread *thread = thread_table_entry(number);

        control_block->log.awaited_at_end[number] =
            thread->ended || is_enabled(thread) || (run.looping & set_of(number))
                ? (struct extent){0}
                : awaited_by(thread);
    }
    exhaustive_close_log(LOG_IS_CLOSED);
}

/* A thread that yields, sleeps, spins or uses a futex is sharing memory without a known lock. */
static bool shares_memory(const struct explored_thread *thread)
{
    return thread->next.operation == OP_YIELD || thread->next.operation == OP_SPIN ||
           thread->uses_futexes || (thread->wait && thread->wait->deadline != NO_DEADLINE);
}

/* Returns the thread_choice(). */
static uint32_t begin_transition(const struct explored_thread *thread)
{
    const struct wait_condition *wait = thread->wait;
    const bool times_out = !thread_can_run(thread);

    run.looping &= ~set_of(thread->number);
    run.running.thread = thread->number;
    run.running.awaited = awaited_by(thread);
    if (run.running.awaited.end)
        footprint_note(run.running.awaited);
    if (wait && wait->deadline != NO_DEADLINE)
        footprint_note(extent_at(STATE_OF_TIME, 1, times_out));
    if (wait && wait->queue != QUEUE_NONE && !wait->woken)
        footprint_order(state_of_queue(wait->address));
    if (!control_block->result.links_runtime && shares_memory(thread))
        footprint_cover_all();
    loops_begin_transition(thread);
    return thread_choice(thread->number, times_out ? WAKES_BY_TIMEOUT : WAKES_NORMALLY);
}

static enum log_state limit_reached(void)
{
    if (control_block->result.thread_count > MAX_LOGGED_THREADS)
        return LOG_HAS_TOO_MANY_THREADS;
    if (control_block->result.has_forked)
        return LOG_HAS_OTHER_PROCESS;
    return control_block->log.count == MAX_TRANSITIONS || !plan_may_deviate()
               ? LOG_HAS_TOO_MANY_STEPS
               : LOG_IS_OPEN;
}

/* Returns NULL if it has closed the log. */
static const struct explored_thread *choose_next(const struct explored_thread *self)
{
    const struct transition_log *log = &control_block->log;
    const thread_set_t enabled = enabled_threads();
    const thread_set_t runnable = enabled ? enabled : enable_when_idle();

    run.running = (struct transition){.first_pick = log->pick_count,
                                      .enabled = runnable,
                                      .asleep = run.asleep,
                                      .footprint.is_total = !enabled};
    if (log->count <= log->repeated_transitions) {
        const struct transition *logged = &log->transitions[log->count];

        run.running.asleep = logged->asleep;
        if (run.running.enabled == logged->enabled && (logged->enabled & set_of(logged->thread)))
            return thread_table_entry(logged->thread % MAX_LOGGED_THREADS);
        exhaustive_close_log(LOG_HAS_DIVERGED);
        return NULL;
    }

    const thread_set_t awake = run.running.enabled & ~run.asleep;
    if (awake)
        return awake & set_of(self->number) ? self
                                            : thread_table_entry((uint32_t)__builtin_ctzll(awake));
    close_log_with_waiters();
    return NULL;
}

uint32_t exhaustive_choose_thread(struct explored_thread *self, uint32_t by_default)
{
    const enum wake_reason early = pick_early_wake(self);

    if (early != WAKES_NORMALLY)
        return thread_choice(self->number, early);
    /* All that the main thread does before there is another is one transition. */
    if (control_block->result.thread_count == 1 && !is_exiting(self))
        return by_default;
    if (exhaustive_is_logging())
        end_transition(self);
    if (limit_reached() != LOG_IS_OPEN)
        exhaustive_close_log(limit_reached());

    const struct explored_thread *next = exhaustive_is_logging() ? choose_next(self) : NULL;
    return next ? begin_transition(next) : by_default;
}

void exhaustive_end_run(struct explored_thread *self)
{
    if (exhaustive_is_logging())
        end_transition(self);
    exhaustive_close_log(LOG_IS_CLOSED);
}
