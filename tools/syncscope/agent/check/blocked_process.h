/*
 * Follows a process in which every thread waits, from one snapshot to the next. Call this inside
 * the guard.
 *
 * Whether that is a hang also depends on the program's other processes, which only the command
 * sees. So if nothing in this process can end a wait, the agent sends the command the finding in
 * advance, and then says with each snapshot that the process is still blocked.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_BLOCKED_PROCESS_H
#define SYNCSCOPE_AGENT_CHECK_BLOCKED_PROCESS_H

#include "agent/check/tasks.h"
#include "analysis/wait_graph.h"

/* All zero means that the process is not blocked. */
struct blocked_process {
    uint64_t waits_hash;
    int64_t since;
    unsigned asleep_passes; /* consecutive passes over /proc that found no thread awake */
    enum answer asleep;     /* the result of the last pass */
    enum cause note_cause;  /* why a wait could still end, or CAUSE_USUAL if none can */
    bool has_timer;
    bool has_sent; /* the finding, or else the note */
};

/*
 * Call it for each snapshot. `has_timer` is whether a timer's handler may yet run. Returns whether
 * all threads are blocked, in which case no single wait needs a stall note.
 */
bool blocked_process_update(struct blocked_process *process, const struct wait_graph *graph,
                            int64_t now, bool has_timer, int64_t stall_time);

#endif
