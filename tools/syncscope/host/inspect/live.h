/* Reads a running process from /proc. Nothing here stops a thread, or sends it a signal. */
#ifndef SYNCSCOPE_HOST_INSPECT_LIVE_H
#define SYNCSCOPE_HOST_INSPECT_LIVE_H

#include "host/inspect/target.h"

/* The target with that id, which is read if it is new. One that cannot be read has a `refusal`. */
struct target *live_target(struct inspection *inspection, pid_t id);

/* Adds the threads that have started since it was read. Returns false if it cannot list them. */
bool live_add_new_tasks(struct target *target);

/* Where the task is now. */
struct task_state live_state(const struct task *task);

/* Only its call and its registers, which are quicker to read. Its letter is R, S, or else Z. */
struct task_state live_call(const struct task *task);

/* Whether the task was blocked in one call, from the same place, both times. */
bool states_are_in_same_call(const struct task_state *one, const struct task_state *other);

/* Unwinds a task that is not running, and sets its state to match that stack. */
void live_capture_stack(struct task *task);

/* The thread pointer of a thread of the target, or of the process that forked it; or 0. */
uint64_t live_thread_pointer(struct target *target, pid_t thread);

#endif
