/*
 * The storage of the lock-order graph, whose meaning order.h gives. Call these inside the guard,
 * and with `edges_lock` held unless a comment says otherwise.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_EDGES_H
#define SYNCSCOPE_AGENT_CHECK_EDGES_H

#include "agent/check/object.h"
#include "agent/stack.h"
#include "agent/timed_lock.h"
#include "model/finding_message.h"

enum {
    MAX_GATES = 20,          /* an edge keeps only its outermost gate locks */
    READS_BIT = 1,           /* a gate is a lock's serial, plus this if it was held for reading */
    SHORT_SEARCH_EDGES = 32, /* how many edges a search may visit when it must be cheap */
};

struct edge_link {
    struct edge *next, **back;
};

/*
 * Some thread acquired `to` while it held `from` and the gates. Two locks have an edge for each
 * pair of modes, and a few more if they have been acquired under different gates.
 */
struct edge {
    struct known_object *from, *to;
    struct edge_link out, in; /* in the lists of `from` and of `to` */
    struct edge *next_in_bucket;
    const struct stack *held_at, *taken_at;
    struct thread_identity who;
    bool from_reads : 1, to_reads : 1;
    bool to_yields : 1;  /* a reader of `to` queues behind a waiting writer */
    bool lost_gates : 1; /* it had more gates than are listed, so it may share one with any edge */
    bool is_ignored : 1; /* searches skip it: it has closed a cycle, or its lock is stale */
    uint8_t gate_count, gate_room;
    uint64_t gates[];
};

/* Guards every edge and vertex, and the variables of order.c. */
extern AGENT_HIDDEN struct timed_lock edges_lock;

/* How many edges levels.c and cycle.c have visited, as a measure of their cost. */
extern AGENT_HIDDEN uint64_t edges_visited;

/* Grows the hash table if that is due. Returns false only if there is still no table at all. */
bool edges_reserve(void);

/* A list, through `next_in_bucket`, that includes every edge from `from` to `to`. */
struct edge *edges_in_bucket(const struct known_object *from, const struct known_object *to);

/*
 * Call it before an object gets an edge. Returns false if the object no longer has that serial. A
 * faulty program can destroy a lock at any time, even while it is held.
 */
bool edges_admit_object(struct known_object *object, uint64_t serial);

/* Adds a copy of `fields`, with `gate_count` of `gates`. NULL if there is no memory. */
struct edge *edges_add(const struct edge *fields, const uint64_t *gates);

/*
 * Removes the edges of an object that has gone. It takes the lock, and returns false if it cannot.
 */
bool edges_remove_all(struct known_object *object);

/*
 * These take and release the lock, so that no edge is half made in a child. Both processes release.
 */
void edges_before_fork(void);
void edges_after_fork(void);

#endif
