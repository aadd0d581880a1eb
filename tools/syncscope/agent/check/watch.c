/*
 * A wait is *settled* once two surveys have found it. So between those two, all settled waits were
 * under way at once, with their threads' holds unchanged. If they form a ring, none can end.
 *
 * A thread can also be in a signal handler, or have left its wait by longjmp, and a wake can be on
 * its way. The kernel is asked about those.
 */
#include "agent/check/watch.h"

#include "agent/channel.h"
#include "agent/check/emit.h"
#include "agent/check/hangs.h"
#include "agent/check/holds.h"
#include "agent/check/standstill.h"
#include "agent/check/timers.h"
#include "agent/glibc.h"
#include "agent/signals.h"
#include "agent/timed_lock.h"

enum {
    /* To list many threads takes time. So much of the time is left to the program. */
    IDLE_TIME_PER_LISTING = 50
};

enum progress {
    UNVISITED,
    ON_PATH,
    FINISHED,
};

static struct watch {
    sync_microlock_t lock; /* for the rest, and for each thread's notes */
    int64_t stall_time;
    bool is_certain;           /* that no wait can end */
    bool has_timer, had_timer; /* whose handler may run, as of this survey and of the last */
    uint64_t timers_signals;   /* SIGALRM, and all that a timer has been seen set to send */
    bool is_ending;            /* the process is */
    struct standstill standstill;
    uint64_t listed_waits; /* a hash of those that the command knows of, or 0 */
    int64_t next_listing;
} watch;

void watch_init(int64_t stall_time)
{
    watch = (struct watch){.stall_time = stall_time, .timers_signals = 1U << (SIGALRM - 1)};
}

static struct watch_notes *notes_of(const struct party *party)
{
    return &party_thread(party)->watch;
}

/* Returns how many have settled. */
static uint32_t settle(const struct survey *survey, int64_t now, int64_t settling_time)
{
    uint32_t count = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        struct party *party = survey_party(survey, row);

        if (notes_of(party)->number != party->wait.number)
            *notes_of(party) = (struct watch_notes){party->wait.number, .since = now};
        party->settled = party->wait.number && now - notes_of(party)->since >= settling_time;
        count += party->settled;
    }
    return count;
}

/* A condvar's deadline does not cover its mutex. */
static bool cannot_give_up(const struct party *party)
{
    return party->settled && (!party->wait.mode.may_fail || party->wait.mutex);
}

static bool is_truly_waiting(const struct party *party)
{
    return watch.is_certain || party_thread(party) == this_thread ||
           (party_call(party) != CALL_OTHER && party_still_waits(party));
}

static bool may_run_timers_handler(const struct survey *survey)
{
    bool spins = false;

    for (uint32_t row = 0; row < survey->parties.count; row++)
        spins |= survey_party(survey, row)->wait.mode.kind == KIND_SPINLOCK;

    const uint64_t signals = timers_pending_signals(spins);
    watch.timers_signals |= signals;
    for (uint32_t row = 0; signals && row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (party->life == LIFE_ALIVE && (signals & ~task_blocked_signals(party->id)))
            return true;
    }
    return false;
}

/* A timer that has just expired counts once more, since its handler may not have begun. */
static bool timer_may_help(void)
{
    return watch.has_timer || watch.had_timer;
}

/* Returns whether there is something to report: that it is doomed, or for once that it is excused.
 */
static bool pass_verdict(const struct party *party, bool is_excused)
{
    struct watch_notes *notes = notes_of(party);
    const bool is_news = !is_excused || !notes->excused;

    notes->doomed = !is_excused;
    notes->excused = is_excused;
    notes->stall_noted = true;
    return is_news;
}

static void judge_ring(const struct survey *survey, uint32_t first)
{
    uint32_t row = first;

    do {
        if (!is_truly_waiting(survey_party(survey, row)))
            return;
    } while ((row = survey_party(survey, row)->blocker) != first);

    const struct party *party = survey_party(survey, first);
    if (watch.is_ending) {
        /* A timer that is still pending has not helped. One that has expired may have led here. */
        if (watch.has_timer || !any_signal_has_come(watch.timers_signals))
            report_ring(survey, first, HANG_AT_EXIT);
        return;
    }

    /* A handler that waits for its own thread is the fault, and no cure for one. */
    const bool is_excused = timer_may_help() && !(party->blocker == first && party->wait.stack &&
                                                  party->wait.stack->handler_depth);
    const bool is_news = pass_verdict(party, is_excused);
    while ((row = survey_party(survey, row)->blocker) != first)
        notes_of(survey_party(survey, row))->stall_noted = true;
    if (is_news)
        report_ring(survey, first, is_excused ? HANG_WITH_TIMER : HANG_FOR_EVER);
}

