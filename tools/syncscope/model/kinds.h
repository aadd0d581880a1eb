/* The kinds of object that a thread can wait for. Files store the numbers, so add at the end. */
#ifndef SYNCSCOPE_MODEL_KINDS_H
#define SYNCSCOPE_MODEL_KINDS_H

#include <stdbool.h>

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
    KIND_COUNT,
};

const char *kind_name(enum kind kind);

/* Whether a wait for it is a wait for work or for an event, and so is not contention. */
bool kind_is_idle(enum kind kind);

#endif
