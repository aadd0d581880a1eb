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
 * TSan ignores a thread between a pre_ and a post_ call. The _divert calls turn its checks back on,
 * because the parking lot is shared with calls that are not mutex operations, and TSan reports
 * false races if it sees only some of the accesses.
 */
#define SYNC_IMPL_TSAN_PRE(lock, mode, may_fail)                                     \
    (__tsan_mutex_pre_lock(lock, (mode) | ((may_fail) ? __tsan_mutex_try_lock : 0)), \
     __tsan_mutex_pre_divert(lock, 0))
#define SYNC_IMPL_TSAN_POST(lock, mode, may_fail, taken)                        \
    (__tsan_mutex_post_divert(lock, 0),                                         \
     __tsan_mutex_post_lock(lock,                                               \
                            (mode) | ((may_fail) ? __tsan_mutex_try_lock : 0) | \
                                ((taken) ? 0 : __tsan_mutex_try_lock_failed),   \
                            0))
#define SYNC_IMPL_TSAN_LEAVE(lock, mode) \
    (__tsan_mutex_pre_unlock(lock, mode), __tsan_mutex_post_unlock(lock, mode))
#define SYNC_IMPL_TSAN_ACQUIRE(word) __tsan_acquire((void *)(word))
#define SYNC_IMPL_TSAN_RELEASE(word) __tsan_release((void *)(word))

#else

#define SYNC_IMPL_TSAN_PRE(lock, mode, may_fail) ((void)(may_fail))
#define SYNC_IMPL_TSAN_POST(lock, mode, may_fail, taken) ((void)0)
#define SYNC_IMPL_TSAN_LEAVE(lock, mode) ((void)0)
#define SYNC_IMPL_TSAN_ACQUIRE(word) ((void)0)
#define SYNC_IMPL_TSAN_RELEASE(word) ((void)0)

#endif

#define SYNC_IMPL_TSAN_PRE_LOCK(lock, may_fail) SYNC_IMPL_TSAN_PRE(lock, 0U, may_fail)
#define SYNC_IMPL_TSAN_POST_LOCK(lock, may_fail, taken) \
    SYNC_IMPL_TSAN_POST(lock, 0U, may_fail, taken)
#define SYNC_IMPL_TSAN_UNLOCK(lock) SYNC_IMPL_TSAN_LEAVE(lock, 0U)

#define SYNC_IMPL_TSAN_PRE_READ_LOCK(lock, may_fail) \
    SYNC_IMPL_TSAN_PRE(lock, __tsan_mutex_read_lock, may_fail)
#define SYNC_IMPL_TSAN_POST_READ_LOCK(lock, may_fail, taken) \
    SYNC_IMPL_TSAN_POST(lock, __tsan_mutex_read_lock, may_fail, taken)
#define SYNC_IMPL_TSAN_READ_UNLOCK(lock) SYNC_IMPL_TSAN_LEAVE(lock, __tsan_mutex_read_lock)

#endif
