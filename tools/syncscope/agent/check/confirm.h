/*
 * Checks a snapshot against the live process before a hang is reported. The agent's records say
 * that a thread waits even if it is running a signal handler, has left the wait by longjmp, or has
 * been woken and not yet run. The kernel knows better. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_CONFIRM_H
#define SYNCSCOPE_AGENT_CHECK_CONFIRM_H

#include "agent/check/tasks.h"
#include "model/thread_snapshot.h"

/* Whether the thread is blocked in the wait that was captured, for all that /proc shows. */
bool confirm_waiting(const struct snapshot_thread *thread);

/*
 * Whether every thread of the process but the collector is in the snapshot, and sleeps with no
 * timeout in the wait that was captured. They have all been waiting for `blocked_time`.
 */
enum answer confirm_all_asleep(const struct thread_snapshot *snapshot, int64_t blocked_time);

/* Whether it is a woken condvar waiter that is blocked on its mutex, which no wrapper can see. */
bool confirm_retaking_mutex(const struct snapshot_thread *thread);

#endif
