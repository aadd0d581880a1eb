/*
 * Keeps what each process has last said about its blocked threads. hang_detector.h decides from it
 * whether the whole run hangs. If the run is cut short, it gives the notes on who was blocked.
 */
#ifndef SYNCSCOPE_HOST_BLOCKED_H
#define SYNCSCOPE_HOST_BLOCKED_H

#include "host/findings.h"

/* A copy of a message that is laid out like a finding. `message.parts` is NULL if there is none. */
struct stored_finding {
    struct message message;
    struct finding_header header;
};

/* What is known of the latest period in which every thread of a process was blocked. */
struct all_blocked {
    struct stored_finding hang; /* the MESSAGE_ALL_BLOCKED */
    int64_t since;              /* when that arrived */
    struct still_blocked news;  /* from the latest MESSAGE_STILL_BLOCKED */
    int64_t last_heard;         /* when that arrived, or 0 if it was about another period */
    /* How many of those have arrived since the hang detector last saw any thread run. */
    unsigned confirmations;
    bool knows_if_exiting, is_exiting; /* whether the process is inside exit() */
    bool is_noted, is_reported;        /* it has been given as a note; as a hang of the whole run */
};

struct blocked_process {
    struct blocked_process *next;
    pid_t id;
    struct stored_finding waiting; /* the last MESSAGE_WAITING */
    struct all_blocked all_blocked;
    bool has_exited, was_ended_by_handler;
};

/* All zero is empty. */
struct blocked {
    struct blocked_process *processes;
    bool has_news; /* a MESSAGE_STILL_BLOCKED has arrived. The hang detector clears it. */
};

/* Takes any message, and ignores those that do not concern it. */
void blocked_take(struct blocked *blocked, const struct message *message);

/* NULL if the process has not told of any blocked thread. */
struct blocked_process *blocked_find(const struct blocked *blocked, pid_t id);

/* Whether a process was killed, or ended by its own signal handler, while threads were blocked. */
bool blocked_any_was_killed(const struct blocked *blocked);

/* Whether some thread was waiting for a lock when its process was last heard from. */
bool blocked_any_wanted_a_lock(const struct blocked *blocked);

/* Adds a note for each process that had blocked threads, or one which says that none had. */
void blocked_note_cut_short(const struct blocked *blocked, struct findings *findings);

/*
 * For a run that was not cut short: adds a note for each process that was killed while all its
 * threads were blocked, or one wanted a lock. Its parent may have meant to kill it, so the run
 * stays conclusive.
 */
void blocked_note_killed(const struct blocked *blocked, struct findings *findings);

#endif
