/*
 * One-time initialization in one byte.
 *
 *     static sync_once_t opened;                      // zero has not run
 *
 *     if (!sync_once(&opened, open_log, path))
 *         return ERROR;
 *
 * Contract
 *   - One caller at a time runs its `init`, and the others wait. Once an init has returned true,
 *     every call returns true, at the cost of one load, and sees all that the init did.
 *   - An init that returns false leaves the once unrun. Its caller gets false, and the next caller,
 *     who may already be waiting, runs its own init.
 *   - The once is also left unrun if the init's thread is cancelled or calls pthread_exit(), and in
 *     a child of fork if another thread was running the init.
 *   - A C++ exception leaves it unrun too, but may propagate out of an init only if the calling
 *     file is C++ or built with -fexceptions. In other files, and with glibc, an init may be left
 *     by longjmp. With musl, which does not unwind for a cancellation, a file that is C++ or built
 *     with -fexceptions must not end a thread in an init.
 *   - No call allocates, changes errno or is a cancellation point, unless init does.
 *   - An init must not use its own once. In a file built with -DSYNC_CHECKED that aborts.
 */
#ifndef SYNC_ONCE_H
#define SYNC_ONCE_H

#include <sync/deadline.h>
#include <sync/impl/atomic.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct {
    uint8_t impl_state;
} sync_once_t;

/* clang-format off */
#define SYNC_ONCE_INIT {0}
/* clang-format on */

#define SYNC_IMPL_ONCE_DONE 1U

/* Returns whether the caller is to run its init. If not, it is done or the deadline has passed. */
SYNC_API bool sync_impl_once_begin(sync_once_t *once, sync_deadline_t deadline, bool checked);
SYNC_API void sync_impl_once_end(sync_once_t *once, bool done, bool checked);

/* Calls the init, and ends the run as a failure if the call never returns. */
SYNC_API bool sync_impl_once_call(sync_once_t *once, bool (*init)(void *), void *arg, bool checked);

struct sync_impl_once_run {
    sync_once_t *once;
    bool done;
};

SYNC_IMPL_INLINE void sync_impl_once_leave(const struct sync_impl_once_run *run)
{
    SYNC_IMPL_TSAN_RELEASE(run->once);
    sync_impl_once_end(run->once, run->done, SYNC_IMPL_IS_CHECKED);
}

/* Whether an init has succeeded. If so, the caller sees all that it did. Async-signal-safe. */
SYNC_INLINE bool sync_once_is_done(const sync_once_t *once)
{
    /* Pairs with the release in sync_impl_once_end(). */
    return SYNC_IMPL_LOAD(&once->impl_state, ACQUIRE) == SYNC_IMPL_ONCE_DONE;
}

/*
 * Returns false if this caller's init returned false, or if another caller's init was still running
 * at the deadline. An unrun once is run whatever the deadline.
 */
SYNC_INLINE bool sync_once_until(sync_once_t *once, bool (*init)(void *), void *arg,
                                 sync_deadline_t deadline)
{
    if (SYNC_IMPL_LIKELY(sync_once_is_done(once)))
        return true;
    if (!sync_impl_once_begin(once, deadline, SYNC_IMPL_IS_CHECKED))
        return sync_once_is_done(once);

    struct sync_impl_once_run run __attribute__((cleanup(sync_impl_once_leave))) = {once, false};
    SYNC_IMPL_TSAN_ACQUIRE(once);
#ifdef __EXCEPTIONS /* then the cleanup above also runs when the stack is unwound */
    run.done = init(arg);
#else
    run.done = sync_impl_once_call(once, init, arg, SYNC_IMPL_IS_CHECKED);
#endif
    return run.done;
}

SYNC_INLINE bool sync_once(sync_once_t *once, bool (*init)(void *), void *arg)
{
    return sync_once_until(once, init, arg, sync_deadline_never());
}

SYNC_IMPL_END

#endif
