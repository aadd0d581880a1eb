/*
 * What each process has last said of its blocked threads. From that and /proc, the command decides
 * whether the whole run hangs, and says who was blocked if it is cut short.
 */
#ifndef SYNCSCOPE_HOST_BLOCKED_H
#define SYNCSCOPE_HOST_BLOCKED_H

#include "host/findings.h"

/* All zero is empty. */
struct blocked {
    struct blocked_process *processes;
    uint64_t fingerprint; /* of the run's waits at the last look, if all were blocked then; or 0 */
    int64_t next_look;
    bool has_news;
};

/* Takes any message, and ignores those that are of no concern. */
void blocked_take(struct blocked *blocked, const struct message *message);

/*
 * Adds a finding for each process that is wholly blocked, if every thread of every other process
 * waits too and none has a handler for a signal that asks it to stop. Otherwise adds a note, once
 * it has lasted the stall time.
 */
void blocked_judge(struct blocked *blocked, struct findings *findings);

/* Whether some process was killed, or ended by its own handler, while threads of it were blocked.
 */
bool blocked_any_was_killed(const struct blocked *blocked);

/* Whether a thread had been waiting for a lock, when its process was last heard from. */
bool blocked_any_wanted_a_lock(const struct blocked *blocked);

/* Adds a note for each process that had blocked threads, or one which says that none had. */
void blocked_note_cut_short(const struct blocked *blocked, struct findings *findings);

/*
 * For a run that was not cut short: adds a note for each process that was killed while it was
 * wholly blocked, or wanted a lock. Its parent may have meant that, so the run stays conclusive.
 */
void blocked_note_killed(const struct blocked *blocked, struct findings *findings);

#endif
