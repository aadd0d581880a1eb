/*
 * The rwlock's word. sync/impl/lanes.h explains the lanes.
 *
 *   bits     name      set by                                cleared by
 *   0        OWNED     a writer or the upgradable holder     its unlock. It is a bit lock
 *   1        CLOSED    the owner, to keep new readers out    its write unlock, or its giving up
 *   2..3     STAMP     whoever makes a waiter the owner      the owner, once its wait is over
 *   4..15    LANES     a reader in that lane                 a writer, once the readers have left
 *   16..31   count     a reader that has no lane entry       its unlock
 *
 * A write hold is OWNED and CLOSED, and nothing else. Nobody but the owner adds a reader or a lane
 * while the word is CLOSED.
 *
 * An owner that has yet to wake, or whose readers have yet to drain, is still a waiter, which a
 * child of fork must drop. So STAMP differs from the parent's and the grandparent's, and whoever
 * finds an old one clears that owner's bits.
 */
#ifndef SYNC_PRIMITIVES_RWWORD_H
#define SYNC_PRIMITIVES_RWWORD_H

#include <sync/rwlock.h>

#include "microlock/lockword.h"
#include "parkinglot/process.h"
#include "platform/cpu.h"

#define SYNC_RW_OWNED 0x1U
#define SYNC_RW_CLOSED SYNC_IMPL_RWLOCK_CLOSED
#define SYNC_RW_STAMP 0xcU
#define SYNC_RW_FIRST_LANE 0x10U
#define SYNC_RW_LANES 0xfff0U
#define SYNC_RW_READER 0x10000U
#define SYNC_RW_READERS 0xffff0000U

/* The token of a parked reader that is to be let in, and then that of one that has been. */
#define SYNC_RW_STARVING 1U
#define SYNC_RW_ADMITTED 2U

enum {
    SYNC_LANE_COUNT = 12
};

struct sync_lane {
    /* Apart by two lines, since processors fetch them in pairs. */
    _Alignas(2 * SYNC_CACHE_LINE) uintptr_t entries[1 << SYNC_IMPL_LANE_BITS];
};

extern __attribute__((visibility("hidden"))) struct sync_lane sync_lanes[SYNC_LANE_COUNT];

static inline uint32_t sync_rw_read(const sync_rwlock_t *lock)
{
    return SYNC_IMPL_LOAD(&lock->impl_state, RELAXED);
}

/*
 * Whether the calling thread holds the lock through a lane. A claim that the word does not name is
 * left from a lock that was zeroed while held, as a fork handler may do. No writer looks at it.
 */
static inline bool sync_rw_is_in_lane(const sync_rwlock_t *lock)
{
    return sync_impl_lane_is_claimed(&lock->impl_state) &&
           (sync_rw_read(lock) & SYNC_IMPL_MINE(sync_impl_this_reader).lane_bit);
}

/* Gives the calling thread, which has no claims, the next lane in turn. */
void sync_rw_change_lane(void);

/* Before a counted read hold, whose unlock would take such a claim for its own. */
static inline void sync_rw_drop_stale_claim(const sync_rwlock_t *lock)
{
    if (sync_impl_lane_is_claimed(&lock->impl_state) && !sync_rw_is_in_lane(lock))
        sync_impl_lane_withdraw(&lock->impl_state);
}

static inline uint32_t sync_rw_stamp(void)
{
    return (sync_process_generation() % 3 + 1) << 2;
}

static inline struct sync_lockword sync_rw_owner_lock(const sync_rwlock_t *lock)
{
    return (struct sync_lockword){SYNC_BITLOCK((uint32_t *)&lock->impl_state, 0), NULL,
                                  SYNC_PARK_KIND_RWLOCK_WRITE, sync_rw_stamp()};
}

/* By a try that found the lock taken. Returns whether that was a parent's waiter, now gone. */
bool sync_rw_drop_parents_waiter(sync_rwlock_t *lock);

#endif
