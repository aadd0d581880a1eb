/*
 * The agent's own thread, which has the consumer report a few times a second.
 *
 * A program that never starts a thread does not get one from us either, until it waits for another
 * process, or under the checker for anything. And the collector ends with the program's last
 * thread, since it would keep the process alive. These calls enter the guard themselves.
 */
#ifndef SYNCSCOPE_AGENT_COLLECTOR_H
#define SYNCSCOPE_AGENT_COLLECTOR_H

#include <stdbool.h>

/* Inside the guard, on the process's first thread; again in a child of fork. */
bool collector_init(bool forked);

/* Whether the program has one thread, not counting those that libc starts for itself. */
bool collector_is_alone(void);

/* Does nothing if it runs. It may call malloc. */
void collector_start(void);

/* Ends it until the next collector_start(), if the program has only one thread. */
void collector_step_aside(void);

/* Sends the last report, from the calling thread. It does nothing in a child of vfork. */
void collector_flush(void);

/* Inside the guard, around a fork: no report is under way between the two. If the first
 * returns false, it has waited in vain, and the second must not follow. */
bool collector_pause(void);
void collector_resume(void);

/* The creator calls the first and perhaps the second; the new thread calls the third. */
void collector_thread_will_start(void);
void collector_thread_did_not_start(void);
void collector_thread_started(void);

/* Before the exit system call, which runs no destructors. */
void collector_thread_vanishes(void);

#endif
