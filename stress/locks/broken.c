/* Locks with one known fault each. --self-test checks that the scenarios catch them. */
#include "stress/stress.h"

static bool take(void *byte)
{
    return __atomic_exchange_n((uint8_t *)byte, 1, __ATOMIC_ACQUIRE) == 0;
}

static void give_back(void *byte)
{
    __atomic_store_n((uint8_t *)byte, 0, __ATOMIC_RELEASE);
    sync_atomic_notify_all(byte);
}

static bool keep_trying(bool (*try_once)(void *), void *byte, sync_deadline_t deadline)
{
    while (!try_once(byte)) {
        if (!sync_atomic_wait_until_u8(byte, 1, deadline))
            return false;
    }
    return true;
}

#define DEFINE_LOCK_TYPE(name, try_once, unlock)                                \
    static bool name##_until(void *byte, sync_deadline_t deadline)              \
    {                                                                           \
        return keep_trying(try_once, byte, deadline);                           \
    }                                                                           \
    static void name(void *byte)                                                \
    {                                                                           \
        (void)name##_until(byte, sync_deadline_never());                        \
    }                                                                           \
    const struct lock_type name##_type = {name, name##_until, try_once, unlock, \
                                          .unlock_fair = unlock}

/* Reads the aligned word around its byte, as a lock must that waits on a futex directly. */
static bool take_wide(void *byte)
{
    const uintptr_t address = (uintptr_t)byte;

    (void)__atomic_load_n((volatile uint32_t *)(address - address % 4), __ATOMIC_RELAXED);
    return take(byte);
}

DEFINE_LOCK_TYPE(wide_lock, take_wide, give_back);

/* Its unlock wakes timed waiters, and forgets these. */
static void forgetful_lock(void *byte)
{
    while (!take(byte))
        (void)sync_parkinglot_park(sync_park_key(byte, 0), NULL, sync_deadline_never(), NULL);
}

static bool forgetful_lock_until(void *byte, sync_deadline_t deadline)
{
    return keep_trying(take, byte, deadline);
}

const struct lock_type forgetful_lock_type = {forgetful_lock, forgetful_lock_until, take, give_back,
                                              .unlock_fair = give_back};

/* Lets every 64th caller in regardless. */
static bool take_leaky(void *byte)
{
    static _Thread_local unsigned calls;

    return take(byte) || ++calls % 64 == 0;
}

DEFINE_LOCK_TYPE(leaky_lock, take_leaky, give_back);

/* On x86 this is the same instruction, so that only TSan can tell. */
static void give_back_unordered(void *byte)
{
    __atomic_store_n((uint8_t *)byte, 0, __ATOMIC_RELAXED);
    sync_atomic_notify_all(byte);
}

DEFINE_LOCK_TYPE(unordered_lock, take, give_back_unordered);
