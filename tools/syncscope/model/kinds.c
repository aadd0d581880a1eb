#include "model/kinds.h"

#include <sync/parkinglot.h>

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
    [KIND_STATIC_GUARD] = {"static-guard", false},
    [KIND_ABSL_MUTEX] = {"absl-mutex", false},
    [KIND_GLIB_MUTEX] = {"glib-mutex", false},
    [KIND_FUTURE] = {"future", true},
    [KIND_STREAM_LOCK] = {"stream-lock", false},
    [KIND_LIBC_LOCK] = {"libc-lock", false},
    [KIND_RUST_LOCK] = {"rust-lock", false},
    [KIND_OPENMP_LOCK] = {"openmp-lock", false},
    [KIND_OPENMP_BARRIER] = {"openmp-barrier", true},
    [KIND_PYTHON_GIL] = {"python-gil", false},
    [KIND_PYTHON_LOCK] = {"python-lock", false},
    [KIND_PIPE] = {"pipe", true},
    [KIND_FILE_LOCK] = {"file-lock", false},
    [KIND_CHILD] = {"child", true},
    [KIND_DESCRIPTOR] = {"descriptor", true},
    [KIND_SIGNAL] = {"signal", true},
    [KIND_MEMORY] = {"memory", false},
};

enum kind kind_of_park_kind(uint32_t park_kind, uint8_t *bit)
{
    *bit = 0;
    switch (park_kind) {
    case SYNC_PARK_KIND_ATOMIC:
        return KIND_SYNC_ATOMIC;
    case SYNC_PARK_KIND_MICROLOCK:
        return KIND_SYNC_MICROLOCK;
    case SYNC_PARK_KIND_MUTEX:
        return KIND_SYNC_MUTEX;
    case SYNC_PARK_KIND_CONDVAR:
        return KIND_SYNC_CONDVAR;
    case SYNC_PARK_KIND_ONCE:
        return KIND_SYNC_ONCE;
    case SYNC_PARK_KIND_SEMAPHORE:
        return KIND_SYNC_SEMAPHORE;
    case SYNC_PARK_KIND_LATCH:
        return KIND_SYNC_LATCH;
    case SYNC_PARK_KIND_BARRIER:
        return KIND_SYNC_BARRIER;
    case SYNC_PARK_KIND_RWLOCK_READ:
    case SYNC_PARK_KIND_RWLOCK_WRITE:
    case SYNC_PARK_KIND_RWLOCK_DRAIN:
        return KIND_SYNC_RWLOCK;
    default:
        if (park_kind - SYNC_PARK_KIND_BITLOCK >= 64)
            return KIND_SYNC_PARK;
        *bit = (uint8_t)(park_kind - SYNC_PARK_KIND_BITLOCK);
        return KIND_SYNC_BITLOCK;
    }
}

const char *kind_name(enum kind kind)
{
    return kinds[kind].name;
}

bool kind_is_idle(enum kind kind)
{
    return kinds[kind].idle;
}
