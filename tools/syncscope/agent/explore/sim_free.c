/* The simulated free, which tells the memory model of the ordering that an allocator provides. */
#include "agent/explore/memory.h"
#include "agent/explore/simulated.h"

/* The last use of a block happens before its next allocation, in whichever thread that is. */
void simulated_free(void *block)
{
    memory_fence(FENCE_THREAD, __ATOMIC_SEQ_CST);
    REAL(free)(block);
}
