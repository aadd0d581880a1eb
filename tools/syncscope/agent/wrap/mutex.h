/* The part of the mutex wrappers that condvar.c needs, since a condvar wait unlocks a mutex. */
#ifndef SYNCSCOPE_AGENT_WRAP_MUTEX_H
#define SYNCSCOPE_AGENT_WRAP_MUTEX_H

#include <pthread.h>
#include <stdint.h>

/* Emits event_releases(), unless the mutex is recursive and will still be held. */
void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken_at);

#endif
