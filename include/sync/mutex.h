/*
 * A mutex in one 64-bit word, which knows its owner and can be taken recursively. A thread that
 * takes it many times in a row comes to lock and unlock it with no atomic instruction.
 *
 *     static sync_mutex_t mutex;              // zero is ready; nothing to destroy
 *
 *     sync_mutex_lock(&mutex);
 *     ...
 *     sync_mutex_unlock(&mutex);
 *
 * The contract is the micro-lock's (sync/microlock.h), with these differences:
 *   - The holder may take it again with a _recursive call, up to 65,536 holds in all. Each hold
 *     needs an unlock. Past the limit, trylock fails and the other calls abort.
 *   - A thread must not exit while it holds the mutex. A later thread may be taken for the holder.
 *   - A thread is known by its thread pointer. So fibers need a parker (sync/parker.h), and the
 *     mutex is not for tasks from a raw clone that share their thread-local storage.
 *   - Only is_locked and is_held_by_caller are async-signal-safe.
 *   - A mutex that has been used is not zero again when it is free.
 *
 * Bias
 *   After a long streak of acquisitions by one thread, the mutex is biased to that thread. The next
 *   other thread to want it, even by trylock, revokes the bias. That can take a membarrier(2) call
 *   of some microseconds, so the streak must be long enough to have paid for one, and longer after
 *   each bias that ended soon. None of this changes what the calls do. See sync/impl/bias.h.
 */
#ifndef SYNC_MUTEX_H
#define SYNC_MUTEX_H

#include <sync/annotations.h>
#include <sync/deadline.h>
#include <sync/impl/bias.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct SYNC_CAPABILITY("mutex") sync_mutex {
    sync_impl_u64 impl_state;
} sync_mutex_t;

/* clang-format off */
#define SYNC_MUTEX_INIT {0}
/* clang-format on */

SYNC_API bool sync_impl_mutex_wait(sync_mutex_t *mutex, sync_deadline_t deadline);
SYNC_API bool sync_impl_mutex_try(sync_mutex_t *mutex);
SYNC_API SYNC_IMPL_HOT void sync_impl_mutex_release(sync_mutex_t *mutex);
SYNC_API void sync_impl_mutex_release_fair(sync_mutex_t *mutex);
SYNC_API SYNC_IMPL_HOT void sync_impl_mutex_wake(const sync_mutex_t *released);
/* Adds a hold for the holder. At the limit it aborts, or returns false if `operation` is NULL. */
SYNC_API SYNC_IMPL_HOT bool sync_impl_mutex_nest(sync_mutex_t *mutex, const char *operation);
/* The number of holds that the holder of a biased mutex has, or 0. */
SYNC_API SYNC_IMPL_HOT unsigned sync_impl_mutex_biased_holds(const sync_mutex_t *mutex,
                                                             uint64_t state, bool callers_only);
SYNC_API SYNC_IMPL_HOT bool sync_impl_mutex_is_callers(const sync_mutex_t *mutex, uint64_t state);
SYNC_API bool sync_impl_mutex_checked_try(sync_mutex_t *mutex);
SYNC_API bool sync_impl_mutex_checked_lock(sync_mutex_t *mutex, sync_deadline_t deadline,
                                           const char *operation);
SYNC_API void sync_impl_mutex_check_held(const sync_mutex_t *mutex, const char *operation);

#ifdef SYNC_CHECKED
#define SYNC_IMPL_MUTEX_TRY(mutex) sync_impl_mutex_checked_try(mutex)
#define SYNC_IMPL_MUTEX_LOCK(mutex, deadline) \
    sync_impl_mutex_checked_lock(mutex, deadline, __func__)
#define SYNC_IMPL_MUTEX_CHECK_HELD(mutex) sync_impl_mutex_check_held(mutex, __func__)
#else
#define SYNC_IMPL_MUTEX_TRY(mutex) (sync_impl_mutex_take(mutex) || sync_impl_mutex_try(mutex))
#define SYNC_IMPL_MUTEX_LOCK(mutex, deadline) \
    (SYNC_IMPL_LIKELY(sync_impl_mutex_take(mutex)) || sync_impl_mutex_wait(mutex, deadline))
#define SYNC_IMPL_MUTEX_CHECK_HELD(mutex) ((void)(mutex))
#endif

/* Takes a mutex that was read as `state`, which is free and not biased, for that owner. */
SYNC_IMPL_INLINE bool sync_impl_mutex_take_free(sync_mutex_t *mutex, uint64_t state, uint64_t taken)
{
    if ((state & (SYNC_IMPL_MUTEX_THREAD | SYNC_IMPL_MUTEX_MARK)) == taken &&
        SYNC_IMPL_UNLIKELY(__builtin_add_overflow(state, SYNC_IMPL_MUTEX_STREAK_STEP, &taken)))
        return false;
    /* Pairs with the release store in sync_impl_mutex_give(), or the library's in its place. */
    return SYNC_IMPL_CAS(&mutex->impl_state, &state, taken | SYNC_IMPL_MUTEX_HELD, ACQUIRE,
                         RELAXED);
}

