/*
 * What all the wrappers share.
 *
 * A wrapper replaces a libc function by symbol interposition. It emits events (see events.h and
 * inline_events.h) and passes the call on (see next.h). It must not change the result, errno, or
 * the points at which cancellation acts.
 */
#ifndef SYNCSCOPE_AGENT_WRAP_WRAP_H
#define SYNCSCOPE_AGENT_WRAP_WRAP_H

#include "agent/glibc.h"
#include "agent/inline_events.h"
#include "agent/wrap/next.h"

/* For a helper that must see the wrapper's own frame and return address. */
#define WRAPPER_INLINE static inline __attribute__((always_inline))

/* For a helper that is kept out of line, so that the wrapper's fast path needs no stack frame. */
#define SLOW_PATH static __attribute__((noinline))

#define LOCK_MODE(...) ((struct lock_mode){.kind = __VA_ARGS__})

/* Reports a release, if the consumer wants it. Mutexes, spinlocks and condvars have their own. */
WRAPPER_INLINE void report_release(const volatile void *address, enum kind kind)
{
    if (SYNC_IMPL_UNLIKELY(event_release_filter(address, kind) != RELEASES_NONE))
        (void)event_releases(&(struct release){.object = {.address = address, .kind = kind},
                                               .taken_at = event_lock_site(address)});
}

#endif
