/* Asks /proc whether a process is blocked, and what could still wake it. */
#ifndef SYNCSCOPE_HOST_PROCESS_STATE_H
#define SYNCSCOPE_HOST_PROCESS_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether it runs one of the programs in /etc/shells. */
bool is_shell(pid_t process);

/* Whether it has a handler for SIGHUP, SIGINT, SIGQUIT or SIGTERM. */
bool handles_stop_signal(pid_t process);

/* Whether it has a SIGALRM handler or a POSIX timer. /proc does not say if a timer is armed. */
bool may_await_timer(pid_t process);

/*
 * Call before the program starts. A pipe that the command inherited may have a writer outside the
 * run, so a thread that reads one does not count as blocked.
 */
void record_inherited_pipes(void);

enum blocked_in {
    BLOCKED_IN_FUTEX, /* a futex wait with no timeout */
    /* A wait that only another descendant can end: for a child, or on a pipe that one made. */
    BLOCKED_ON_DESCENDANT,
};

/*
 * Whether every thread of the process, other than the agent's own, is blocked in that way. It adds
 * to `fingerprint` a number that changes whenever one of those threads runs.
 */
bool threads_are_blocked(pid_t process, enum blocked_in how, uint64_t *fingerprint);

#endif
