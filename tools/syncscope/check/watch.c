/*
 * A wait is *settled* once two surveys have found it. So between those two, all settled waits were
 * under way at once, with their threads' holds unchanged. If they form a ring, none can end.
 *
 * A thread can also be in a signal handler, or have left its wait by longjmp, and a wake can be on
 * its way. The kernel is asked about those.
 */
#include "check/watch.h"

#include "agent/glibc.h"
#include "agent/patience.h"
#include "check/crash.h"
#include "check/dossier.h"
#include "check/hangs.h"
#include "check/holds.h"
#include "check/tasks.h"

enum {
    /* Time for a thread to unlock what it does not hold, which is then the finding. */
    SETTLING_TIME = 100000000,
    /* One pass over the threads can see a waker before its wake, and the woken one after it sleeps.
     */
    QUIET_PASSES = 2,
    LONGEST_LOAN = 1500000000, /* sync/hooks.h allows a second */
};

enum progress {
    UNVISITED,
    ON_PATH,
    FINISHED,
};

static struct watch {
    sync_microlock_t lock; /* for the rest, and for each thread's notes */
    int64_t stall_time;
    bool is_certain; /* that no wait can end */
    struct standstill {
        uint64_t waits; /* a hash of them all */
        int64_t since;
        unsigned quiet_passes;
        bool judged;
        enum cause excuse; /* once it is judged; CAUSE_USUAL once it is reported too */
    } standstill;
} watch;

void watch_init(int64_t stall_time)
{
    watch = (struct watch){.stall_time = stall_time};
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
    return party->settled && (!party->wait.grip.may_fail || party->wait.mutex);
}

/* A thread that spins for a held lock is as good as asleep. */
static enum task_call call_of(const struct party *party)
{
    if (party->wait.grip.kind == KIND_SPINLOCK)
        return party->word == SPINLOCK_FREE ? CALL_OTHER : CALL_FUTEX;
    return task_state_of(party->id).call;
}

static bool is_truly_waiting(const struct party *party)
{
    return watch.is_certain || party_thread(party) == this_thread ||
           (call_of(party) != CALL_OTHER && party_still_waits(party));
}

/* A spinlock does not say whether it is shared. */
static bool may_be_shared(const struct party *party)
{
    const struct open_wait *wait = &party->wait;

    return (wait->shared || wait->grip.kind == KIND_SPINLOCK) &&
           (is_in_shared_mapping(wait->address) != ANSWER_NO ||
            (wait->mutex && is_in_shared_mapping(wait->mutex) != ANSWER_NO));
}

static void judge_ring(const struct survey *survey, uint32_t first)
{
    uint32_t row = first;

    do {
        if (!is_truly_waiting(survey_party(survey, row)))
            return;
    } while ((row = survey_party(survey, row)->blocker) != first);
    report_ring(survey, first);
    notes_of(survey_party(survey, first))->doomed = true;
}

/* Returns whether the search should go on from the blocker. */
static bool meet(const struct survey *survey, uint32_t row)
{
    const struct party *party = survey_party(survey, row);
    const struct party *blocker = survey_party(survey, party->blocker);

    if (blocker->life != LIFE_ALIVE) {
        if (is_truly_waiting(party)) {
            report_abandoned(survey, row, party->blocker);
            notes_of(party)->doomed = true;
        }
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

static bool handler_could_end(const struct party *party)
{
    const enum kind kind = party->wait.grip.kind;

    return kind == KIND_SEMAPHORE || kind == KIND_FUTEX || kind == KIND_SYNC_SEMAPHORE;
}

static enum cause find_excuse(const struct survey *survey)
{
    const bool has_handler = program_has_handler(false);
    const struct open_wait *private = NULL; /* the last that we asked /proc about */

    if (program_awaits_alarm())
        return CAUSE_HANDLER;
    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (!party->settled)
            continue;
        if (has_handler && handler_could_end(party))
            return CAUSE_HANDLER;
        if (private && private->address == party->wait.address &&
            private->mutex == party->wait.mutex)
            continue;
        if (may_be_shared(party))
            return CAUSE_SHARED;
        private = party->wait.shared ? &party->wait : private;
    }
    return CAUSE_USUAL;
}

/* A libsync wait that has no deadline still sleeps with one, while a park hook has its lock on
 * loan. */
static enum answer is_asleep(const struct party *party, int64_t quiet_time)
{
    switch (call_of(party)) {
    case CALL_FUTEX:
        return ANSWER_YES;
    case CALL_UNNAMED:
        return party->wait.grip.kind < FIRST_SYNC_KIND || quiet_time > LONGEST_LOAN ? ANSWER_YES
                                                                                    : ANSWER_NO;
    case CALL_UNKNOWN:
        return ANSWER_UNKNOWN;
    default:
        return ANSWER_NO;
    }
}

/* The collector is a thread too. */
static enum answer are_all_asleep(const struct survey *survey, int64_t quiet_time)
{
    enum answer answer = tasks_number(survey->alive + 1 + threads_leader_has_ended());

    for (uint32_t row = 0; answer == ANSWER_YES && row < survey->parties.count; row++) {
        if (survey_party(survey, row)->settled)
            answer = is_asleep(survey_party(survey, row), quiet_time);
    }
    for (uint32_t row = 0; answer != ANSWER_NO && row < survey->parties.count; row++) {
        if (!party_still_waits(survey_party(survey, row)))
            answer = ANSWER_NO;
    }
    return answer;
}

/* 0 unless every thread waits with no deadline, and none is known to be doomed. */
static uint64_t hash_of_standstill(const struct survey *survey)
{
    uint64_t hash = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);
        const uint64_t wait[] = {party->key.thread, party->wait.number};

        if (party->life == LIFE_ALIVE &&
            (!party->settled || party->wait.grip.may_fail || notes_of(party)->doomed))
            return 0;
        hash += hash_bytes(wait, sizeof wait);
    }
    return hash;
}

