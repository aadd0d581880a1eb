#include "agent/check/survey.h"

#include <sync/impl/lanes.h>

#include "agent/check/holds.h"
#include "agent/glibc.h"
#include "agent/timed_lock.h"

/* Much longer than a thread needs its lock, unless the program has suspended it there. */
#define THREAD_PATIENCE INT64_C(20000000)

enum interest {
    WRITES, /* holds it exclusively, or is the thread that is joined */
    READS,
    WAITS_TO_WRITE,
    INTEREST_COUNT,
};

/* What is waited for has a row with `number` 0 for each interest, which counts the others. */
struct stake {
    struct stake_key {
        uint64_t address;
        uint16_t tag, interest;
        uint32_t number;
    } key;
    uint32_t value; /* that count, or else a party */
};

/* The thread cannot leave its call while we have its lock, so the object is still there. */
static uint32_t read_word(const struct open_wait *wait)
{
    if (wait->mutex)
        return (uint32_t)mutex_state(wait->mutex);
    if (!wait->address)
        return 0;
    switch (wait->mode.kind) {
    case KIND_MUTEX:
        return (uint32_t)mutex_owner(wait->address);
    case KIND_RWLOCK:
        return (uint32_t)rwlock_writer(wait->address);
    case KIND_SPINLOCK:
        return spinlock_may_be_held(wait->address);
    case KIND_SYNC_RWLOCK:
        return __atomic_load_n((const volatile uint32_t *)wait->address, __ATOMIC_RELAXED);
    default:
        return 0;
    }
}

static bool look_at(struct checked_thread *thread, struct party *party)
{
    if (!sync_microlock_trylock(&thread->lock) &&
        !sync_microlock_lock_until(&thread->lock, sync_deadline_after(THREAD_PATIENCE)))
        return false;
    *party = (struct party){
        {(uintptr_t)thread}, thread_life(thread), thread->who.id, .handle = thread->handle};
    if (thread->wait_count)
        party->wait = thread->waits[thread->wait_count - 1];
    if (thread->wait_count > 1) {
        const struct open_wait *outer = &thread->waits[thread->wait_count - 2];

        party->interrupts_other_wait =
            outer->address != party->wait.address && outer->mutex != party->wait.address;
    }
    party->word = read_word(&party->wait);
    sync_microlock_unlock(&thread->lock);
    return true;
}

bool party_still_waits(const struct party *party)
{
    struct party now;

    return look_at(party_thread(party), &now) && now.wait.number == party->wait.number;
}

enum task_call party_call(const struct party *party)
{
    if (party->wait.mode.kind == KIND_SPINLOCK)
        return party->word ? CALL_FUTEX : CALL_OTHER;
    return task_state_of(party->id).call;
}

/* A spinlock does not say whether it is shared. */
bool party_may_be_shared(const struct party *party)
{
    const struct open_wait *wait = &party->wait;

    return (wait->shared || wait->mode.kind == KIND_SPINLOCK) &&
           (is_in_shared_mapping(wait->address) != ANSWER_NO ||
            (wait->mutex && is_in_shared_mapping(wait->mutex) != ANSWER_NO));
}

bool survey_take(struct survey *survey)
{
    *survey = (struct survey){TABLE_OF(struct party), TABLE_OF(struct stake), 0};
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        struct party party;

        if (thread_life(thread) == LIFE_NONE)
            continue;
        if (!look_at(thread, &party))
            party = (struct party){{(uintptr_t)thread}, .life = LIFE_ALIVE};
        if (party.life == LIFE_NONE)
            continue;

        const uint32_t row = table_intern(&survey->parties, &party.key);
        if (row == NO_ROW)
            return false;
        *survey_party(survey, row) = party;
        survey->alive += party.life == LIFE_ALIVE;
    }
    return true;
}

void survey_free(struct survey *survey)
{
    table_clear(&survey->parties);
    table_clear(&survey->stakes);
}

static struct stake_key wanted_by(const struct party *party, enum interest interest)
{
    const struct open_wait *wait = &party->wait;

    return (struct stake_key){wait->mode.kind == KIND_JOIN ? wait->joined
                                                           : (uintptr_t)party_needs(party),
                              wait->mutex ? KIND_MUTEX : tag_of(wait->mode), (uint16_t)interest, 0};
}

static struct stake *stake_at(const struct survey *survey, struct stake_key key)
{
    const uint32_t row = table_find(&survey->stakes, &key);

