/*
 * Tells a sanitized program about the orderings inside a libsync that is not sanitized; without
 * them, data shared through parking-lot callbacks would look like a race. A sanitized libsync says
 * nothing, so that TSan judges its real atomics.
 */
#ifndef SYNC_PLATFORM_TSAN_H
#define SYNC_PLATFORM_TSAN_H

#include <sync/impl/base.h>
#include <sync/impl/tsan.h>

/* Only ELF lets a weak reference stay undefined without options for the linker. */
#if defined(SYNC_IMPL_TSAN) || !defined(__ELF__)

#define SYNC_TELL_TSAN_ACQUIRE(address) ((void)0)
#define SYNC_TELL_TSAN_RELEASE(address) ((void)0)

#else

static void sync_tsan_acquire(void *address) __attribute__((weakref("__tsan_acquire"), unused));
static void sync_tsan_release(void *address) __attribute__((weakref("__tsan_release"), unused));

#define SYNC_TELL_TSAN_ACQUIRE(address) \
    (SYNC_IMPL_UNLIKELY(sync_tsan_acquire) ? sync_tsan_acquire(address) : (void)0)
#define SYNC_TELL_TSAN_RELEASE(address) \
    (SYNC_IMPL_UNLIKELY(sync_tsan_release) ? sync_tsan_release(address) : (void)0)

#endif

#endif