/* Returns whether the process is wholly blocked, and so needs no note for each wait. */
static bool judge_standstill(const struct survey *survey, int64_t now)
{
    struct standstill *standstill = &watch.standstill;
    const uint64_t waits = hash_of_standstill(survey);

    if (waits != standstill->waits)
        *standstill = (struct standstill){waits, .since = now - SETTLING_TIME};
    if (waits && !standstill->judged) {
        const enum answer asleep = are_all_asleep(survey, now - standstill->since);

        standstill->quiet_passes = asleep == ANSWER_NO ? 0 : standstill->quiet_passes + 1;
        if (standstill->quiet_passes < QUIET_PASSES)
            return standstill->quiet_passes > 0;
        standstill->judged = true;
        standstill->excuse = asleep == ANSWER_UNKNOWN ? CAUSE_NO_PROC : find_excuse(survey);
        if (!standstill->excuse)
            report_standstill(survey);
    }
    if (standstill->excuse && now - standstill->since >= watch.stall_time) {
        note_standstill(survey, standstill->excuse);
        standstill->excuse = CAUSE_USUAL;
    }
    return standstill->judged;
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

    if (!kind_is_idle(party->wait.grip.kind) || party->wait.destroys)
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

static void judge(struct survey *survey)
{
    const int64_t now = monotonic_now();

    if (settle(survey, now, SETTLING_TIME) == 0)
        return;
    if (!survey_index(survey)) {
        report_limit(CAUSE_MEMORY);
        return;
    }
    search_all(survey);
    if (!judge_standstill(survey, now))
        note_stalls(survey, now);
}

void watch_all(void)
{
    struct survey survey;

    if (!lock_patiently(&watch.lock))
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
    const struct hold *hold = holds_find(this_thread, party->wait.address, party->wait.grip);

    if (party->wait.grip.kind == KIND_MUTEX)
        return mutex_type((const pthread_mutex_t *)party->wait.address) ==
                   PTHREAD_MUTEX_ERRORCHECK &&
               mutex_is_ours(party->wait.address);
    return party->wait.grip.kind == KIND_ONCE ||
           (party->wait.grip.kind == KIND_RWLOCK && hold && !hold->grip.reads);
}

/* A lost thread may have been in the middle of its lock or unlock call, and so have no hold. */
static bool judge_alone(struct survey *survey)
{
    const uint32_t row = table_find(&survey->parties, &(struct party_key){(uintptr_t)this_thread});
    const struct party *party = survey_party(survey, row);

    if (survey->alive != 1 || may_be_refused(party) || !settle(survey, monotonic_now(), 0) ||
        !survey_index(survey))
        return false;
    search_from(survey, row);
    if (!notes_of(party)->doomed && threads_were_all_lost() &&
        party->wait.grip.kind <= KIND_SPINLOCK &&
        survey_next_blocker(survey, row, &(uint32_t){0}) == NO_ROW && !may_be_shared(party)) {
        report_abandoned(survey, row, NO_ROW);
        notes_of(party)->doomed = true;
    }
    return notes_of(party)->doomed;
}

bool watch_alone(void)
{
    struct survey survey;

    if (kind_is_idle(this_thread->waits[this_thread->wait_count - 1].grip.kind) ||
        !lock_patiently(&watch.lock))
        return false;

    const bool doomed = survey_take(&survey) && judge_alone(&survey);
    survey_free(&survey);
    sync_microlock_unlock(&watch.lock);
    return doomed;
}
