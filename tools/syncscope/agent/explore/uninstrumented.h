/*
 * Guesses at synchronization inside libraries that are not instrumented. The memory model does not
 * see their releases and fences, and could give a load a stale value that the hardware never would.
 * Where there is evidence of such synchronization, these functions make all stores visible.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_UNINSTRUMENTED_H
#define SYNCSCOPE_AGENT_EXPLORE_UNINSTRUMENTED_H

#include <stdbool.h>
#include <stdint.h>

/* Instrumented code is about to use this atomic in any way, or has changed its value. */
void uninstrumented_note_use(const volatile void *address);
void uninstrumented_note_change(const volatile void *address);

/*
 * Call after a load from the store buffer. If an acquiring load finds a value other than zero where
 * instrumented code has written nothing, other code has released it, as libstdc++ does the guard of
 * a static.
 */
void uninstrumented_after_load(const volatile void *address, uint64_t value, int order);

/*
 * Call before a thread sleeps on the futex. If only uninstrumented code uses that word, that code
 * may have a fence that forbids a stale value which the thread has read, as libstdc++'s atomic
 * notify does. Returns true in that case: the thread must wake spuriously, and load again.
 */
bool uninstrumented_forbids_sleep(const uint32_t *futex);

#endif
