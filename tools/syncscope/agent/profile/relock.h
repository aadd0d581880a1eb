/*
 * Blames the holder of a mutex for delaying the woken waiters of a pthread condvar.
 *
 * glibc relocks the mutex inside pthread_cond_wait(), where no wrapper sees it, so that wait joins
 * no contention record. Instead, a thread that holds the mutex while waiters are woken notes that
 * in `wanted_mutex` (release_filter.h), and blames itself when it unlocks. All state is
 * thread-local. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RELOCK_H
#define SYNCSCOPE_AGENT_PROFILE_RELOCK_H

#include "agent/profile/contention.h"

/* The calling thread has returned from a wait with `mutex`, which other woken waiters want. */
void relock_note_return(struct contention_record *condvar, const volatile void *mutex, int64_t now);

/* The calling thread has signalled the condvar, and `result` has a wanted mutex. */
void relock_note_signal(struct contention_record *condvar, const struct release_result *result);

/* The calling thread is about to unlock the wanted mutex. Returns its blame, and gives
 * the time since which that has been adding up. */
struct attribution relock_note_unlock(const struct release *release, int64_t *since);

void relock_after_fork(void);

#endif