/* It can fail on a free mutex. In particular, the library takes over each time the streak wraps. */
SYNC_IMPL_INLINE bool sync_impl_mutex_take(sync_mutex_t *mutex)
{
    const uint64_t state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);

    if (state & SYNC_IMPL_MUTEX_BIASED)
        return sync_impl_bias_enter(&mutex->impl_state, state);
    if (SYNC_IMPL_UNLIKELY(state & SYNC_IMPL_MUTEX_HELD) || sync_impl_may_be_task())
        return false;
    return sync_impl_mutex_take_free(mutex, state, sync_impl_mutex_owner(SYNC_IMPL_THREAD_ID()));
}

/* What is left of an unlock once its inline part has run. */
enum sync_impl_mutex_rest {
    SYNC_IMPL_MUTEX_DONE,
    SYNC_IMPL_MUTEX_MUST_WAKE,
    SYNC_IMPL_MUTEX_MUST_RELEASE /* nothing has been done */
};

SYNC_IMPL_INLINE enum sync_impl_mutex_rest sync_impl_mutex_give(sync_mutex_t *mutex)
{
    const uint64_t state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);
    const uint64_t unlocked = state & ~(SYNC_IMPL_MUTEX_HELD | SYNC_IMPL_MUTEX_MARK);

    /*
     * The stores to the word pair with the acquire in sync_impl_mutex_take() or
     * sync_lockword_take().
     */
    if (state & SYNC_IMPL_MUTEX_BIASED) {
        if (SYNC_IMPL_UNLIKELY((state & SYNC_IMPL_MUTEX_MARK) ||
                               SYNC_IMPL_LOAD(sync_impl_bias_entry(state), RELAXED) !=
                                   (uintptr_t)mutex))
            return SYNC_IMPL_MUTEX_MUST_RELEASE;
        sync_impl_bias_set_entry(state, 0);
    } else if (SYNC_IMPL_UNLIKELY(state & (SYNC_IMPL_MUTEX_DEPTH | SYNC_IMPL_MUTEX_DEEP))) {
        return SYNC_IMPL_MUTEX_MUST_RELEASE;
    } else if (sync_impl_slot_is_quiet(mutex)) {
        SYNC_IMPL_STORE(&mutex->impl_state, unlocked, RELEASE);
    } else {
        if (!sync_impl_may_fence_inline(mutex))
            return SYNC_IMPL_MUTEX_MUST_RELEASE;
        SYNC_IMPL_STORE(&mutex->impl_state, unlocked, SEQ_CST);
        return sync_impl_nobody_to_wake_fenced(mutex) ? SYNC_IMPL_MUTEX_DONE
                                                      : SYNC_IMPL_MUTEX_MUST_WAKE;
    }
    return sync_impl_nobody_to_wake(mutex) ? SYNC_IMPL_MUTEX_DONE : SYNC_IMPL_MUTEX_MUST_WAKE;
}

/* Whether the mutex is held, or on offer to a waiter. A snapshot, with no memory ordering. */
SYNC_INLINE bool sync_mutex_is_locked(const sync_mutex_t *mutex)
{
    uint64_t state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);
    uint64_t before = 0;

    /* The entry is also cleared when its hold is moved to the word. */
    while ((state & SYNC_IMPL_MUTEX_BIASED) && state != before) {
        if (sync_impl_mutex_biased_holds(mutex, state, false))
            return true;
        before = state;
        state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);
    }
    return (state & SYNC_IMPL_MUTEX_HELD) != 0;
}

SYNC_INLINE bool sync_mutex_is_held_by_caller(const sync_mutex_t *mutex)
{
    const uint64_t state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);

    if (sync_impl_may_be_task())
        return sync_impl_mutex_is_callers(mutex, state);
    if (!(state & SYNC_IMPL_MUTEX_BIASED))
        return (state & (SYNC_IMPL_MUTEX_THREAD | SYNC_IMPL_MUTEX_HELD)) ==
               (sync_impl_mutex_owner(SYNC_IMPL_THREAD_ID()) | SYNC_IMPL_MUTEX_HELD);
    if (!sync_impl_bias_is_callers(state))
        return sync_impl_mutex_biased_holds(mutex, state, true) != 0;
    return SYNC_IMPL_LOAD(sync_impl_bias_entry(state), RELAXED) - (uintptr_t)mutex <=
           SYNC_IMPL_BIAS_DEEPEST;
}

SYNC_INLINE void sync_mutex_lock(sync_mutex_t *mutex) SYNC_ACQUIRES(mutex)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(mutex, false);
    (void)SYNC_IMPL_MUTEX_LOCK(mutex, sync_deadline_never());
    SYNC_IMPL_TSAN_POST_LOCK(mutex, false, true);
}

