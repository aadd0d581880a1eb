/*
 * Store buffers, for instrumented code. Each thread's atomic stores become visible to the others in
 * order, but perhaps late.
 *
 * A store goes to memory at once, and its buffer keeps the value from before, which another
 * thread's atomic load may be given. So nothing is ever written late, to memory that may have been
 * reused.
 */
#ifndef SYNCSCOPE_EXPLORE_BUFFERS_H
#define SYNCSCOPE_EXPLORE_BUFFERS_H

#include <stddef.h>

#include "explore/actor.h"

/* Makes that thread's stores visible; with NULL, everyone's. */
void buffers_drain(const struct actor *actor);

/* Whether some store of that thread's may not be visible yet. */
bool buffers_hold(const struct actor *actor);

/* What the running thread sees. */
uint64_t buffers_load(const volatile void *address, size_t size);

#endif
