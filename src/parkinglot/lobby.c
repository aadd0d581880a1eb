#include "parkinglot/lobby.h"

#include <sync/impl/slot.h>
#include <sync/impl/thread_local.h>

#include "parkinglot/process.h"
#include "platform/cpu.h"

enum {
    LOBBY_BITS = 8
};

/* What `claim` holds when it is not the address that the claimant waits on. */
enum {
    UNCLAIMED,
    PICKED,
    DISMISSED,
};

static struct lobby {
    _Alignas(SYNC_CACHE_LINE) uint32_t sleepers;
    uint32_t bell; /* the claimant's futex word, which changes after `claim` does */
    uintptr_t claim;
    int64_t next_turn;
} lobbies[1 << LOBBY_BITS];

/* Atomic, for a signal handler. It must not pick its own thread, since it may never return. */
static SYNC_IMPL_THREAD_LOCAL uint8_t may_be_claimant;

static struct lobby *lobby_of(const uint32_t *word)
{
    return &lobbies[sync_impl_hash(word, LOBBY_BITS)];
}

void sync_lobby_enter(const uint32_t *word)
{
    sync_process_check_fork();
    (void)SYNC_IMPL_FETCH_ADD(&lobby_of(word)->sleepers, 1, SEQ_CST);
}

void sync_lobby_leave(const uint32_t *word)
{
    (void)SYNC_IMPL_FETCH_ADD(&lobby_of(word)->sleepers, UINT32_MAX, RELAXED);
}

static void ring(struct lobby *lobby)
{
    /* Pairs with the acquire of `bell` in await_answer(). */
    (void)SYNC_IMPL_FETCH_ADD(&lobby->bell, 1, RELEASE);
    sync_platform_wake(&lobby->bell, 1);
}

static bool answer_claim(struct lobby *lobby, uintptr_t claim, uintptr_t answer)
{
    /* Pairs with the acquire of `claim` in sync_lobby_sleep(). */
    if (!SYNC_IMPL_CAS(&lobby->claim, &claim, answer, RELEASE, RELAXED))
        return false;
    ring(lobby);
    return true;
}

static void await_answer(struct lobby *lobby, const uint32_t *word, int64_t deadline)
{
    for (;;) {
        const uint32_t rings = SYNC_IMPL_LOAD(&lobby->bell, ACQUIRE);

        if (SYNC_IMPL_LOAD(&lobby->claim, RELAXED) != (uintptr_t)word ||
            SYNC_IMPL_LOAD(word, SEQ_CST) != 0 || sync_has_passed(deadline))
            return;
        sync_platform_sleep(&lobby->bell, rings, deadline, false);
    }
}

static bool make_claim(struct lobby *lobby, const uint32_t *word)
{
    uintptr_t other = UNCLAIMED;

    if (!sync_has_passed(SYNC_IMPL_LOAD(&lobby->next_turn, RELAXED)))
        return false;
    if (SYNC_IMPL_CAS(&lobby->claim, &other, (uintptr_t)word, SEQ_CST, RELAXED))
        return true;
    /* A claimant on a word that nobody writes must not keep the lobby for ever. */
    if (other > DISMISSED && other != (uintptr_t)word)
        (void)answer_claim(lobby, other, DISMISSED);
    return false;
}

bool sync_lobby_sleep(const uint32_t *word, int64_t deadline, bool starving)
{
    struct lobby *lobby = lobby_of(word);
    bool picked = false;

    SYNC_IMPL_STORE(&SYNC_IMPL_MINE(may_be_claimant), starving, RELAXED);
    if (starving && make_claim(lobby, word)) {
        await_answer(lobby, word, deadline);
        /* Pairs with the release in answer_claim(). */
        picked = SYNC_IMPL_EXCHANGE(&lobby->claim, UNCLAIMED, ACQUIRE) == PICKED;
    } else {
        sync_platform_sleep(word, 0, deadline, false);
    }
    SYNC_IMPL_STORE(&SYNC_IMPL_MINE(may_be_claimant), false, RELAXED);
    if (picked)
        SYNC_IMPL_STORE(&lobby->next_turn, sync_platform_now() + SYNC_LOBBY_TURN_TIME, RELAXED);
    return picked;
}

bool sync_lobby_pick(const uint32_t *word)
{
    struct lobby *lobby = lobby_of(word);

    return SYNC_IMPL_LOAD(&lobby->claim, RELAXED) == (uintptr_t)word &&
           !SYNC_IMPL_LOAD(&SYNC_IMPL_MINE(may_be_claimant), RELAXED) &&
           !sync_process_has_parents_table() && answer_claim(lobby, (uintptr_t)word, PICKED);
}

void sync_lobby_wake(const uint32_t *word, uint32_t count)
{
    struct lobby *lobby = lobby_of(word);

    if (SYNC_IMPL_LOAD(&lobby->sleepers, SEQ_CST) == 0 || sync_process_has_parents_table())
        return;

    const uintptr_t claim = SYNC_IMPL_LOAD(&lobby->claim, SEQ_CST);
    /* Whoever has answered it already may be the thread that we interrupted, before it rang. */
    if (claim == (uintptr_t)word ? !answer_claim(lobby, claim, DISMISSED)
                                 : claim == PICKED || claim == DISMISSED)
        ring(lobby);
    sync_platform_wake(word, count);
}

void sync_lobby_forget_all(void)
{
    for (struct lobby *lobby = lobbies; lobby < lobbies + (1 << LOBBY_BITS); lobby++) {
        if (SYNC_IMPL_LOAD(&lobby->sleepers, RELAXED)) {
            SYNC_IMPL_STORE(&lobby->sleepers, 0, RELAXED);
            SYNC_IMPL_STORE(&lobby->claim, UNCLAIMED, RELAXED);
        }
    }
}
