/*
 * Tells what a thread that sleeps in libsync waits for, from memory alone. Such a thread has its
 * waiter on its own stack, and sync/impl/layout.h describes that.
 */
#ifndef SYNCSCOPE_ANALYSIS_PARKED_H
#define SYNCSCOPE_ANALYSIS_PARKED_H

#include <stddef.h>

#include <sync/impl/layout.h>

#include "model/kinds.h"

/* A copy of libsync in some process, which may be the caller's. */
struct libsync_copy {
    struct sync_impl_layout layout;
    /* It must accept any address, and return false if the memory cannot be read. */
    bool (*read)(void *process, uint64_t address, void *bytes, size_t size);
    void *process;
};

struct futex_sleeper {
    uint64_t handle; /* its pthread_t */
    uint64_t stack_pointer;
    uint64_t word; /* on which it sleeps */
};

struct parked_wait {
    uint64_t waiter;
    uint64_t address; /* of the object */
    enum kind kind;
    uint8_t bit; /* of a bit lock */
    bool reads, has_deadline;
};

/* For a waiter whose address is known. */
void parked_read_wait(const struct libsync_copy *copy, uint64_t waiter, struct parked_wait *wait);

/* Returns false if that copy of libsync is not what has put the thread to sleep. */
bool parked_find_wait(const struct libsync_copy *copy, struct futex_sleeper sleeper,
                      struct parked_wait *wait);

/* The SYNC_IMPL_MUTEX_THREAD bits of the thread pointer or task that owns a sync_mutex_t, or 0. */
uint64_t parked_mutex_owner(const struct libsync_copy *copy, uint64_t mutex);

#endif
