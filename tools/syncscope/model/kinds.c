#include "model/kinds.h"

static const struct {
    const char *name;
    bool idle;
} kinds[KIND_COUNT] = {
    [KIND_MUTEX] = {"mutex", false},
    [KIND_RWLOCK] = {"rwlock", false},
    [KIND_SPINLOCK] = {"spinlock", false},
    [KIND_ONCE] = {"once", false},
    [KIND_CONDVAR] = {"condvar", true},
    [KIND_SEMAPHORE] = {"semaphore", true},
    [KIND_BARRIER] = {"barrier", true},
    [KIND_JOIN] = {"join", true},
    [KIND_FUTEX] = {"futex", true},
    [KIND_PI_FUTEX] = {"pi-futex", false},
    [KIND_SYNC_MICROLOCK] = {"sync-microlock", false},
    [KIND_SYNC_BITLOCK] = {"sync-bitlock", false},
    [KIND_SYNC_RWLOCK] = {"sync-rwlock", false},
    [KIND_SYNC_ONCE] = {"sync-once", false},
    [KIND_SYNC_CONDVAR] = {"sync-condvar", true},
    [KIND_SYNC_SEMAPHORE] = {"sync-semaphore", true},
    [KIND_SYNC_LATCH] = {"sync-latch", true},
    [KIND_SYNC_ATOMIC] = {"sync-atomic", true},
    [KIND_SYNC_PARK] = {"sync-park", true},
    [KIND_SYNC_MUTEX] = {"sync-mutex", false},
    [KIND_SYNC_BARRIER] = {"sync-barrier", true},
};

const char *kind_name(enum kind kind)
{
    return kinds[kind].name;
}

bool kind_is_idle(enum kind kind)
{
    return kinds[kind].idle;
}
