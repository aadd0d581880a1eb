/*
 * A thread's leave to keep its next few waits on a very hot lock out of that lock's ledger. It is
 * all thread-local. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_PASS_H
#define SYNCSCOPE_AGENT_PROFILE_PASS_H

#include "agent/profile/locks.h"

/* Counts a wait that joined. Returns whether the thread has joined often enough for a pass. */
bool pass_is_due(void);

void pass_grant(const struct object *object, struct known_lock *lock, uint32_t stride, int64_t now);

/* The lock that the thread has a pass for, or NULL. */
struct known_lock *pass_find(const struct object *object);

/* For a wait on an object that has one. Returns false, and drops the pass, if it has expired. */
bool pass_use(const struct object *object, int64_t now);

void passes_forget(void);

#endif
