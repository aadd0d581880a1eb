/*
 * Passes the signals that the command gets on to the program.
 *
 * One that is sent to the whole process group has reached the program already, and `timeout` sends
 * its signal both ways. The first process cannot tell the two apart. So it keeps a witness in the
 * group, and tells the listener what each of them gets. The listener passes on what the witness has
 * not had.
 */
#ifndef SYNCSCOPE_HOST_RELAY_H
#define SYNCSCOPE_HOST_RELAY_H

#include <signal.h>
#include <stdbool.h>

/* Each has the number of a signal as its value. */
#define REQUEST_SIGNAL SIGRTMIN
#define WITNESSED_SIGNAL (SIGRTMIN + 1)

/* Adds the signals that both processes must have blocked until they call one of the next two. */
void relay_add_signals(sigset_t *set);

/* `witness` is the path of that program. */
void relay_start_in_front(pid_t listener, pid_t program, const char *witness);
void relay_start_in_listener(pid_t program);

/* Reaps the witness, which a container's first process might never do. */
void relay_stop_in_front(void);

/* Before the program is reaped, after which its id may become another's. */
void relay_forget_program(void);

/* In the listener: whether SIGHUP, SIGINT, SIGQUIT or SIGTERM has been sent to the command. */
bool relay_was_asked_to_stop(void);

#endif
