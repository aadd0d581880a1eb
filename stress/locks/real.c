#include "stress/stress.h"

/* The other bits of the byte stay zero. */
#define AS_BIT(byte) SYNC_BITLOCK((uint8_t *)(byte), 5)
#define AS_MICRO(byte) ((sync_microlock_t *)(byte))

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool microlock_wait_until(void *condvar, void *byte,
                                                                sync_deadline_t deadline)
{
    return sync_condvar_wait_until(condvar, byte, deadline);
}

void wake_condvar(void *condvar, bool all)
{
    (all ? sync_condvar_broadcast : sync_condvar_signal)(condvar);
}

#define DEFINE_LOCK_TYPE(kind, as, ...)                                                      \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void kind##_lock(void *byte)                       \
    {                                                                                        \
        sync_##kind##_lock(as(byte));                                                        \
    }                                                                                        \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS bool kind##_lock_until(void *byte,                 \
                                                                 sync_deadline_t deadline)   \
    {                                                                                        \
        return sync_##kind##_lock_until(as(byte), deadline);                                 \
    }                                                                                        \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS bool kind##_trylock(void *byte)                    \
    {                                                                                        \
        return sync_##kind##_trylock(as(byte));                                              \
    }                                                                                        \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void kind##_unlock(void *byte)                     \
    {                                                                                        \
        sync_##kind##_unlock(as(byte));                                                      \
    }                                                                                        \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void kind##_unlock_fair(void *byte)                \
    {                                                                                        \
        sync_##kind##_unlock_fair(as(byte));                                                 \
    }                                                                                        \
    const struct lock_type kind##_type = {kind##_lock,   kind##_lock_until,  kind##_trylock, \
                                          kind##_unlock, kind##_unlock_fair, __VA_ARGS__}

DEFINE_LOCK_TYPE(microlock, AS_MICRO, microlock_wait_until, .wake = wake_condvar);
DEFINE_LOCK_TYPE(bitlock, AS_BIT, .wait_until = NULL);
