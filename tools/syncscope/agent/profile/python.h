/* Recognizes CPython's GIL and locks, and reads its frames. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_PROFILE_PYTHON_H
#define SYNCSCOPE_AGENT_PROFILE_PYTHON_H

#include "agent/events.h"
#include "agent/stack.h"

/*
 * If the interpreter has made the call, returns the thread's Python frames. Otherwise, and if those
 * cannot be read, it returns `native`.
 */
const struct stack *python_frames_or(const struct stack *native);

/* For a wait on a condvar, from that stack. */
bool python_awaits_gil(const struct stack *native, const struct wait *wait);

/*
 * For a wait on a semaphore, with its two stacks from above: the address by which to know the
 * threading.Lock or RLock that it is for. NULL if it is for anything else, such as a Condition, a
 * queue or a thread.
 */
const volatile void *python_awaited_lock(const struct stack *native, const struct stack *python,
                                         const void *token, const struct wait *wait);

#endif
