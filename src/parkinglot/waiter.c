#include "parkinglot/waiter.h"

#include "parkinglot/loan.h"
#include "platform/platform.h"
#include "platform/tsan.h"

void sync_waiter_init(struct sync_waiter *waiter, sync_park_key_t key, int64_t deadline)
{
    *waiter =
        (struct sync_waiter){.kind = key.kind, .deadline = deadline, .thread = pthread_self()};
    SYNC_IMPL_STORE(&waiter->address, (uintptr_t)key.address, RELAXED);
    SYNC_IMPL_STORE(&waiter->deputy, false, RELAXED);
    SYNC_IMPL_STORE(&waiter->away, false, RELAXED);
    SYNC_IMPL_STORE(&waiter->state, SYNC_WAITER_WAITING, RELAXED);
}

enum sync_waiter_state sync_waiter_state(struct sync_waiter *waiter)
{
    /* Pairs with the release in sync_waiter_signal(). */
    const uint32_t state = SYNC_IMPL_LOAD(&waiter->state, ACQUIRE);

    SYNC_TELL_TSAN_ACQUIRE(&waiter->state);
    return (enum sync_waiter_state)state;
}

/* Does a deputy's duty. Returns when to do it again. */
static int64_t recall_loans(const struct sync_waiter *leader)
{
    int64_t next = SYNC_NEVER;

    for (const struct sync_waiter *waiter = leader; waiter <= leader + leader->followers;
         waiter++) {
        if (SYNC_IMPL_LOAD(&waiter->deputy, RELAXED))
            next = sync_earlier(
                next, sync_loan_recall((const void *)SYNC_IMPL_LOAD(&waiter->address, RELAXED)));
    }
    return next;
}

enum sync_waiter_state sync_waiter_sleep(struct sync_waiter *waiter, int64_t deadline)
{
    for (;;) {
        uint32_t expected = SYNC_WAITER_WAITING;

        /* Pairs with the release in sync_waiter_deputize(). */
        (void)SYNC_IMPL_CAS(&waiter->state, &expected, SYNC_WAITER_SLEEPING, ACQUIRE, RELAXED);
        const int64_t next_recall = recall_loans(waiter);
        const enum sync_waiter_state state = sync_waiter_state(waiter);

        if (state == SYNC_WAITER_WAITING)
            continue;
        if (state != SYNC_WAITER_SLEEPING || sync_has_passed(deadline))
            return state;
        sync_platform_sleep(&waiter->state, SYNC_WAITER_SLEEPING,
                            sync_earlier(deadline, next_recall), true);
    }
}

const uint32_t *sync_waiter_signal(struct sync_waiter *waiter, enum sync_waiter_state state)
{
    uint32_t *word = &waiter->state;

    SYNC_TELL_TSAN_RELEASE(word);
    /* Pairs with the acquire in sync_waiter_state(). */
    return SYNC_IMPL_EXCHANGE(word, (uint32_t)state, RELEASE) == SYNC_WAITER_SLEEPING ? word : NULL;
}

bool sync_waiter_kick(const uint32_t *signalled)
{
    return !signalled || sync_platform_wake(signalled);
}

bool sync_waiter_deputize(struct sync_waiter *waiter)
{
    uint32_t *word = &sync_waiter_leader(waiter)->state;

    SYNC_IMPL_STORE(&waiter->deputy, true, RELAXED);
    /* Pairs with the acquire in sync_waiter_sleep(). */
    return SYNC_IMPL_FETCH_AND(word, ~(uint32_t)SYNC_WAITER_SLEEPING, RELEASE) !=
               SYNC_WAITER_SLEEPING ||
           sync_waiter_kick(word);
}
