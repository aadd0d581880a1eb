/* Objects that are destroyed too early. Call this inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_DESTRUCTION_H
#define SYNCSCOPE_AGENT_CHECK_DESTRUCTION_H

#include "agent/check/threads.h"

/* The calling thread's call on the mutex has failed, because that has been destroyed. */
void report_use_after_destroy(struct checked_thread *thread, const volatile void *mutex);

#endif
