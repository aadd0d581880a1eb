/* Interrupting a mutator that sleeps until an rwlock's readers leave. */
#ifndef SYNC_RUNTIME_DRAIN_H
#define SYNC_RUNTIME_DRAIN_H

#include <sync/safepoint.h>

#include "wait/sleep.h"

/* The `drain` of a mutator's struct sync_sleep_wrapper. A stop request makes it return false. */
bool sync_mutator_drain(const struct sync_sleep *sleep, int64_t deadline);

/*
 * Call it with the monitor's lock, after setting STOP_REQUESTED. If the thread is asleep until an
 * rwlock's readers leave, this wakes it. It may release the lock meanwhile.
 */
void sync_mutator_end_drain(sync_safepoint_thread_t *thread);

#endif
