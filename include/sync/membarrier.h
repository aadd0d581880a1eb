/*
 * Control over libsync's use of membarrier(2), which lets unlock and notify run without a fence.
 * Everything works without it, a little slower.
 *
 * It is turned on when the library is loaded, unless the environment has LIBSYNC_MEMBARRIER=0 (or
 * any value but 1), or the library was built with -DLIBSYNC_AUTO_MEMBARRIER=OFF. A sandbox that
 * makes the system call fail is handled automatically. Before entering one that kills the process
 * for it, call sync_membarrier_disable().
 *
 * On Windows the call is FlushProcessWriteBuffers(). It is always off under Wine, on macOS and on
 * FreeBSD.
 *
 * Any thread may call these at any time. Only the last two are async-signal-safe.
 */
#ifndef SYNC_MEMBARRIER_H
#define SYNC_MEMBARRIER_H

#include <sync/impl/base.h>

SYNC_IMPL_BEGIN

/*
 * Returns false if the system refuses to register the process, or if a membarrier call has ever
 * failed in this process. The first call can take 10 ms once the process has several threads.
 */
SYNC_API bool sync_membarrier_enable(void);

/*
 * Makes at most one last call itself. After it returns libsync makes none until enabled again. If
 * membarrier was on, mutexes are never biased again.
 */
SYNC_API void sync_membarrier_disable(void);

SYNC_API bool sync_membarrier_is_enabled(void);

/* How many times libsync has fenced the process's threads. Wraps at SIZE_MAX. */
SYNC_API size_t sync_membarrier_count(void);

SYNC_IMPL_END

#endif
