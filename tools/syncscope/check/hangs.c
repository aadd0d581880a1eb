#include "check/hangs.h"

#include "check/dossier.h"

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
static void add_last_wake(struct dossier *dossier, const struct open_wait *wait)
{
    const struct last_wake wake = object_details(wait->address, tag_of(wait->grip)).wake;

    if (wake.who.id)
        dossier_deed(dossier, wake.woke_nobody ? VERB_WOKE_NOBODY : VERB_WOKE, wait->address,
                     wait->grip, wake.site, wake.who);
    else if (wait->grip.kind == KIND_CONDVAR || wait->grip.kind == KIND_SEMAPHORE)
        dossier_deed(dossier, VERB_NEVER_WOKEN, wait->address, wait->grip, NULL, wake.who);
}

/* `wanted` is what some other party wants of this one, or NULL. */
static void add_party(struct dossier *dossier, const struct survey *survey, uint32_t row,
                      uint32_t blocker, const volatile void *wanted)
{
    const struct party *party = survey_party(survey, row);
    const struct open_wait *wait = &party->wait;
    const struct who other = blocker == NO_ROW
                                 ? (struct who){0}
                                 : thread_who(party_thread(survey_party(survey, blocker)));

    dossier_thread(dossier, party_thread(party), wanted);
    if (!wait->number)
        return;
    if (wait->grip.kind == KIND_JOIN) {
        dossier_deed(dossier, VERB_JOINS, NULL, wait->grip, wait->stack, other);
    } else if (wait->destroys) {
        dossier_deed(dossier, VERB_WAITS_TO_DESTROY, wait->address, wait->grip, wait->stack, other);
    } else if (wait->mutex && (blocker != NO_ROW || party_thread(party)->watch.retaking_since)) {
        dossier_deed(dossier, VERB_WAITS, wait->mutex, (struct grip){.kind = KIND_MUTEX},
                     wait->stack, other);
    } else {
        dossier_deed(dossier, VERB_WAITS, wait->address, wait->grip, wait->stack, other);
        if (kind_is_idle(wait->grip.kind))
            add_last_wake(dossier, wait);
    }
}

static uint64_t key_of_party(const struct survey *survey, uint32_t row)
{
    return key_of_stacks(survey_party(survey, row)->wait.stack, NULL);
}

static bool open_hang(struct dossier *dossier, enum finding_kind kind, uint64_t key, enum hang hang)
{
    if (hang == HANG_FOR_EVER)
        return dossier_open_blocking(dossier, kind, CAUSE_USUAL, key);
    return dossier_open_excused(dossier, kind, CAUSE_USUAL, key,
                                hang == HANG_WITH_TIMER ? CAUSE_TIMER : CAUSE_USUAL);
}

void report_ring(const struct survey *survey, uint32_t first, enum hang hang)
{
    struct dossier dossier;
    uint64_t key = key_of_party(survey, first);
    uint32_t last = first;

    for (; survey_party(survey, last)->blocker != first; last = survey_party(survey, last)->blocker)
        key += key_of_party(survey, survey_party(survey, last)->blocker);
    if (!open_hang(&dossier, last == first ? FINDING_SELF_DEADLOCK : FINDING_DEADLOCK, key, hang))
        return;

    uint32_t row = first;
    do {
        add_party(&dossier, survey, row, survey_party(survey, row)->blocker,
                  party_needs(survey_party(survey, last)));
        last = row;
    } while ((row = survey_party(survey, row)->blocker) != first);
    dossier_send(&dossier);
}

void report_abandoned(const struct survey *survey, uint32_t waiter, uint32_t holder, enum hang hang)
{
    const bool ended = holder != NO_ROW && survey_party(survey, holder)->life == LIFE_ENDED;
    struct dossier dossier;

    if (!open_hang(&dossier, ended ? FINDING_EXIT_HOLDING_LOCK : FINDING_FORK_HELD_LOCK,
                   ended ? party_thread(survey_party(survey, holder))->finding_key
                         : key_of_party(survey, waiter),
                   hang))
        return;
    add_party(&dossier, survey, waiter, holder, NULL);
    if (holder != NO_ROW)
        add_party(&dossier, survey, holder, NO_ROW, party_needs(survey_party(survey, waiter)));
    dossier_send(&dossier);
}

