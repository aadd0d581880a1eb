/*
 * Checks of the library's own preconditions, for debug and sanitizer builds. Unlike assert(), a
 * failure does not use stdio or malloc, which the caller may be inside.
 */
#ifndef SYNC_PLATFORM_ASSERT_H
#define SYNC_PLATFORM_ASSERT_H

#include <stddef.h>

#include "platform/platform.h"

#ifdef SYNC_DEBUG
#define SYNC_IS_DEBUG true
#define SYNC_ASSERT(condition) \
    ((condition) ? (void)0 : sync_platform_die(__func__, NULL, -1, "assertion failed: " #condition))
#else
#define SYNC_IS_DEBUG false
/*
 * The condition is still compiled, so that it cannot go stale. With sizeof, clang would warn of
 * functions that only assertions call.
 */
#define SYNC_ASSERT(condition) ((void)(false && (condition)))
#endif

#endif
