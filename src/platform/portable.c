/* The part of the platform layer that is built on the rest of it, and so is the same everywhere. */
#include <stdlib.h>

#include "platform/cpu.h"
#include "platform/platform.h"

/*
 * A store buffer drains within a microsecond, and at any interrupt or context switch. The wait is
 * longer than two of the slowest timer ticks.
 */
void sync_platform_outwait_stores(void)
{
    SYNC_FULL_FENCE(); /* with the one below, it orders the caller as membarrier would */
    for (const int64_t end = sync_platform_now() + 25 * SYNC_MILLISECOND; !sync_has_passed(end);)
        sync_platform_nap();
    SYNC_FULL_FENCE();
}

void sync_platform_die(const char *operation, const volatile void *object, int bit,
                       const char *problem)
{
    if (bit < 0)
        sync_platform_print("%s(%p): %s", operation, (const void *)object, problem);
    else
        sync_platform_print("%s(%p, bit %d): %s", operation, (const void *)object, bit, problem);
    abort();
}
