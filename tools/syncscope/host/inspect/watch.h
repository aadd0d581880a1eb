/*
 * The inspector's part in `syncscope check`. It looks at the program from outside, for the hangs
 * that the agent cannot see: those through glibc's own locks, pipes, file locks and processes.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_WATCH_H
#define SYNCSCOPE_HOST_INSPECT_WATCH_H

#include "host/findings.h"

/* All zero is ready. */
struct watch {
    int64_t next_look;
    struct table reported;  /* the waits of the hangs that have been reported */
    struct table explained; /* by id, the processes of which watch_has_explained() is true */
};

/* Call often; it limits its own rate. Returns how many milliseconds it can do without a call. */
int watch_poll(struct watch *watch, struct findings *findings);

/* What watch_poll() does when its time has come. */
void watch_look_now(struct watch *watch, struct findings *findings);

/* Whether it has reported a hang among the locks of that one process, which nothing can end. */
bool watch_has_explained(const struct watch *watch, pid_t process);

/*
 * Adds the `timeout` finding, which has every thread's state, and whatever else an inspection
 * finds. With `may_stop` it may leave processes stopped, so the caller must then kill them.
 */
void watch_report_timeout(struct watch *watch, struct findings *findings, uint64_t limit,
                          bool may_stop);

/* For a program whose threads are known to be all blocked: adds notes on the probable cycles. */
void watch_guess_cause(struct watch *watch, struct findings *findings);

/* Adds to the agent's stall note what the holder does now, and whether a writer is being starved.
 */
void watch_extend_stall(struct finding *stall, pid_t process, const char *debug_folder);

#endif
