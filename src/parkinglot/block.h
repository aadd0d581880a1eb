/*
 * The shape of every wait, and the one place that runs the observers and the park hooks.
 *
 *     wait began
 *         spin
 *         before_sleep hooks, sleep, after_wake hooks      with nothing held and in no queue
 *         spin, and so on, if it had to give back what it got
 *     wait ended
 */
#ifndef SYNC_PARKINGLOT_BLOCK_H
#define SYNC_PARKINGLOT_BLOCK_H

#include <sync/parkinglot.h>

#include "platform/cpu.h"
#include "platform/platform.h"

struct sync_block;

struct sync_block_ops {
    /* Tries without sleeping. A wait that times out ends with one call after its deadline. */
    bool (*spin)(struct sync_block *block);
    /* Returns false, holding nothing, at the deadline or when a safepoint has ended a drain. */
    bool (*sleep)(struct sync_block *block);
    /*
     * Lets others have what `sleep` got, since a hook may block. It can run on another thread.
     * Returns whether the wait must start again. NULL if success keeps nothing from anybody.
     */
    bool (*give_back)(struct sync_block *block);
};

/* Values of `grace` that are not times. */
#define SYNC_GRACE_NOT_YET 0 /* give it back before the hooks, but lend it the next time */
#define SYNC_GRACE_NEVER (-1)

/* An interpreter lock that is free is retaken within this. One that is not gets longer loans. */
#define SYNC_GRACE_FIRST SYNC_MILLISECOND

/* Passing a signal on wakes a thread for nothing, so it waits for ten turns of CPython's GIL. */
#define SYNC_GRACE_SIGNAL (50 * SYNC_MILLISECOND)

/* The first member of a primitive's own struct. `sleep` may change `key` and `grace`. */
struct sync_block {
    const struct sync_block_ops *ops;
    sync_park_key_t key;
    int64_t deadline;
    int64_t grace; /* for how long an after_wake hook may keep what `sleep` got; see loan.h */
    struct sync_observed *observed; /* NULL unless an observer saw this wait begin */
};

static inline struct sync_block sync_block_on(const struct sync_block_ops *ops, sync_park_key_t key,
                                              int64_t deadline)
{
    return (struct sync_block){ops, key, deadline, SYNC_GRACE_NOT_YET, NULL};
}

/* Returns false on timeout. */
bool sync_block(struct sync_block *block);

/*
 * A `spin` for a wait that only has to look. It calls `is_over` for as long as the spin history
 * allows, which is just once if this thread's spins on the object keep failing.
 */
bool sync_block_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block));

#endif