/* Returns whether the search should go on from the blocker. */
static bool meet(const struct survey *survey, uint32_t row)
{
    const struct party *party = survey_party(survey, row);
    const struct party *blocker = survey_party(survey, party->blocker);

    if (blocker->life != LIFE_ALIVE) {
        if (!watch.is_ending && is_truly_waiting(party) && pass_verdict(party, timer_may_help()))
            report_abandoned(survey, row, party->blocker,
                             timer_may_help() ? HANG_WITH_TIMER : HANG_FOR_EVER);
        return false;
    }
    if (blocker->progress == ON_PATH)
        judge_ring(survey, party->blocker);
    notes_of(party)->doomed |= notes_of(blocker)->doomed;
    return blocker->progress == UNVISITED && cannot_give_up(blocker) && !notes_of(blocker)->doomed;
}

/* Depth first, with the path kept in the parties. Whoever waits for a doomed thread is doomed too.
 */
static void search_from(const struct survey *survey, uint32_t row)
{
    survey_party(survey, row)->came_from = NO_ROW;
    while (row != NO_ROW) {
        struct party *party = survey_party(survey, row);

        party->progress = ON_PATH;
        party->blocker =
            notes_of(party)->doomed ? NO_ROW : survey_next_blocker(survey, row, &party->cursor);
        if (party->blocker == NO_ROW) {
            party->progress = FINISHED;
            row = party->came_from;
            if (row != NO_ROW)
                notes_of(survey_party(survey, row))->doomed |= notes_of(party)->doomed;
        } else if (meet(survey, row)) {
            survey_party(survey, party->blocker)->came_from = row;
            row = party->blocker;
        }
    }
}

static void search_all(const struct survey *survey)
{
    for (uint32_t row = 0; row < survey->parties.count; row++) {
        if (survey_party(survey, row)->progress == UNVISITED &&
            cannot_give_up(survey_party(survey, row)))
            search_from(survey, row);
    }
}

/* A condvar's waiter that has been woken retakes its mutex where no wrapper sees it. */
static bool is_retaking_mutex(const struct party *party)
{
    return party->wait.mutex && party->word > MUTEX_HELD_WITHOUT_SLEEPERS &&
           task_state_of(party->id).futex == (uintptr_t)party->wait.mutex;
}

/* For how long it has waited for something that should not take long. */
static int64_t time_stalled(const struct party *party, int64_t now)
{
    struct watch_notes *notes = notes_of(party);

    if (!kind_is_idle(party->wait.mode.kind) || party->wait.destroys)
        return now - notes->since;
    if (!is_retaking_mutex(party))
        notes->retaking_since = 0;
    else if (!notes->retaking_since)
        notes->retaking_since = now;
    return notes->retaking_since ? now - notes->retaking_since : 0;
}

/* One note does for all who wait for one lock. */
static void note_stalls(const struct survey *survey, int64_t now)
{
    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (!party->settled || notes_of(party)->doomed || notes_of(party)->stall_noted ||
            time_stalled(party, now) < watch.stall_time || !is_truly_waiting(party))
            continue;
        note_stall(survey, row);
        notes_of(party)->stall_noted = true;
        for (uint32_t other = 0; other < survey->parties.count; other++) {
            const struct party *rival = survey_party(survey, other);

            notes_of(rival)->stall_noted |=
                !rival->wait.mutex && rival->wait.address == party->wait.address;
        }
    }
}

static int64_t thread_time(void)
{
    struct timespec used = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

/* A signal may end the process at any moment, so the command has to know of its waits beforehand.
 */
static void list_waits(const struct survey *survey, int64_t now)
{
    const int64_t began = thread_time();
    uint64_t hash = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);
        const uint64_t wait[] = {(uint64_t)party->id, (uintptr_t)party->wait.stack,
                                 (uintptr_t)party->wait.address};

        hash += party->settled ? hash_bytes(wait, sizeof wait) : 0;
    }
    if (hash == watch.listed_waits || (hash && now < watch.next_listing) || !tell_waiting(survey))
        return;
    watch.listed_waits = hash;
    watch.next_listing = now + IDLE_TIME_PER_LISTING * (thread_time() - began);
}

static void judge(struct survey *survey)
{
    const int64_t now = monotonic_now();
    const bool has_waits = settle(survey, now, SETTLING_TIME) > 0;

    watch.had_timer = watch.has_timer;
    watch.has_timer = may_run_timers_handler(survey);
    if (has_waits && !survey_index(survey)) {
        report_limit(CAUSE_MEMORY);
        return;
    }
    list_waits(survey, now);
    search_all(survey);
    if (!standstill_judge(&watch.standstill, survey, now, timer_may_help(), watch.stall_time))
        note_stalls(survey, now);
}

