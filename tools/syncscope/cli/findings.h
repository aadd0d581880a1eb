/* Gathers the findings of all processes, so that each is told once. */
#ifndef SYNCSCOPE_CLI_FINDINGS_H
#define SYNCSCOPE_CLI_FINDINGS_H

#include "cli/inbox.h"
#include "cli/suppress.h"
#include "record/table.h"

struct findings {
    struct suppressions suppressions;
    struct finding_options options;
    struct table items, aliases;
    bool changed;  /* the caller clears these two */
    pid_t blocked; /* a process with a thread that is blocked for ever, or 0 */
};

void findings_init(struct findings *findings);

/* A MESSAGE_FINDING or a MESSAGE_REPEATS. The context is a struct findings. */
void findings_take(void *context, const struct message *message);

/*
 * Prints those that are due, or else all that are left. One that blocks nobody is held back for a
 * moment, since the hang that it leads to may come and replace it. Returns whether any still is.
 */
bool findings_print(struct findings *findings, bool all);

/* It leaves out notes, and what is suppressed. */
size_t findings_count(const struct findings *findings);

void findings_print_totals(const struct findings *findings, bool quiet);

json_t *findings_to_json(const struct findings *findings);

#endif
