/* Tells the command of waits that are long, but may yet end. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_LONG_WAITS_H
#define SYNCSCOPE_AGENT_CHECK_LONG_WAITS_H

#include "analysis/wait_graph.h"

/* Sends a stall note for each lock that a thread has waited for for `stall_time`. */
void long_waits_note_stalls(const struct wait_graph *graph, int64_t now, int64_t stall_time);

/* The command's copy of the stable waits. All zero means that it has none. */
struct wait_listing {
    uint64_t hash;
    int64_t next_update; /* the earliest time for one */
};

/*
 * Brings that copy up to date. A signal may end the process at any moment, so the command has to
 * know beforehand what it was waiting for.
 */
void long_waits_update_listing(struct wait_listing *listing, const struct wait_graph *graph,
                               int64_t now);

#endif
