/* Whether the process uses membarrier. */
#ifndef SYNC_PARKINGLOT_MEMBARRIER_H
#define SYNC_PARKINGLOT_MEMBARRIER_H

#include <sync/impl/atomic.h>
#include <sync/membarrier.h>

#include "parkinglot/wordlock.h"

#define SYNC_MEMBARRIER_REGISTERED 0x1U /* never cleared */
#define SYNC_MEMBARRIER_ENABLED 0x2U
#define SYNC_MEMBARRIER_FAILED 0x4U /* never cleared */

extern __attribute__((visibility("hidden"))) uint32_t sync_membarrier_flags;

/* Serializes enabling and disabling. It is taken before any bucket's lock. */
extern struct sync_wordlock sync_membarrier_switch;

/* Relaxed: whoever acts on this holds a bucket's lock, through which disabling also passes. */
static inline bool sync_membarrier_allows_quiet(void)
{
    return SYNC_IMPL_LOAD(&sync_membarrier_flags, RELAXED) ==
           (SYNC_MEMBARRIER_REGISTERED | SYNC_MEMBARRIER_ENABLED);
}

/* Fences all other threads. After one failure it fails without asking the system again. */
bool sync_membarrier_call(void);

#endif
