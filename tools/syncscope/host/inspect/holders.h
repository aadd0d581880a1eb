/* Who is in the way of a wait, and how an owner that a lock records is matched to a thread. */
#ifndef SYNCSCOPE_HOST_INSPECT_HOLDERS_H
#define SYNCSCOPE_HOST_INSPECT_HOLDERS_H

#include "host/inspect/target.h"
#include "model/thread_snapshot.h"

struct holder {
    struct target *target;
    struct task *task; /* NULL if any thread of the process will do */
    uint32_t clause;
};

/*
 * The wait ends once some holder of every clause has acted. So a pipe's writers form one clause,
 * and each of an rwlock's readers has a clause to itself. The holders of a clause are adjacent.
 */
struct holders {
    struct holder *list;
    size_t count;
    bool is_inferred;

    /* Unless this is THREAD_IS_ALIVE the owner is gone, and the list is empty. */
    enum liveness liveness;
    pid_t gone_id; /* or 0 */
    /* Short-lived threads could each have had its pointer. So the waiter must not have woken at
     * all. */
    bool may_be_reused;

    /*
     * The lock names a thread from before the process was forked. That one is lost, unless it did
     * the fork and is now the main thread. The list has the main thread, as the only hope.
     */
    bool predates_fork;
    bool is_interrupted; /* the holder is the code that the waiter's own handler interrupted */
    bool is_last_resort; /* a waiter is taken for the holder only since nobody else seems to be */
    bool is_no_obstacle; /* they are worth naming, but a signal handler can end the wait too */
    uint32_t node;       /* its row in the wait-for graph */
};

struct holders *holders_new(struct inspection *inspection);
void holders_add(struct holders *holders, struct holder holder);

struct holders *holders_of_task(struct task *holder);
struct holders *holders_gone(struct inspection *inspection, enum liveness liveness, pid_t id);

/*
 * The one set for all who wait for the same thing, so that N waiters behind M holders take N + M
 * steps. `key` names that thing. *is_new says whether the caller must fill the set in.
 */
struct holders_key {
    uint64_t kind, object, variant, process;
};

struct holders *holders_shared(struct inspection *inspection, struct holders_key key, bool *is_new);

/* Drops those sets, so that each is looked up afresh. */
void holders_forget(struct inspection *inspection);

/* For a lock that records its owner's thread id. NULL if that cannot be decided. */
struct holders *holders_by_id(struct task *waiter, pid_t owner);

/* The same for one that records its owner's thread pointer. */
struct holders *holders_by_pointer(struct task *waiter, uint64_t owner);

/* Gives every task its thread pointer. Returns false if some task's cannot be found. */
bool find_thread_pointers(struct target *target);

/* It also knows that of a thread which has ended, or has started since the list was read. */
bool is_thread_pointer(struct target *target, uint64_t address);

/* Either may be NULL. */
bool same_holders(const struct holders *one, const struct holders *other);

#endif
