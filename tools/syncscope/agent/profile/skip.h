/*
 * Lets a thread's next few waits on a very hot lock *skip* that lock's contention record, so that
 * they touch no shared memory. A thread alternates between a few waits that join and a run of waits
 * that skip, whose mean length gives the record's stride. All state is thread-local. Call these
 * inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_SKIP_H
#define SYNCSCOPE_AGENT_PROFILE_SKIP_H

#include "agent/profile/locks.h"

/* Counts a wait that joined a record. Returns whether it is time to start a run of skips. */
bool skip_is_due(void);

void skip_start(const struct object *object, struct known_lock *lock, uint32_t stride, int64_t now);

/* Returns the object's lock if the thread has skips left for it, or else NULL. */
struct known_lock *skip_find(const struct object *object);

/*
 * Uses up one skip, after skip_find() succeeded. If the run has expired, ends it and returns false.
 */
bool skip_take(const struct object *object, int64_t now);

void skips_after_fork(void);

#endif
