/*
 * Store buffers, for instrumented code. Each thread's atomic stores become visible to the others in
 * order, but perhaps late.
 *
 * A store goes to memory at once, and its buffer keeps the value from before, which another
 * thread's atomic load may be given. So nothing is ever written late, to memory that may have been
 * reused.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_BUFFERS_H
#define SYNCSCOPE_AGENT_EXPLORE_BUFFERS_H

#include <stddef.h>

#include "agent/explore/thread.h"

/* Makes that thread's stores visible; with NULL, everyone's. */
void buffers_drain(const struct explored_thread *actor);

/* Whether some store of that thread's may not be visible yet. */
bool buffers_hold(const struct explored_thread *actor);

/* What the running thread sees. */
uint64_t buffers_load(const volatile void *address, size_t size);

/*
 * For a thread that is about to sleep on the futex. If only code that we do not see uses that word,
 * it may have ordered a load for which the thread has had a stale value, as libstdc++'s notify
 * does. This then makes all stores visible and returns true, and the thread is to look again.
 */
bool buffers_undo_stale_read(const uint32_t *futex);

#endif
