/* The barrier's wait, as libsync-pthread.so needs it. */
#ifndef SYNC_PRIMITIVES_BARRIER_H
#define SYNC_PRIMITIVES_BARRIER_H

#include <sync/barrier.h>

#include "wait/sleep.h"

/* As sync_barrier_wait(). The sleeper may be NULL, and must never time out. */
bool sync_barrier_wait_with(sync_barrier_t *barrier, const struct sync_sleeper *sleeper);

#endif
