/* The variables that the release filter reads. record_table.c and relock.c write them. */
#include "agent/profile/release_filter.h"

_Atomic uint32_t release_watches[1 << WATCH_BITS];
AGENT_THREAD_LOCAL const volatile void *wanted_mutex;
