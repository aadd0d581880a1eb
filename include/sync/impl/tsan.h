/*
 * ThreadSanitizer annotations for the inline paths; they compile away in other builds. They let a
 * sanitized program use a libsync that is not sanitized, and give it lock-order reports.
 * -DSYNC_NO_TSAN_ANNOTATIONS leaves TSan to judge the bare atomics, and needs a sanitized libsync.
 */
#ifndef SYNC_IMPL_TSAN_H
#define SYNC_IMPL_TSAN_H

#if defined(__SANITIZE_THREAD__)
#define SYNC_IMPL_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define SYNC_IMPL_TSAN 1
#endif
#endif

#if defined(SYNC_IMPL_TSAN) && !defined(SYNC_NO_TSAN_ANNOTATIONS)

#include <sanitizer/tsan_interface.h>

/*
 * TSan ignores a thread between a pre_ and a post_ call. The diversion lifts that: the parking lot
 * is shared with calls that are not mutex operations, and half-seen accesses look like races.
 */
#define SYNC_IMPL_TSAN_PRE_LOCK(lock, may_fail)                           \
    (__tsan_mutex_pre_lock(lock, (may_fail) ? __tsan_mutex_try_lock : 0), \
     __tsan_mutex_pre_divert(lock, 0))
#define SYNC_IMPL_TSAN_POST_LOCK(lock, may_fail, taken)                       \
    (__tsan_mutex_post_divert(lock, 0),                                       \
     __tsan_mutex_post_lock(lock,                                             \
                            ((may_fail) ? __tsan_mutex_try_lock : 0) |        \
                                ((taken) ? 0 : __tsan_mutex_try_lock_failed), \
                            0))
#define SYNC_IMPL_TSAN_UNLOCK(lock) \
    (__tsan_mutex_pre_unlock(lock, 0), __tsan_mutex_post_unlock(lock, 0))
#define SYNC_IMPL_TSAN_ACQUIRE(word) __tsan_acquire((void *)(word))
#define SYNC_IMPL_TSAN_RELEASE(word) __tsan_release((void *)(word))

#else

#define SYNC_IMPL_TSAN_PRE_LOCK(lock, may_fail) ((void)0)
#define SYNC_IMPL_TSAN_POST_LOCK(lock, may_fail, taken) ((void)0)
#define SYNC_IMPL_TSAN_UNLOCK(lock) ((void)0)
#define SYNC_IMPL_TSAN_ACQUIRE(word) ((void)0)
#define SYNC_IMPL_TSAN_RELEASE(word) ((void)0)

#endif

#endif
