/*
 * The fibers that are parked in libsync. No system call shows one, so they are found by a walk of
 * the parking lot, which sync/impl/layout.h describes.
 *
 * A fiber's state is made to look like that of a thread in a futex call. In place of a count of
 * switches it has its waiter's ticket, which is never issued twice. So two equal states show that
 * the fiber was in one wait all the time between them, and has released no lock.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_FIBERS_H
#define SYNCSCOPE_HOST_INSPECT_FIBERS_H

#include <sync/impl/bias.h>

#include "analysis/parked.h"
#include "host/inspect/target.h"
#include "model/finding.h"

/* A copy of libsync to which a parker has been added. */
struct parking_lot {
    struct libsync_copy copy;
    bool is_pthread; /* it is libsync-pthread.so */
};

struct fiber {
    uint64_t handle;               /* what its parker calls it */
    const struct parking_lot *lot; /* NULL if it was not found parked. It then has only a handle */
    struct parked_wait wait;
    uint64_t word, ticket;      /* of its wakeup and its waiter */
    uint64_t owner;             /* of its sync_mutex_t, at some time in that wait */
    unsigned round;             /* of the inspection, in which that was read */
    struct shared_stack *stack; /* or NULL, if no stacks are wanted */
};

/* The bits of a handle that a sync_mutex_t records. They tell any two fibers apart. */
static inline uint64_t fiber_key(uint64_t handle)
{
    return handle & SYNC_IMPL_MUTEX_THREAD;
}

/* Whether it is a fiber that is known only as a lock's holder. No iterator visits such a task. */
static inline bool task_is_unseen(const struct task *task)
{
    return task->fiber && !task->fiber->lot;
}

/* Fills in the target's fields for fibers. Only the first call does anything. */
void fibers_find(struct target *target);
void fibers_free(struct target *target);

/* The fiber with that handle or key. If none was found parked, it adds one that is unseen. */
struct task *fiber_at(struct target *target, uint64_t handle);

/* Reads a parked fiber afresh. It is in no call if it is running or its wait has ended. */
struct task_state fiber_state(const struct task *task);

struct finding_stack fiber_named_stack(struct task *task);

#endif