static uint64_t key_of_all(const struct survey *survey)
{
    uint64_t key = 0;

    for (uint32_t row = 0; row < survey->parties.count; row++)
        key += key_of_party(survey, row);
    return key;
}

/* The oldest thread first, but for the two that are given, which may be NO_ROW. */
static bool send_all(struct dossier *dossier, const struct survey *survey, uint32_t holder,
                     uint32_t waiter)
{
    if (holder != NO_ROW) {
        add_party(dossier, survey, holder, first_blocker(survey, holder),
                  party_needs(survey_party(survey, waiter)));
        add_party(dossier, survey, waiter, holder, NULL);
    }
    for (uint32_t row = survey->parties.count; row-- > 0;) {
        if (row != holder && row != waiter && survey_party(survey, row)->life == LIFE_ALIVE)
            add_party(dossier, survey, row, first_blocker(survey, row), NULL);
    }
    return dossier_send(dossier);
}

static bool waits_on_condvar(const struct party *party)
{
    return party->wait.grip.kind == KIND_CONDVAR || party->wait.grip.kind == KIND_SYNC_CONDVAR;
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
    struct dossier dossier;

    if (dossier_open_blocking(&dossier, header.kind, header.detail, key_of_all(survey)))
        send_all(&dossier, survey, holder, waiter);
}

bool tell_all_blocked(const struct survey *survey, uint64_t key)
{
    uint32_t holder;
    uint32_t waiter;
    struct finding_header header = classify(survey, &holder, &waiter);
    struct dossier dossier;

    header.key = key;
    header.blocks = true;
    dossier_open_as(&dossier, MESSAGE_ALL_BLOCKED, header);
    return send_all(&dossier, survey, holder, waiter);
}

bool tell_waiting(const struct survey *survey)
{
    struct finding_header header = {.kind = NOTE_CUT_SHORT};
    struct dossier dossier;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        if (party->settled && !kind_is_idle(party->wait.grip.kind)) {
            header.detail = CAUSE_LOCK_WAIT;
            if (first_blocker(survey, row) != NO_ROW)
                survey_party(survey, first_blocker(survey, row))->blocks_another = true;
        }
    }
    dossier_open_as(&dossier, MESSAGE_WAITING, header);
    for (uint32_t row = survey->parties.count; row-- > 0;) {
        if (survey_party(survey, row)->settled || survey_party(survey, row)->blocks_another)
            add_party(&dossier, survey, row, first_blocker(survey, row), NULL);
    }
    return dossier_send(&dossier);
}

void note_standstill(const struct survey *survey, enum cause cause)
{
    struct dossier dossier;

    if (dossier_open(&dossier, NOTE_STALL, cause, key_of_all(survey)))
        send_all(&dossier, survey, NO_ROW, NO_ROW);
}

void note_stall(const struct survey *survey, uint32_t waiter)
{
    const volatile void *wanted = NULL;
    struct dossier dossier;
    uint32_t listed[MAX_STALLED_PARTIES];
    size_t count = 0;

    if (!dossier_open(&dossier, NOTE_STALL, CAUSE_USUAL, key_of_party(survey, waiter)))
        return;
    for (uint32_t row = waiter; row != NO_ROW && count < MAX_STALLED_PARTIES;) {
        const uint32_t blocker = first_blocker(survey, row);

        add_party(&dossier, survey, row, blocker, wanted);
        wanted = party_needs(survey_party(survey, row));
        listed[count++] = row;
        row = blocker;
        for (size_t i = 0; i < count; i++)
            row = listed[i] == row ? NO_ROW : row;
    }
    dossier_send(&dossier);
}
