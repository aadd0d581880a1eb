/*
 * Passes the signals that the command gets on to the program.
 *
 * One that is sent to the whole process group has reached the program already, and `timeout` sends
 * its signal both ways. The first process cannot tell the two apart. So it asks the listener, which
 * is in the group too, and which passes a signal on only if it has not had that itself.
 */
#ifndef SYNCSCOPE_CLI_RELAY_H
#define SYNCSCOPE_CLI_RELAY_H

#include <signal.h>
#include <stdbool.h>

/* Adds the signals that both processes must have blocked until they call one of the next two. */
void relay_add_signals(sigset_t *set);

void relay_start_in_front(pid_t listener, pid_t program);
void relay_start_in_listener(pid_t program);

/* Before the program is reaped, after which its id may become another's. */
void relay_forget_program(void);

/* In the listener: whether SIGHUP, SIGINT, SIGQUIT or SIGTERM has been sent to the command. */
bool relay_was_asked_to_stop(void);

#endif
