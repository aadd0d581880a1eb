/* The start and end of the program's threads. */
#ifndef SYNCSCOPE_EXPLORE_CAST_H
#define SYNCSCOPE_EXPLORE_CAST_H

#include "explore/actor.h"

/* Puts the calling thread under control, as the first. */
void cast_start(void);

/* NULL if it has ended. */
struct actor *actor_of(pthread_t handle);

/* Whether one of its threads has sent another a signal. */
bool cast_has_signalled(void);

#endif
