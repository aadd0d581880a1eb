/*
 * Finds the waits in a wait-for graph that can never end: cycles, and locks whose owner is gone.
 *
 * A snapshot of a live process cannot show everything: a waiter may be running a signal handler, or
 * its wake-up may be on the way. So the search gives one candidate at a time, and the caller may
 * check it against the process before it accepts it:
 *
 *     while (deadlock_search_next(&search, &deadlock)) {
 *         if (is_confirmed(&deadlock))
 *             deadlock_search_mark(&search, deadlock.threads[0]);
 *     }
 *
 * Every thread that waits for a marked one, directly or not, is then marked too, and is in no later
 * candidate. The search is depth first, and follows each edge once.
 */
#ifndef SYNCSCOPE_ANALYSIS_DEADLOCK_H
#define SYNCSCOPE_ANALYSIS_DEADLOCK_H

#include "analysis/wait_graph.h"
#include "model/finding_kinds.h"

struct deadlock {
    /*
     * FINDING_DEADLOCK or FINDING_SELF_DEADLOCK: each of `threads` waits for the next, and the last
     * for the first.
     *
     * FINDING_EXIT_HOLDING_LOCK or FINDING_FORK_HELD_LOCK: the one thread waits for `gone_owner`.
     */
    enum finding_kind kind;
    const uint32_t *threads; /* valid until the next call on the search */
    uint32_t count;
    uint32_t gone_owner; /* NO_ROW for a cycle, or if the snapshot does not show who it was */
};

static inline bool deadlock_is_cycle(const struct deadlock *deadlock)
{
    return deadlock->kind == FINDING_DEADLOCK || deadlock->kind == FINDING_SELF_DEADLOCK;
}

/* Its fields are private. */
struct deadlock_search {
    const struct wait_graph *graph;
    struct search_node *nodes; /* one for each thread */
    uint32_t *path;            /* from the root to the thread that is being visited */
    uint32_t depth, next_root;
};

/*
 * The graph must outlast the search. Returns false if there is no memory. deadlock_search_end()
 * must follow in either case.
 */
bool deadlock_search_begin(struct deadlock_search *search, const struct wait_graph *graph);
void deadlock_search_end(struct deadlock_search *search);

/* Returns false if there is no further candidate. */
bool deadlock_search_next(struct deadlock_search *search, struct deadlock *deadlock);

/* Marks a thread as deadlocked. Before the first candidate, it skips what is already known. */
void deadlock_search_mark(struct deadlock_search *search, uint32_t thread);

/* The answer is complete once deadlock_search_next() has returned false. */
bool deadlock_search_is_marked(const struct deadlock_search *search, uint32_t thread);

/*
 * Whether unmarked threads form a cycle if each is followed only to its first blocker, which is its
 * only one unless it waits for an rwlock. It does not advance the search.
 */
bool deadlock_search_has_simple_cycle(const struct deadlock_search *search);

/*
 * A thread that fork lost in the middle of its lock or unlock call has no hold in the snapshot.
 * Returns whether `*thread` must be waiting for such an owner, unless another process shares the
 * lock. The result points to `thread`.
 */
bool deadlock_on_unknown_lost_owner(const struct wait_graph *graph, const uint32_t *thread,
                                    struct deadlock *deadlock);

#endif
