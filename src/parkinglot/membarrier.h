/* The library's calls of membarrier(2), and whether it may make them. */
#ifndef SYNC_PARKINGLOT_MEMBARRIER_H
#define SYNC_PARKINGLOT_MEMBARRIER_H

#include <sync/impl/atomic.h>
#include <sync/membarrier.h>

#include "platform/linkage.h"
#include "platform/platform.h"

#define SYNC_MEMBARRIER_REGISTERED 0x1U /* never cleared */
#define SYNC_MEMBARRIER_ENABLED 0x2U
#define SYNC_MEMBARRIER_FAILED 0x4U /* never cleared */

extern SYNC_HIDDEN uint32_t sync_membarrier_flags;

/* Whether membarrier is on, so that slots may go quiet. The load orders nothing. */
static inline bool sync_membarrier_allows_quiet(void)
{
    return SYNC_IMPL_LOAD(&sync_membarrier_flags, RELAXED) ==
           (SYNC_MEMBARRIER_REGISTERED | SYNC_MEMBARRIER_ENABLED);
}

/* Updates sync_impl_fences_inline. In the primary copy either value is safe. */
void sync_membarrier_choose_inline_path(void);

/*
 * Around a step that needs membarrier to be on. The first returns false if it is off. Turning it
 * off waits for the steps that are under way.
 */
bool sync_membarrier_enter(sigset_t *mask);
void sync_membarrier_leave(const sigset_t *mask);

/*
 * Fences all other threads. It fails if membarrier is off, or once the system has refused a call.
 */
bool sync_membarrier_call(void);

/*
 * For a revoker: see sync/impl/bias.h. When it returns, each bias owner has either made its entry
 * visible, or will see what the caller wrote before. It cannot fail, and has no rate limit.
 */
void sync_membarrier_fence_bias_owners(void);

/* The next five are for membarrier_switch.c, which calls them with its lock held. */

/* Turns membarrier on, unless the system refuses to register the process. */
void sync_membarrier_allow(void);

/* Turns it off, and waits for the steps under way. Returns whether it has ever been on. */
bool sync_membarrier_forbid(void);

/* As sync_membarrier_call(), but also if membarrier has been turned off. */
bool sync_membarrier_call_anyway(void);

/*
 * These end the use of biases for good. If the first returns true, that has yet to be done: fence
 * all other threads, and then call the second.
 */
bool sync_membarrier_begin_stopping_biases(void);
void sync_membarrier_finish_stopping_biases(void);

/* In a child of fork. */
void sync_membarrier_forget_callers(void);

#endif
