/* Keeps the lock-order graph roughly sorted, so that few new edges need a search for a cycle. */
#ifndef SYNCSCOPE_AGENT_CHECK_LEVELS_H
#define SYNCSCOPE_AGENT_CHECK_LEVELS_H

#include "agent/check/edges.h"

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

/*
 * Call it before an edge is added, with `edges_lock` held. It moves levels so that the edge will
 * not lead downwards, and tells whether `to` may lead back to `from`.
 */
enum reach levels_admit(struct known_object *from, struct known_object *to,
                        enum if_costly if_costly);

#endif
