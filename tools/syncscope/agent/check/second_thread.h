/*
 * Whether the process has ever had a second thread. Until it has, a lock-order inversion is only a
 * note. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_SECOND_THREAD_H
#define SYNCSCOPE_AGENT_CHECK_SECOND_THREAD_H

#include <stdbool.h>

/* Call it for each thread that gets a record. */
void second_thread_count_new_thread(void);

/* It includes the threads of any process that this one is a fork of. */
bool second_thread_has_existed(void);

/* Has MESSAGE_SECOND_THREAD sent when a second thread starts, or now if one just has. */
void second_thread_announce_when_started(void);

#endif