    return row == NO_ROW ? NULL : table_row(&survey->stakes, row);
}

/* Does nothing unless someone waits for it. */
static bool add_stake(struct survey *survey, struct stake_key key, uint32_t party)
{
    struct stake *head = stake_at(survey, key);

    if (!head)
        return true;
    key.number = ++head->value;

    const uint32_t row = table_intern(&survey->stakes, &key);
    if (row != NO_ROW)
        ((struct stake *)table_row(&survey->stakes, row))->value = party;
    return row != NO_ROW;
}

static bool is_rwlock(const struct party *party)
{
    return party->wait.mode.kind == KIND_RWLOCK || party->wait.mode.kind == KIND_SYNC_RWLOCK;
}

static bool add_stakes(struct survey *survey, uint32_t row)
{
    const struct party *party = survey_party(survey, row);
    bool added = party->life != LIFE_ALIVE ||
                 add_stake(survey, (struct stake_key){party->handle, KIND_JOIN, WRITES, 0}, row);

    if (party->settled && is_rwlock(party) && !party->wait.mode.reads)
        added &= add_stake(survey, wanted_by(party, WAITS_TO_WRITE), row);
    for (size_t at = thread_hold_count(party_thread(party)); at-- > 0;) {
        const struct hold hold = thread_hold(party_thread(party), at);

        if (hold_is_valid(&hold))
            added &= add_stake(survey,
                               (struct stake_key){(uintptr_t)hold.address, tag_of(hold.mode),
                                                  hold.mode.reads ? READS : WRITES, 0},
                               row);
    }
    return added;
}

bool survey_index(struct survey *survey)
{
    bool added = true;

    for (uint32_t row = 0; row < survey->parties.count; row++) {
        const struct party *party = survey_party(survey, row);

        for (enum interest interest = 0;
             party->settled && interest < (is_rwlock(party) ? INTEREST_COUNT : READS); interest++) {
            const struct stake_key key = wanted_by(party, interest);

            added &= !key.address || table_intern(&survey->stakes, &key) != NO_ROW;
        }
    }
    for (uint32_t row = 0; added && row < survey->parties.count; row++)
        added = add_stakes(survey, row);
    return added;
}

static uint32_t party_with(const struct survey *survey, const struct party *waiter,
                           enum interest interest, uint32_t number)
{
    struct stake_key key = wanted_by(waiter, interest);

    key.number = number;

    const struct stake *stake = stake_at(survey, key);
    return stake ? stake->value : NO_ROW;
}

/*
 * For a moment inside its lock and unlock calls, a thread holds a lock with no record of that. So
 * if a handler has interrupted such a call, and waits for a lock that nobody else is known to hold,
 * then its own thread holds it.
 */
static bool interrupts_own_hold(const struct survey *survey, const struct party *party)
{
    const struct open_wait *wait = &party->wait;

    if (!wait->stack || !wait->stack->interrupts_wrapper || party->interrupts_other_wait ||
        wait->mode.kind > KIND_SPINLOCK)
        return false;
    if (wait->mode.kind != KIND_SPINLOCK && party->word)
        return party->word == (uint32_t)party->id;
    return (!is_rwlock(party) || party_with(survey, party, READS, 1) == NO_ROW) &&
           !party_may_be_shared(party);
}

uint32_t survey_next_blocker(const struct survey *survey, uint32_t row, uint32_t *cursor)
{
    const struct party *party = survey_party(survey, row);
    const uint32_t writer = party_with(survey, party, WRITES, 1);
    /* The mutex is recursive and stays held, or the thread is upgrading its hold. */
    const bool is_own =
        writer == row && (party->wait.mutex || party->wait.mode.kind == KIND_SYNC_RWLOCK);

    ++*cursor;
    if (writer != NO_ROW && !is_own)
        return *cursor == 1 ? writer : NO_ROW;
    if (writer == NO_ROW && interrupts_own_hold(survey, party))
        return *cursor == 1 ? row : NO_ROW;
    if (!is_rwlock(party) || (party->wait.mode.reads && !party->wait.yields))
        return NO_ROW;
    /* No writer is waiting for the readers, so the lock has an owner that unchecked code made. */
    if (party->wait.mode.kind == KIND_SYNC_RWLOCK && !(party->word & SYNC_IMPL_RWLOCK_CLOSED))
        return NO_ROW;
    return party_with(survey, party, party->wait.mode.reads ? WAITS_TO_WRITE : READS, *cursor);
}
