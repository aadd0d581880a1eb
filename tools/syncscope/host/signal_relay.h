/*
 * Forwards the signals that the command gets to the program, so that the program gets each once.
 * foreground.h shows the processes that take part.
 *
 * A signal that was sent to the whole process group has already reached the program, and must not
 * be forwarded. The foreground process cannot tell such a signal from one that was sent to it
 * alone, and timeout(1) sends both kinds. So it starts signal-witness, a process in the same group
 * that nobody signals directly. It tells the supervisor about its own signals and about those of
 * signal-witness, and the supervisor forwards a signal only if signal-witness did not get it too.
 */
#ifndef SYNCSCOPE_HOST_SIGNAL_RELAY_H
#define SYNCSCOPE_HOST_SIGNAL_RELAY_H

#include <signal.h>
#include <stdbool.h>

/* One process tells another of a signal by queueing one of these, with the number as value. */
#define FORWARD_SIGNAL SIGRTMIN     /* the foreground process got it */
#define GROUP_SIGNAL (SIGRTMIN + 1) /* signal-witness got it, and so the whole group did */

/* Adds the signals that each process must keep blocked until it has started the relay. */
void relay_add_signals(sigset_t *set);

/* `witness` is the path of signal-witness. */
void relay_start_in_foreground(pid_t supervisor, pid_t program, const char *witness);
void relay_start_in_supervisor(pid_t program);

/* Kills and reaps signal-witness. As an orphan, a container's first process might never reap it. */
void relay_stop_in_foreground(void);

/* Call before reaping the program, since another process may then get its id. */
void relay_forget_program(void);

/* In the supervisor: whether the command has been sent SIGHUP, SIGINT, SIGQUIT or SIGTERM. */
bool relay_was_asked_to_stop(void);

#endif
