/*
 * Collects the findings of all the processes in a run. It suppresses those that the user has
 * listed, merges duplicates, and decides when each is printed.
 */
#ifndef SYNCSCOPE_HOST_FINDINGS_H
#define SYNCSCOPE_HOST_FINDINGS_H

#include <jansson.h>
#include <sys/types.h>

#include "base/table.h"
#include "host/finding_decode.h"
#include "host/suppress.h"

struct findings {
    struct suppressions suppressions;
    struct finding_options options;
    FILE *out;          /* stderr, unless the caller changes it */
    bool is_inspection; /* they are about one moment, and not about a run */
    /* Unless it is NULL, this may add to an agent's new note on one long wait. */
    void (*extend_stall)(struct finding *stall, pid_t process, const char *debug_folder);
    struct memory_region memory; /* what the findings of inspections share */
    struct table entries;        /* one for each distinct finding, in order of arrival */
    struct table aliases;        /* from a process and its key for a finding, to the entry */
    /* The caller clears these two once it has acted on them. */
    bool changed;
    pid_t blocked; /* a process with a thread that is blocked for ever, or 0 */
};

void findings_init(struct findings *findings);
void findings_free(struct findings *findings);

/* Accepts any message, and ignores those that do not report or update a finding. */
void findings_take(struct findings *findings, const struct message *message);

/* For any message that is laid out like a finding. A damaged one adds a note that one was lost. */
void findings_add(struct findings *findings, const struct message *message);

/* The same, with a changed copy of the header that finding_read_header() gave. */
void findings_add_as(struct findings *findings, const struct message *message,
                     const struct finding_header *header);

/* Adds, and takes ownership of, a finding that the command has made itself. */
void findings_adopt(struct findings *findings, struct finding *finding);

/* Visits the findings and notes that are not hidden. Start with *row at 0. NULL after the last. */
const struct finding *findings_next_shown(const struct findings *findings, uint32_t *row);

/* Adds a note that comes from the command itself, and has no threads. */
void findings_add_note(struct findings *findings, enum finding_kind kind, enum cause cause);

/*
 * Prints the findings that are due, or with `all`, every one not yet printed. A finding
 * that blocks no thread is delayed for a moment, since a hang that it leads to would replace it.
 * Returns whether any is still delayed.
 */
bool findings_print(struct findings *findings, bool all);

/* Does not count notes, or suppressed findings. */
size_t findings_count(const struct findings *findings);

/* Why, according to the notes, there may be problems besides those that were found. */
enum gap findings_gap(const struct findings *findings);

/* `has_unchecked` says whether some child did not load the agent. */
void findings_print_totals(const struct findings *findings, bool quiet, bool has_unchecked);

/* A new object with the fields "findings", "notes" and "suppressed". */
json_t *findings_to_json(const struct findings *findings);

#endif
