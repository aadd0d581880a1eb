/*
 * The collector is the agent's own thread. A few times a second it calls consumer_report(), which
 * sends the command whatever is new.
 *
 * It starts on demand, so that a single-threaded program stays single-threaded for as long as
 * possible: when the program starts a thread, or begins a wait that somebody has to watch. It stops
 * when the program's last thread exits, since it would otherwise keep the process alive.
 *
 * Unless they say otherwise, these functions enter the guard themselves.
 */
#ifndef SYNCSCOPE_AGENT_COLLECTOR_H
#define SYNCSCOPE_AGENT_COLLECTOR_H

#include <stdbool.h>

/* Call inside the guard while the process has one thread: at start-up, and in a child of fork. */
void collector_init(void);

/* Does nothing if the collector is running. It may call malloc. */
void collector_start(void);

/*
 * If the program has one thread, stops the collector until the next collector_start(), and waits
 * until the kernel no longer counts it. This is for calls that a second thread would make fail,
 * such as unshare(CLONE_NEWUSER).
 */
void collector_stop_if_single_threaded(void);

/* Sends the last report, from the calling thread. It does nothing in a child of vfork. */
void collector_flush(void);

/*
 * No report is under way between these two calls. Make them inside the guard, around a fork. If the
 * first times out it returns false, and the second must not follow.
 */
bool collector_block_reports(void);
void collector_unblock_reports(void);

#endif
