/*
 * Sends the command the results of analysing a snapshot from capture.h, as findings and notes. Call
 * these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_HANG_FINDINGS_H
#define SYNCSCOPE_AGENT_CHECK_HANG_FINDINGS_H

#include "analysis/deadlock.h"

enum hang_outlook {
    HANG_FOR_EVER,
    HANG_WITH_TIMER, /* a timer's handler may end it, so it is only a note */
    HANG_AT_EXIT,    /* the process is exiting, so the command need not end it */
};

void report_deadlock(const struct wait_graph *graph, const struct deadlock *deadlock,
                     enum hang_outlook outlook);

/* Every thread waits, and nothing can wake any. */
void report_all_blocked(const struct wait_graph *graph);

/*
 * The same finding, for the command to report if no other process can make progress either. This
 * and the next return whether the command will get the message.
 */
bool send_all_blocked(const struct wait_graph *graph, uint64_t key);

/* Lists the stable waits and the holders of their locks, for use if the run is cut short. */
bool send_stable_waits(const struct wait_graph *graph);

/* Every thread waits, but one may yet be woken, for the given cause. */
void note_all_blocked(const struct wait_graph *graph, enum cause cause);

/* The thread has waited for a lock for a long time. */
void note_stall(const struct wait_graph *graph, uint32_t waiter);

#endif
