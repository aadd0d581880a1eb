/*
 * The wait-for graph of a snapshot. Its nodes are the snapshot's threads, named by their rows. A
 * thread in a stable wait has an edge to each of its blockers: the threads that must all make
 * progress before it can.
 *
 *   It waits for             Its blockers
 *   a lock                   the exclusive holder, if there is one
 *   an rwlock, to write      otherwise every reader
 *   an rwlock, to read       otherwise every waiting writer, if the lock prefers writers
 *   a pthread condvar        the holder of the mutex that it must retake
 *   a join                   the thread that is joined, while that is alive
 *   a quorum                 every holder, though with QUORUM_ANY one is enough: see knots.h
 *   any other event          none, since any thread may end the wait
 *
 * Edges are not stored one by one: N writers behind N readers take O(N) memory.
 */
#ifndef SYNCSCOPE_ANALYSIS_WAIT_GRAPH_H
#define SYNCSCOPE_ANALYSIS_WAIT_GRAPH_H

#include "model/thread_snapshot.h"

struct wait_graph {
    const struct thread_snapshot *snapshot;
    struct table roles; /* private: for each needed resource, who holds it or queues for it */
};

/*
 * The snapshot must outlast the graph, and not change. Returns false if there is no memory.
 * wait_graph_free() must follow in either case.
 */
bool wait_graph_build(struct wait_graph *graph, const struct thread_snapshot *snapshot);
void wait_graph_free(struct wait_graph *graph);

/* The thread's blocker with that index, counted from 0, or NO_ROW after the last. */
uint32_t wait_graph_blocker(const struct wait_graph *graph, uint32_t thread, uint32_t index);

/*
 * Lists the thread, its first blocker, that one's first blocker and so on, each once and `room` at
 * most. Returns how many it listed.
 */
size_t wait_graph_chain(const struct wait_graph *graph, uint32_t thread, uint32_t *chain,
                        size_t room);

#endif
