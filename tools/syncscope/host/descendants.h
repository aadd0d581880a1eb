/* What /proc says of the processes that this one has started, and of those that they have. */
#ifndef SYNCSCOPE_HOST_DESCENDANTS_H
#define SYNCSCOPE_HOST_DESCENDANTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct descendant {
    pid_t id, parent;
    bool has_ended; /* and has not been reaped */
};

/* Parents come before their children. The result is to be freed. */
struct descendant *list_descendants(size_t *count);

/* Our number for the process that has `id` in that PID namespace, or 0 if there is none. */
pid_t descendant_in_namespace(uint64_t pid_namespace, pid_t id);

/* Whether it has a handler for SIGHUP, SIGINT, SIGQUIT or SIGTERM. */
bool handles_stop_signal(pid_t process);

/* Whether it has a handler for SIGALRM or a POSIX timer. /proc does not say if either is pending.
 */
bool may_await_timer(pid_t process);

/* Call it before the program is started. A pipe that we were given may have a writer elsewhere. */
void note_inherited_pipes(void);

/*
 * Whether each of its threads sleeps until another descendant acts: it waits for a child, or reads
 * a pipe that one of them made. With `in_futexes`, each but the agent's must instead be in a futex
 * wait that has no deadline. `switches` is increased by a number that changes whenever one of them
 * runs.
 */
bool threads_are_blocked(pid_t process, bool in_futexes, uint64_t *switches);

#endif
