/* A blocking call of a primitive, as that primitive describes it to the wait loop in loop.h. */
#ifndef SYNC_WAIT_BLOCK_H
#define SYNC_WAIT_BLOCK_H

#include <sync/parkinglot.h>

#include "platform/platform.h"

struct sync_block;

/* `spin` and `sleep` return true when the wait has succeeded, as when the caller has the lock. */
struct sync_block_ops {
    /* Tries without sleeping. A wait that times out ends with one call after its deadline. */
    bool (*spin)(struct sync_block *block);
    /*
     * Queues and sleeps. It returns false, holding nothing, at the deadline, or when a safepoint
     * request has interrupted an rwlock's writer.
     */
    bool (*sleep)(struct sync_block *block);
    /*
     * Lets other threads have what `sleep` got, because this one is about to run a hook that may
     * block. It can be called on another thread, by the revoker of a lease. Returns whether the
     * wait must start again. It is NULL if a successful wait keeps nothing from other threads.
     */
    bool (*give_back)(struct sync_block *block);
};

/* Values of `lease_time` that are not times. */
#define SYNC_LEASE_NOT_YET 0  /* give back before the hooks this time, and take a lease the next */
#define SYNC_LEASE_NEVER (-1) /* always give back before the hooks */

/* A hook retakes a free interpreter lock within this time. Slower hooks get longer leases later. */
#define SYNC_LEASE_FIRST_TIME SYNC_MILLISECOND

/*
 * To revoke the lease on a signal wakes a second thread, perhaps for nothing. So that lease is
 * long: ten switch intervals of CPython's GIL.
 */
#define SYNC_LEASE_SIGNAL_TIME (50 * SYNC_MILLISECOND)

/* The first member of a primitive's own struct. `sleep` may change `key` and `lease_time`. */
struct sync_block {
    const struct sync_block_ops *ops;
    sync_park_key_t key;
    int64_t deadline;
    int64_t lease_time; /* for how long an after_wake hook may keep what `sleep` got: see lease.h */
    struct sync_observed *observed; /* NULL unless an observer saw this wait begin */
};

static inline struct sync_block sync_block_on(const struct sync_block_ops *ops, sync_park_key_t key,
                                              int64_t deadline)
{
    return (struct sync_block){ops, key, deadline, SYNC_LEASE_NOT_YET, NULL};
}

#endif
