/* The word is the count and nothing else. Who waits is the lobby's business. */
#include <sync/semaphore.h>

#include "parkinglot/block.h"
#include "parkinglot/lobby.h"

static sync_semaphore_t *semaphore_of(const struct sync_block *block)
{
    return (sync_semaphore_t *)block->key.address;
}

static bool takes_permit(struct sync_block *block)
{
    return sync_impl_semaphore_take(semaphore_of(block));
}

static bool semaphore_spin(struct sync_block *block)
{
    return sync_block_spin_for_answer(block, takes_permit);
}

static bool semaphore_sleep(struct sync_block *block)
{
    const uint32_t *word = &semaphore_of(block)->impl_count;
    int64_t starving_at = sync_platform_now() + SYNC_LOBBY_TURN_TIME;
    bool taken;

    sync_lobby_enter(word);
    /* Every wake is followed by a try, even at the deadline, so that none is used up. */
    while (!(taken = SYNC_IMPL_LOAD(word, SEQ_CST) != 0 && takes_permit(block)) &&
           !sync_has_passed(block->deadline)) {
        const bool starving = sync_has_passed(starving_at);

        if (starving)
            starving_at = sync_platform_now() + SYNC_LOBBY_TURN_TIME;
        if ((taken = sync_lobby_sleep(word, block->deadline, starving)))
            break;
    }
    sync_lobby_leave(word);
    return taken;
}

/* A semaphore that is full has no use for it. */
static bool semaphore_give_back(struct sync_block *block)
{
    return sync_impl_semaphore_release(semaphore_of(block), 1);
}

bool sync_impl_semaphore_wait(sync_semaphore_t *semaphore, sync_deadline_t deadline)
{
    static const struct sync_block_ops ops = {semaphore_spin, semaphore_sleep, semaphore_give_back};
    struct sync_block block = sync_block_on(
        &ops, sync_park_key(semaphore, SYNC_PARK_KIND_SEMAPHORE), deadline.nanoseconds);

    /* Its sleepers are in no queue, so a loan would have no deputy. */
    block.grace = SYNC_GRACE_NEVER;
    return sync_block(&block);
}

bool sync_impl_semaphore_release(sync_semaphore_t *semaphore, uint32_t count)
{
    uint32_t *word = &semaphore->impl_count;
    /* A picked sleeper bypasses the word, and gets the earlier releases through this acquire. */
    uint32_t old = SYNC_IMPL_LOAD(word, ACQUIRE);

    if (count == 0 || (count == 1 && old == 0 && sync_lobby_pick(word)))
        return true;
    do {
        if ((uint64_t)old + count > SYNC_SEMAPHORE_MAX)
            return false;
        /* Pairs with the acquire in sync_impl_semaphore_take(), and with the lobby's sleepers. */
    } while (!SYNC_IMPL_CAS(word, &old, old + count, SEQ_CST, RELAXED));
    sync_lobby_wake(word, count);
    return true;
}

/* It may be in a signal handler, so it cannot look up a name. */
void sync_impl_semaphore_check(const sync_semaphore_t *semaphore, const char *operation)
{
    if ((uintptr_t)semaphore % sizeof *semaphore != 0)
        sync_platform_die(operation, semaphore, -1, "the semaphore is not aligned to 4 bytes");
    if (SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED) > SYNC_SEMAPHORE_MAX)
        sync_platform_die(operation, semaphore, -1,
                          "the count is negative or above SYNC_SEMAPHORE_MAX");
}
