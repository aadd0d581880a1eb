/*
 * The part of libsyncscope-explore.so that defines ThreadSanitizer's annotations, and the older
 * "dynamic annotations" that Abseil uses. With them a library declares orderings that its
 * instrumented accesses do not show.
 */
#include "agent/explore/call_hook.h"

/* From <sanitizer/tsan_interface.h>. */
enum {
    READ_LOCK = 1 << 3,
    TRY_LOCK_FAILED = 1 << 5,
};

HOOK void __tsan_release(void *address)
{
    CALL_HOOK(release, address, false);
}

HOOK void __tsan_acquire(void *address)
{
    CALL_HOOK(acquire, address, false);
}

/* The accesses inside an annotated mutex are its own business. */
HOOK int __tsan_mutex_pre_unlock(void *address, unsigned flags)
{
    CALL_HOOK(release, address, flags & READ_LOCK);
    CALL_HOOK(ignore, 1);
    return 0;
}

HOOK void __tsan_mutex_post_lock(void *address, unsigned flags, int recursion)
{
    (void)recursion;
    CALL_HOOK(ignore, -1);
    if (!(flags & TRY_LOCK_FAILED))
        CALL_HOOK(acquire, address, flags & READ_LOCK);
}

/* A dynamic annotation's first two arguments are its file and line. */
#define ANNOTATION(name, call, ...)                                   \
    HOOK void Annotate##name(const char *file, int line, __VA_ARGS__) \
    {                                                                 \
        (void)file, (void)line;                                       \
        call;                                                         \
    }

/* These are defined without parameters: in C's calling conventions the caller removes them. */
#define IGNORES(name, change)      \
    HOOK void name(void)           \
    {                              \
        CALL_HOOK(ignore, change); \
    }

/* clang-format off */
ANNOTATION(HappensBefore, CALL_HOOK(release, address, false), void *address)
ANNOTATION(HappensAfter, CALL_HOOK(acquire, address, false), void *address)
ANNOTATION(RWLockReleased, CALL_HOOK(release, lock, !writes), void *lock, long writes)
ANNOTATION(RWLockAcquired, CALL_HOOK(acquire, lock, !writes), void *lock, long writes)
ANNOTATION(BenignRace, CALL_HOOK(allow_races, address, 1), void *address)
ANNOTATION(BenignRaceSized, CALL_HOOK(allow_races, address, size), void *address, size_t size)

IGNORES(__tsan_mutex_pre_lock, 1) IGNORES(__tsan_mutex_post_unlock, -1)
IGNORES(__tsan_mutex_pre_signal, 1) IGNORES(__tsan_mutex_post_signal, -1)
IGNORES(__tsan_mutex_pre_divert, -1) IGNORES(__tsan_mutex_post_divert, 1)
IGNORES(__tsan_ignore_thread_begin, 1) IGNORES(__tsan_ignore_thread_end, -1)
IGNORES(AnnotateIgnoreReadsBegin, 1) IGNORES(AnnotateIgnoreReadsEnd, -1)
IGNORES(AnnotateIgnoreWritesBegin, 1) IGNORES(AnnotateIgnoreWritesEnd, -1)
IGNORES(__tsan_mutex_create, 0) IGNORES(__tsan_mutex_destroy, 0)
IGNORES(AnnotateRWLockCreate, 0) IGNORES(AnnotateRWLockCreateStatic, 0)
IGNORES(AnnotateRWLockDestroy, 0) IGNORES(AnnotateThreadName, 0)
IGNORES(AnnotateIgnoreSyncBegin, 0) IGNORES(AnnotateIgnoreSyncEnd, 0)
    /* clang-format on */
