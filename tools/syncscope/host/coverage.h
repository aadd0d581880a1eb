/*
 * Tracks which programs of a run loaded the agent, so that one which did not is never taken to be
 * clean. An agent announces each exec and spawn. If that process then ends without a MESSAGE_LOADED
 * from the new program, the program was missed.
 */
#ifndef SYNCSCOPE_HOST_COVERAGE_H
#define SYNCSCOPE_HOST_COVERAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "model/message.h"

enum {
    MAX_MISSED_PROGRAMS = 32 /* so that a run which keeps starting programs has a bounded list */
};

struct coverage {
    struct covered_process *processes; /* those that have not been retired */
    pid_t first_process;               /* the one that the command started */
    uint32_t loaded_count;             /* how many programs have loaded the agent */
    char *missed[MAX_MISSED_PROGRAMS]; /* the distinct names of those that did not */
    size_t missed_count;
    bool missed_first_process; /* it ended while running a program that did not load the agent */
    bool missed_unreachable;   /* some missed program was started out of reach of the mailboxes */
    bool lacks_exit_message;   /* some agent ended without one, so its last data may be missing */
    bool changed;              /* the caller clears it */
};

/* `process` has just been started on the program called `name`. */
void coverage_init(struct coverage *coverage, pid_t process, const char *name);
void coverage_free(struct coverage *coverage);

/* Takes any message, and ignores those that do not concern it. */
void coverage_take(struct coverage *coverage, const struct message *message);

/*
 * The first marks the processes that no longer exist. The caller must then drain the mailboxes, so
 * that their last messages are in. The second draws its conclusions about each marked process,
 * calls `on_end` unless that is NULL, and forgets the process.
 */
void coverage_mark_ended(struct coverage *coverage);
void coverage_retire_marked(struct coverage *coverage, void (*on_end)(void *context, pid_t process),
                            void *context);

#endif
