/* The kinds of object that a thread can wait for. Files store the numbers, so add at the end. */
#ifndef SYNCSCOPE_MODEL_KINDS_H
#define SYNCSCOPE_MODEL_KINDS_H

#include <stdbool.h>
#include <stdint.h>

enum kind {
    KIND_MUTEX, /* this and the next few cover both pthread's type and C11's */
    KIND_RWLOCK,
    KIND_SPINLOCK,
    KIND_ONCE,
    KIND_CONDVAR,
    KIND_SEMAPHORE,
    KIND_BARRIER,
    KIND_JOIN,
    KIND_FUTEX,
    KIND_PI_FUTEX,
    KIND_SYNC_MICROLOCK,
    FIRST_SYNC_KIND = KIND_SYNC_MICROLOCK,
    KIND_SYNC_BITLOCK,
    KIND_SYNC_RWLOCK,
    KIND_SYNC_ONCE,
    KIND_SYNC_CONDVAR,
    KIND_SYNC_SEMAPHORE,
    KIND_SYNC_LATCH,
    KIND_SYNC_ATOMIC,
    KIND_SYNC_PARK, /* a program's own use of the parking lot */
    KIND_SYNC_MUTEX,
    KIND_SYNC_BARRIER,
    KIND_STATIC_GUARD,
    KIND_ABSL_MUTEX,
    KIND_GLIB_MUTEX,
    KIND_FUTURE,
    KIND_STREAM_LOCK,
    KIND_LIBC_LOCK, /* one of glibc's own that records no owner, such as malloc's */
    KIND_RUST_LOCK,
    KIND_OPENMP_LOCK,
    KIND_OPENMP_BARRIER,
    KIND_PYTHON_GIL,
    KIND_PYTHON_LOCK,
    KIND_PIPE,
    KIND_FILE_LOCK,
    KIND_CHILD,
    KIND_DESCRIPTOR, /* one or more, in an explored run */
    KIND_SIGNAL,     /* any, in an explored run */
    KIND_MEMORY,     /* what the accesses of a data race touch */
    KIND_COUNT,
};

static inline bool kind_is_libsyncs(enum kind kind)
{
    return kind >= FIRST_SYNC_KIND && kind <= KIND_SYNC_BARRIER;
}

/* The locks of other libraries whose holds the checker records, and checks only for hangs. */
static inline bool kind_is_foreign(enum kind kind)
{
    return kind >= KIND_STATIC_GUARD && kind <= KIND_GLIB_MUTEX;
}

/* Whether the profiler sees such a lock being taken, and not only being waited for. */
static inline bool kind_has_timed_holds(enum kind kind)
{
    return kind <= KIND_ONCE || kind == KIND_OPENMP_LOCK;
}

/* The kind of libsync's object that has waiters of that SYNC_PARK_KIND_. It sets *bit too. */
enum kind kind_of_park_kind(uint32_t park_kind, uint8_t *bit);

const char *kind_name(enum kind kind);

/* Whether a wait for it is a wait for work or for an event, and so is not contention. */
bool kind_is_idle(enum kind kind);

#endif
