/*
 * Tells an unlock, with one load, whether the profiler wants to hear of it. So a lock that nobody
 * waits for costs no clock reading and no stack capture.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RELEASE_FILTER_H
#define SYNCSCOPE_AGENT_PROFILE_RELEASE_FILTER_H

#include <sync/impl/slot.h>

#include "agent/guard.h"

enum {
    WATCH_BITS = 12,
    WATCH_ALL = 1,           /* every release of the object is wanted */
    WATCH_SAMPLES = 1 << 16, /* only a sample of those that wake a thread is wanted */
};

/* Indexed by the hash of an address: the sum of those values over all objects with that hash. */
extern AGENT_HIDDEN _Atomic uint32_t release_watches[1 << WATCH_BITS];

/* A mutex that this thread holds, and that the woken waiters of a condvar now need; or NULL. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL const volatile void *wanted_mutex;

static inline bool is_wanted_mutex(const volatile void *address)
{
    return address == wanted_mutex && address;
}

/* Returns 0 if no release of the object is wanted. */
static inline uint32_t release_watch(const volatile void *address)
{
    return atomic_load_explicit(&release_watches[sync_impl_hash(address, WATCH_BITS)],
                                memory_order_relaxed) |
           (address == wanted_mutex ? WATCH_ALL : 0);
}

#endif
