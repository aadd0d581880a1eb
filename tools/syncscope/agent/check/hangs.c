#include "agent/check/hangs.h"

#include "agent/check/emit.h"

/* A note follows a waiter's blockers, and theirs, so far. */
enum {
    MAX_STALLED_PARTIES = 8
};

static uint32_t first_blocker(const struct survey *survey, uint32_t row)
{
    return survey_party(survey, row)->settled ? survey_next_blocker(survey, row, &(uint32_t){0})
                                              : NO_ROW;
}

/* Of a libsync object we hear of wakes only from checked code, or if they find a waiter. */
static void add_last_wake(struct finding_builder *finding, const struct open_wait *wait)
{
    const struct last_wake wake = object_details(wait->address, tag_of(wait->mode)).wake;

    if (wake.who.id)
        finding_add_event(finding, wake.woke_nobody ? EVENT_WOKE_NOBODY : EVENT_WOKE, wait->address,
                          wait->mode, wake.site, wake.who);
    else if (wait->mode.kind == KIND_CONDVAR || wait->mode.kind == KIND_SEMAPHORE)
        finding_add_event(finding, EVENT_NEVER_WOKEN, wait->address, wait->mode, NULL, wake.who);
}

/* `wanted` is what some other party wants of this one, or NULL. */
static void add_party(struct finding_builder *finding, const struct survey *survey, uint32_t row,
                      uint32_t blocker, const volatile void *wanted)
{
    const struct party *party = survey_party(survey, row);
    const struct open_wait *wait = &party->wait;
    const struct thread_identity other =
        blocker == NO_ROW ? (struct thread_identity){0}
                          : thread_who(party_thread(survey_party(survey, blocker)));

    finding_add_thread(finding, party_thread(party), wanted);
    if (!wait->number)
        return;
    if (wait->mode.kind == KIND_JOIN) {
        finding_add_event(finding, EVENT_JOINS, NULL, wait->mode, wait->stack, other);
    } else if (wait->destroys) {
        finding_add_event(finding, EVENT_WAITS_TO_DESTROY, wait->address, wait->mode, wait->stack,
                          other);
    } else if (wait->mutex && (blocker != NO_ROW || party_thread(party)->watch.retaking_since)) {
        finding_add_event(finding, EVENT_WAITS, wait->mutex, (struct lock_mode){.kind = KIND_MUTEX},
                          wait->stack, other);
    } else {
        finding_add_event(finding, EVENT_WAITS, wait->address, wait->mode, wait->stack, other);
        if (kind_is_idle(wait->mode.kind))
            add_last_wake(finding, wait);
    }
}

static uint64_t key_of_party(const struct survey *survey, uint32_t row)
{
    return key_of_stacks(survey_party(survey, row)->wait.stack, NULL);
}

static bool open_hang(struct finding_builder *finding, enum finding_kind kind, uint64_t key,
                      enum hang hang)
{
    if (hang == HANG_FOR_EVER)
        return finding_open_blocking(finding, kind, CAUSE_USUAL, key);
    return finding_open_as_note(finding, kind, CAUSE_USUAL, key,
                                hang == HANG_WITH_TIMER ? CAUSE_TIMER : CAUSE_USUAL);
}

void report_ring(const struct survey *survey, uint32_t first, enum hang hang)
{
    struct finding_builder finding;
    uint64_t key = key_of_party(survey, first);
    uint32_t last = first;

    for (; survey_party(survey, last)->blocker != first; last = survey_party(survey, last)->blocker)
        key += key_of_party(survey, survey_party(survey, last)->blocker);
    if (!open_hang(&finding, last == first ? FINDING_SELF_DEADLOCK : FINDING_DEADLOCK, key, hang))
        return;

    uint32_t row = first;
    do {
        add_party(&finding, survey, row, survey_party(survey, row)->blocker,
                  party_needs(survey_party(survey, last)));
        last = row;
    } while ((row = survey_party(survey, row)->blocker) != first);
    finding_send(&finding);
}

void report_abandoned(const struct survey *survey, uint32_t waiter, uint32_t holder, enum hang hang)
{
    const bool ended = holder != NO_ROW && survey_party(survey, holder)->life == LIFE_ENDED;
    struct finding_builder finding;

    if (!open_hang(&finding, ended ? FINDING_EXIT_HOLDING_LOCK : FINDING_FORK_HELD_LOCK,
                   ended ? party_thread(survey_party(survey, holder))->finding_key
                         : key_of_party(survey, waiter),
                   hang))
        return;
    add_party(&finding, survey, waiter, holder, NULL);
    if (holder != NO_ROW)
        add_party(&finding, survey, holder, NO_ROW, party_needs(survey_party(survey, waiter)));
    finding_send(&finding);
}

