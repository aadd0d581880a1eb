/*
 * Splits the command into two processes. The one that the shell started stays in the foreground,
 * where it only forwards signals, and exits when the program does. Its child, the supervisor, does
 * the work:
 *
 *     syncscope           the foreground process
 *       signal-witness    reports the signals that the whole process group gets; see signal_relay.h
 *       syncscope         the supervisor: receives messages, and adopts and outlives orphans
 *         PROGRAM
 *
 * So the shell gets its prompt back when the program ends, and a daemon that the program leaves
 * behind is still watched.
 */
#ifndef SYNCSCOPE_HOST_FOREGROUND_H
#define SYNCSCOPE_HOST_FOREGROUND_H

#include <stdbool.h>
#include <sys/types.h>

/* The supervisor's link to the foreground process. */
struct foreground {
    int pipe;
};

/*
 * Forks, and returns only in the supervisor, which has SIGCHLD and the relayed signals blocked. If
 * the supervisor exits before foreground_exit(), the foreground process exits with its status.
 */
struct foreground foreground_fork(void);

/*
 * Call once the program has started. It closes the supervisor's copies of the descriptors that the
 * program inherited, and starts to relay signals.
 */
void foreground_set_program(struct foreground foreground, pid_t program);

/*
 * Makes the foreground process end as `status`, from wait(2), describes. The supervisor closes its
 * standard error if that is a pipe or a socket, since the reader would wait for it.
 *
 * Unless the supervisor `goes_on`, the foreground process first reaps it. That leaves no zombie in
 * a container without an init, and passes the program's resource usage on to time(1).
 */
void foreground_exit(struct foreground foreground, int status, bool goes_on);

#endif
