/* The edges of the lock-order graph, for order.c, levels.c and cycle.c. All are under one lock. */
#ifndef SYNCSCOPE_AGENT_CHECK_EDGE_H
#define SYNCSCOPE_AGENT_CHECK_EDGE_H

#include "agent/check/order.h"

enum {
    MAX_GATES = 20, /* the outermost */
    READS_BIT = 1,  /* of a gate, whose other bits are its serial */
};

struct edge_link {
    struct edge *next, **back;
};

/* Two locks have one for each pair of modes, and a few more if they are taken under other gates. */
struct edge {
    struct known_object *from, *to;
    struct edge_link out, in;
    struct edge *next_in_bucket;
    const struct stack *held_at, *taken_at;
    struct thread_identity who;
    bool from_reads : 1, to_reads : 1;
    bool to_yields : 1;
    bool lost_gates : 1; /* it has more than these, so any other edge's may be among them */
    bool retired : 1;    /* it closed a cycle, or its lock is stale. No cycle passes through it */
    uint8_t gate_count, gate_room;
    uint64_t gates[];
};

enum reach {
    CANNOT_REACH,
    MAY_REACH,
    NO_MEMORY_TO_TELL,
    TOO_COSTLY, /* the levels are unchanged, and the edge must not be added */
};

/* What to do if many levels would have to move. */
enum if_costly {
    IF_COSTLY_GO_ON,
    IF_COSTLY_SINK, /* put the edge's start on the bottom level, which never has to move */
    IF_COSTLY_GIVE_UP,
};

enum {
    LITTLE_EFFORT = 32 /* edges */
};

/* Counts the edges that the two calls below have looked at. */
extern AGENT_HIDDEN uint64_t graph_effort;

/* Before an edge is added: moves the levels to suit it, and tells if `to` leads back to `from`. */
enum reach levels_admit(struct known_object *from, struct known_object *to,
                        enum if_costly if_costly);

/*
 * Looks for a shortest cycle through the edge that could deadlock. `sink` may be NULL. If the
 * search `is_optional`, it gives up early, with CAUSE_SHORT_SEARCH.
 */
struct order_result cycle_find(struct edge *closing, cycle_sink_t *sink, bool is_optional);

#endif
