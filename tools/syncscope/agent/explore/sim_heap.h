/* Follows the reuse of memory, so that the accesses to one object never race with the next one's.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_HEAP_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_HEAP_H

#include <stddef.h>
#include <stdint.h>

void heap_init(void);

/* Drops all that is known of that memory, which the calling thread is about to use afresh. */
void heap_forget(uintptr_t start, size_t size);

#endif