/* It goes by each party's first blocker, which is the only one unless the lock is an rwlock. */
static bool seems_to_have_cycle(const struct survey *survey)
{
    for (uint32_t start = 0; start < survey->parties.count; start++) {
        uint32_t row = start;

        for (uint32_t steps = 0; row != NO_ROW && cannot_give_up(survey_party(survey, row)) &&
                                 !notes_of(survey_party(survey, row))->doomed;
             steps++) {
            if (steps == survey->parties.count)
                return true;
            row = survey_next_blocker(survey, row, &(uint32_t){0});
        }
    }
    return false;
}

/* Returns whether some thread has waited for so long. survey_free() must follow. */
static bool survey_waits(struct survey *survey, int64_t settling_time)
{
    return survey_take(survey) && settle(survey, monotonic_now(), settling_time) &&
           survey_index(survey);
}

/* A cycle that has only just formed would go with the process, and its locks have made no edges. */
static void judge_before_exit(void)
{
    struct survey survey;

    agent_sleep(SETTLING_TIME);
    if (survey_waits(&survey, SETTLING_TIME)) {
        watch.has_timer = may_run_timers_handler(&survey);
        watch.is_ending = true;
        search_all(&survey);
        watch.is_ending = false;
    }
    survey_free(&survey);
}

void watch_report_exit(bool is_in_own_handler)
{
    struct survey survey;

    if (!lock_with_timeout(&watch.lock))
        return;

    const bool has_waits = survey_waits(&survey, 0);
    const bool has_cycle = has_waits && seems_to_have_cycle(&survey);
    const struct stack *stack = has_waits ? stack_capture(0) : NULL;
    /* If a handler ends the process, as a test's watchdog does, its waits are still of interest. */
    const bool is_ended_by_signal = stack && stack->handler_depth > is_in_own_handler;

    survey_free(&survey);
    if (has_cycle && !is_ended_by_signal)
        judge_before_exit();
    if (watch.listed_waits)
        channel_announce(is_ended_by_signal ? MESSAGE_ENDED_BY_HANDLER : MESSAGE_EXIT, getpid(),
                         NULL);
    sync_microlock_unlock(&watch.lock);
}

void watch_all(void)
{
    struct survey survey;

    if (!lock_with_timeout(&watch.lock))
        return;
    if (survey_take(&survey))
        judge(&survey);
    survey_free(&survey);
    sync_microlock_unlock(&watch.lock);
}

void watch_certain_hang(void)
{
    struct survey survey;
    bool explained = false;

    watch.is_certain = true;
    if (survey_take(&survey) && settle(&survey, 0, INT64_MIN) && survey_index(&survey)) {
        search_all(&survey);
        for (uint32_t row = 0; row < survey.parties.count; row++)
            explained |= notes_of(survey_party(&survey, row))->doomed;
        if (!explained)
            report_standstill(&survey);
    }
    survey_free(&survey);
}

/* Whether the call may return without blocking, though the thread holds the lock. */
static bool may_be_refused(const struct party *party)
{
    const struct hold *hold = holds_find(this_thread, party->wait.address, party->wait.mode);

    if (party->wait.mode.kind == KIND_MUTEX)
        return mutex_type(party->wait.address) == PTHREAD_MUTEX_ERRORCHECK &&
               mutex_may_be_ours(party->wait.address);
    return party->wait.mode.kind == KIND_ONCE ||
           (party->wait.mode.kind == KIND_RWLOCK && hold && !hold->mode.reads);
}

/* A lost thread may have been in the middle of its lock or unlock call, and so have no hold. */
static bool judge_alone(struct survey *survey)
{
    const uint32_t row = table_find(&survey->parties, &(struct party_key){(uintptr_t)this_thread});
    const struct party *party = survey_party(survey, row);

    if (survey->alive != 1 || may_be_refused(party) || !settle(survey, monotonic_now(), 0) ||
        !survey_index(survey))
        return false;
    watch.has_timer = may_run_timers_handler(survey);
    search_from(survey, row);
    if (!notes_of(party)->doomed && !timer_may_help() && threads_were_all_lost() &&
        party->wait.mode.kind <= KIND_SPINLOCK &&
        survey_next_blocker(survey, row, &(uint32_t){0}) == NO_ROW && !party_may_be_shared(party)) {
        report_abandoned(survey, row, NO_ROW, HANG_FOR_EVER);
        notes_of(party)->doomed = true;
    }
    return notes_of(party)->doomed;
}

bool watch_alone(void)
{
    struct survey survey;

    if (kind_is_idle(this_thread->waits[this_thread->wait_count - 1].mode.kind) ||
        !lock_with_timeout(&watch.lock))
        return false;

    const bool doomed = survey_take(&survey) && judge_alone(&survey);
    survey_free(&survey);
    sync_microlock_unlock(&watch.lock);
    return doomed;
}