/* Fails only if the mutex is held or being taken, by any thread, or is on offer to a waiter. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_mutex_trylock(sync_mutex_t *mutex)
    SYNC_TRY_ACQUIRES(true, mutex) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(mutex, true);
    const bool taken = SYNC_IMPL_MUTEX_TRY(mutex);
    SYNC_IMPL_TSAN_POST_LOCK(mutex, true, taken);
    return taken;
}

/* Returns false once the deadline has passed. A free mutex is taken whatever the deadline. */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_mutex_lock_until(sync_mutex_t *mutex,
                                                          sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES(true, mutex) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_TSAN_PRE_LOCK(mutex, true);
    const bool taken = SYNC_IMPL_MUTEX_LOCK(mutex, deadline);
    SYNC_IMPL_TSAN_POST_LOCK(mutex, true, taken);
    return taken;
}

/* As the three calls above, but a caller that holds the mutex already gets one more hold. */

SYNC_INLINE void sync_mutex_lock_recursive(sync_mutex_t *mutex) SYNC_ACQUIRES(mutex)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (sync_mutex_is_held_by_caller(mutex))
        (void)sync_impl_mutex_nest(mutex, __func__);
    else
        sync_mutex_lock(mutex);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_mutex_trylock_recursive(sync_mutex_t *mutex)
    SYNC_TRY_ACQUIRES(true, mutex) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_mutex_is_held_by_caller(mutex) ? sync_impl_mutex_nest(mutex, NULL)
                                               : sync_mutex_trylock(mutex);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_mutex_lock_recursive_until(sync_mutex_t *mutex,
                                                                    sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES(true, mutex) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_mutex_is_held_by_caller(mutex) ? sync_impl_mutex_nest(mutex, __func__)
                                               : sync_mutex_lock_until(mutex, deadline);
}

/* TSan is told only of a thread's first hold, and so only of its last unlock. */
SYNC_IMPL_INLINE void sync_impl_mutex_tell_tsan_of_unlock(sync_mutex_t *mutex)
{
    (void)mutex;
#if defined(SYNC_IMPL_TSAN) && !defined(SYNC_NO_TSAN_ANNOTATIONS)
    const uint64_t state = SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);

    if (state & SYNC_IMPL_MUTEX_BIASED ? sync_impl_mutex_biased_holds(mutex, state, false) <= 1
                                       : !(state & (SYNC_IMPL_MUTEX_DEPTH | SYNC_IMPL_MUTEX_DEEP)))
        SYNC_IMPL_TSAN_UNLOCK(mutex);
#endif
}

/* Ends one hold. */
SYNC_INLINE void sync_mutex_unlock(sync_mutex_t *mutex) SYNC_RELEASES(mutex)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_MUTEX_CHECK_HELD(mutex);
    sync_impl_mutex_tell_tsan_of_unlock(mutex);

    const enum sync_impl_mutex_rest rest = sync_impl_mutex_give(mutex);
    if (rest == SYNC_IMPL_MUTEX_MUST_WAKE) {
        sync_impl_mutex_wake(mutex);
    } else if (rest == SYNC_IMPL_MUTEX_MUST_RELEASE) {
        sync_impl_mutex_release(mutex);
        SYNC_IMPL_KEEP_FRAME();
    }
}

/* The same, but if that was the last hold, it acts as sync_microlock_unlock_fair(). */
SYNC_INLINE void sync_mutex_unlock_fair(sync_mutex_t *mutex) SYNC_RELEASES(mutex)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_MUTEX_CHECK_HELD(mutex);
    sync_impl_mutex_tell_tsan_of_unlock(mutex);
    sync_impl_mutex_release_fair(mutex);
    SYNC_IMPL_KEEP_FRAME();
}

/* With -DSYNC_CHECKED, aborts unless the caller holds the mutex. Otherwise does nothing. */
SYNC_INLINE void sync_mutex_assert_held(const sync_mutex_t *mutex) SYNC_ASSERTS_HELD(mutex)
{
    SYNC_IMPL_MUTEX_CHECK_HELD(mutex);
}

/* Clang's analysis does not follow cleanup functions, so the guard asserts and never acquires. */
SYNC_IMPL_INLINE sync_mutex_t *sync_impl_mutex_enter(sync_mutex_t *mutex) SYNC_ASSERTS_HELD(mutex)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_mutex_lock(mutex);
    return mutex;
}

SYNC_IMPL_INLINE void sync_impl_mutex_leave(sync_mutex_t *const *guard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_mutex_unlock(*guard);
}

/* As SYNC_MICROLOCK_GUARD(). */
#define SYNC_MUTEX_GUARD(mutex)              \
    sync_mutex_t *const SYNC_IMPL_GUARD_NAME \
        __attribute__((cleanup(sync_impl_mutex_leave), unused)) = sync_impl_mutex_enter(mutex)

SYNC_IMPL_END

#endif
