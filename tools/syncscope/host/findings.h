/* Gathers the findings of all processes, so that each is told once. */
#ifndef SYNCSCOPE_HOST_FINDINGS_H
#define SYNCSCOPE_HOST_FINDINGS_H

#include "base/table.h"
#include "host/inbox.h"
#include "host/suppress.h"

struct findings {
    struct suppressions suppressions;
    struct finding_options options;
    struct table items, aliases;
    bool changed;  /* the caller clears these two */
    pid_t blocked; /* a process with a thread that is blocked for ever, or 0 */
};

void findings_init(struct findings *findings);

/* Takes any message, and ignores those that are of no concern. */
void findings_take(struct findings *findings, const struct message *message);

/* For any message that has the form of a finding. */
void findings_add(struct findings *findings, const struct message *message);

/* One of the command's own, about no thread. */
void findings_add_note(struct findings *findings, enum finding_kind kind, enum cause cause);

/*
 * Prints those that are due, or else all that are left. One that blocks nobody is held back for a
 * moment, since the hang that it leads to may come and replace it. Returns whether any still is.
 */
bool findings_print(struct findings *findings, bool all);

/* It leaves out notes, and what is suppressed. */
size_t findings_count(const struct findings *findings);

/* Why there may be faults besides those that were found, according to the notes. */
enum gap {
    GAP_NONE,
    GAP_UNSEEN,
    GAP_CUT_SHORT,
};

enum gap findings_gap(const struct findings *findings);

/* `has_unchecked` is whether some child did not load the agent. */
void findings_print_totals(const struct findings *findings, bool quiet, bool has_unchecked);

json_t *findings_to_json(const struct findings *findings);

#endif
