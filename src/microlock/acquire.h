/* The contended path of the micro-lock and the bit lock: spin, and then queue. */
#ifndef SYNC_MICROLOCK_ACQUIRE_H
#define SYNC_MICROLOCK_ACQUIRE_H

#include "microlock/lockword.h"

/* Waits for a lock that was just seen held. Returns false only once the deadline has passed. */
bool sync_lock_acquire(const struct sync_lockword *lock, int64_t deadline);

#endif
