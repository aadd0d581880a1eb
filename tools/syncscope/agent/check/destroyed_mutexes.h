/* Finds the use of a mutex after pthread_mutex_destroy(). Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_DESTROYED_MUTEXES_H
#define SYNCSCOPE_AGENT_CHECK_DESTROYED_MUTEXES_H

#include "agent/check/threads.h"

/* The calling thread is destroying the mutex. `slot` is as for call_site_find(). */
void remember_destroyed_mutex(struct checked_thread *thread, const volatile void *mutex,
                              const uintptr_t *slot);

/* The calling thread's call on the mutex has failed, because the mutex has been destroyed. */
void report_use_after_destroy(struct checked_thread *thread, const volatile void *mutex);

#endif