static uint64_t key_of_all(const struct survey *survey)
{
    uint64_t key = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++)
        key += key_of_party(survey, row);
    return key;
}

/* The oldest thread first, but for the two that are given, which may be NO_ROW. */
static bool send_all(struct finding_builder *finding, const struct survey *survey, uint32_t holder,
                     uint32_t waiter)
{
    if (holder != NO_ROW) {
        add_party(finding, survey, holder, first_blocker(survey, holder),
                  party_needs(survey_party(survey, waiter)));
        add_party(finding, survey, waiter, holder, NULL);
    }
    for (uint32_t row = survey->parties.count; row-- > 0;) {
        if (row != holder && row != waiter && survey_party(survey, row)->life == LIFE_ALIVE)
            add_party(finding, survey, row, first_blocker(survey, row), NULL);
    }
    return finding_send(finding);
}

static bool waits_on_condvar(const struct party *party)
{
    return party->wait.mode.kind == KIND_CONDVAR || party->wait.mode.kind == KIND_SYNC_CONDVAR;
}

/* Finds a condvar's waiter that holds what another thread needs. Gives NO_ROW twice if there is
 * none. */
static struct finding_header classify(const struct survey *survey, uint32_t *holder,
                                      uint32_t *waiter)
{
    for (*waiter = 0; *waiter < survey->parties.count; ++*waiter) {
        const struct party *party = survey_party(survey, *waiter);

        for (uint32_t cursor = 0;
             party->settled && party_needs(party) &&
             (*holder = survey_next_blocker(survey, *waiter, &cursor)) != NO_ROW;) {
            if (waits_on_condvar(survey_party(survey, *holder)))
                return (struct finding_header){.kind = FINDING_DEADLOCK, .detail = CAUSE_CONDVAR};
        }
    }
    *holder = *waiter = NO_ROW;
    return (struct finding_header){.kind = FINDING_STUCK_WAIT};
}

void report_standstill(const struct survey *survey)
{
    uint32_t holder;
    uint32_t waiter;
    const struct finding_header header = classify(survey, &holder, &waiter);
    struct finding_builder finding;

    if (finding_open_blocking(&finding, header.kind, header.detail, key_of_all(survey)))
        send_all(&finding, survey, holder, waiter);
}

bool tell_all_blocked(const struct survey *survey, uint64_t key)
{
    uint32_t holder;
    uint32_t waiter;
    struct finding_header header = classify(survey, &holder, &waiter);
    struct finding_builder finding;

    header.key = key;
    header.blocks = true;
    finding_open_as(&finding, MESSAGE_ALL_BLOCKED, header);
    return send_all(&finding, survey, holder, waiter);
}

bool tell_waiting(const struct survey *survey)
{
    struct finding_header header = {.kind = NOTE_CUT_SHORT};
    struct finding_builder finding;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (party->settled && !kind_is_idle(party->wait.mode.kind)) {
            header.detail = CAUSE_LOCK_WAIT;
            if (first_blocker(survey, row) != NO_ROW)
                survey_party(survey, first_blocker(survey, row))->blocks_another = true;
        }
    }
    finding_open_as(&finding, MESSAGE_WAITING, header);
    for (uint32_t row = survey->parties.count; row-- > 0;) {
        if (survey_party(survey, row)->settled || survey_party(survey, row)->blocks_another)
            add_party(&finding, survey, row, first_blocker(survey, row), NULL);
    }
    return finding_send(&finding);
}

void note_standstill(const struct survey *survey, enum cause cause)
{
    struct finding_builder finding;

    if (finding_open(&finding, NOTE_STALL, cause, key_of_all(survey)))
        send_all(&finding, survey, NO_ROW, NO_ROW);
}

void note_stall(const struct survey *survey, uint32_t waiter)
{
    const volatile void *wanted = NULL;
    struct finding_builder finding;
    uint32_t listed[MAX_STALLED_PARTIES];
    size_t count = 0;

    if (!finding_open(&finding, NOTE_STALL, CAUSE_USUAL, key_of_party(survey, waiter)))
        return;
    for (uint32_t row = waiter; row != NO_ROW && count < MAX_STALLED_PARTIES;) {
        const uint32_t blocker = first_blocker(survey, row);

        add_party(&finding, survey, row, blocker, wanted);
        wanted = party_needs(survey_party(survey, row));
        listed[count++] = row;
        row = blocker;
        for (size_t i = 0; i < count; i++)
            row = listed[i] == row ? NO_ROW : row;
    }
    finding_send(&finding);
}
