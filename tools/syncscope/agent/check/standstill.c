/*
 * Whether a standstill is a hang depends on the other processes too, which only the command sees.
 * So the agent tells it of one that nothing in this process can end, and then that it lasts.
 */
#include "agent/check/standstill.h"

#include <unistd.h>

#include "agent/channel.h"
#include "agent/check/hangs.h"
#include "agent/signals.h"

enum {
    /* One pass over the threads can see a waker before its wake, and the woken one after it sleeps.
     */
    QUIET_PASSES = 2,
    LONGEST_LOAN = 1500000000, /* sync/hooks.h allows a second */
};

static bool handler_could_end(const struct party *party)
{
    const enum kind kind = party->wait.mode.kind;

    return kind == KIND_SEMAPHORE || kind == KIND_FUTEX || kind == KIND_SYNC_SEMAPHORE;
}

static enum cause find_excuse(const struct survey *survey)
{
    const bool has_handler = program_has_handler(false);
    const struct open_wait *private = NULL; /* the last that we asked /proc about */

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (!party->settled)
            continue;
        if (has_handler && handler_could_end(party))
            return CAUSE_HANDLER;
        if (private && private->address == party->wait.address &&
            private->mutex == party->wait.mutex)
            continue;
        if (party_may_be_shared(party))
            return CAUSE_SHARED;
        private = party->wait.shared ? &party->wait : private;
    }
    return CAUSE_USUAL;
}

/* A libsync wait that has no deadline still sleeps with one, while a park hook has its lock on
 * loan. */
static enum answer is_asleep(const struct party *party, int64_t quiet_time)
{
    switch (party_call(party)) {
    case CALL_FUTEX:
        return ANSWER_YES;
    case CALL_UNNAMED:
        return party->wait.mode.kind < FIRST_SYNC_KIND || quiet_time > LONGEST_LOAN ? ANSWER_YES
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

/* 0 unless every thread waits with no deadline, and no cycle has been reported of any. */
static uint64_t hash_of_waits(const struct survey *survey)
{
    uint64_t hash = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);
        const struct watch_notes *notes = &party_thread(party)->watch;
        const uint64_t wait[] = {party->key.thread, party->wait.number};

        if (party->life == LIFE_ALIVE &&
            (!party->settled || party->wait.mode.may_fail || notes->doomed || notes->excused))
            return 0;
        hash += hash_bytes(wait, sizeof wait);
    }
    return hash;
}

static void say_still_blocked(const struct standstill *standstill)
{
    const struct still_blocked news = {standstill->waits, standstill->asleep == ANSWER_YES};

    (void)channel_send((struct message_header){.type = MESSAGE_STILL_BLOCKED,
                                               .process = getpid(),
                                               .sizes = {sizeof news}},
                       &news, NULL);
}

bool standstill_judge(struct standstill *standstill, const struct survey *survey, int64_t now,
                      bool has_timer, int64_t stall_time)
{
    const uint64_t waits = hash_of_waits(survey);

    if (waits != standstill->waits || has_timer != standstill->has_timer)
        *standstill =
            (struct standstill){waits, .since = now - SETTLING_TIME, .has_timer = has_timer};
    if (!waits)
        return false;
    /* A handler can run inside a wait, so each message that says "still blocked" needs a new look.
     */
    if (!standstill->note_cause) {
        standstill->asleep = are_all_asleep(survey, now - standstill->since);
        standstill->quiet_passes =
            standstill->asleep == ANSWER_NO ? 0 : standstill->quiet_passes + 1;
        if (standstill->quiet_passes < QUIET_PASSES) {
            standstill->told = false;
            return standstill->quiet_passes > 0;
        }
        if (standstill->quiet_passes == QUIET_PASSES)
            standstill->note_cause = has_timer ? CAUSE_TIMER : find_excuse(survey);
    }
    if (!standstill->note_cause) {
        standstill->told = standstill->told || tell_all_blocked(survey, waits);
        say_still_blocked(standstill);
    } else if (!standstill->told && now - standstill->since >= stall_time) {
        note_standstill(survey, standstill->note_cause);
        standstill->told = true;
    }
    return true;
}
