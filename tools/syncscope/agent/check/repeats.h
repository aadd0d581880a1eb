/*
 * Keeps a finding that a process has many times from being sent more than once. Only a count of the
 * repeats follows it. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_REPEATS_H
#define SYNCSCOPE_AGENT_CHECK_REPEATS_H

#include <stdbool.h>
#include <stdint.h>

/* Call it again in a child of fork, which then reports its findings afresh. */
void repeats_init(int32_t process);

/*
 * Returns true if the finding must be sent: its key is new, or it is more severe than before.
 * Otherwise it is counted as a repeat.
 */
bool repeats_count(uint64_t key, unsigned severity);

/* Sends the counts that have grown since the last call. */
void repeats_send(void);

#endif
