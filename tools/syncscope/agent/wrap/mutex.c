/*
 * Wrappers for pthread and C11 mutexes. A lock call first tries the mutex without blocking, and is
 * reported as a wait only if that fails.
 */
#include "agent/wrap/mutex.h"

#include "agent/wrap/wait.h"

/*
 * Tries a robust mutex by a timed lock whose deadline has passed. glibc's trylock would leave an
 * unrecoverable mutex locked, and the next caller would hang.
 */
SLOW_PATH int try_robust(pthread_mutex_t *mutex)
{
    const int saved_errno = errno;
    const int error = NEXT(pthread_mutex_timedlock)(mutex, &(struct timespec){0});

    errno = saved_errno;
    return error == ETIMEDOUT ? EBUSY : error;
}

/* Returns EBUSY if a lock call would wait, and otherwise what that call would. */
WRAPPER_INLINE int try_first(pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) & MUTEX_ROBUST ? try_robust(mutex)
                                            : NEXT(pthread_mutex_trylock)(mutex);
}

static void begin(struct wait *wait, pthread_mutex_t *mutex, bool timed)
{
    *wait = (struct wait){
        .object = {.address = mutex, .kind = KIND_MUTEX, .shared = mutex_is_shared(mutex)},
        .timed = timed};
    wait_begins(wait);
}

SLOW_PATH int wait_for_lock(pthread_mutex_t *mutex)
{
    struct wait wait;

    begin(&wait, mutex, false);
    return wait_ends(&wait, NEXT(pthread_mutex_lock)(mutex));
}

SLOW_PATH int try_then_wait(pthread_mutex_t *mutex)
{
    note_try(!(mutex_kind(mutex) & MUTEX_ROBUST));

    const int error = try_first(mutex);
    return error == EBUSY ? wait_for_lock(mutex) : error;
}

WRAPPER_INLINE int report_mutex_lock(const void *mutex, bool may_fail, int error)
{
    return event_lock_ends(mutex, LOCK_MODE(KIND_MUTEX, .may_fail = may_fail), error);
}

WRAPPER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    event_lock_begins(mutex);
    if (SYNC_IMPL_UNLIKELY(is_simulated(REAL_pthread_mutex_lock) || !mutex_can_lock_inline(mutex)))
        return report_mutex_lock(mutex, false, try_then_wait(mutex));
    return report_mutex_lock(
        mutex, false, SYNC_IMPL_LIKELY(mutex_trylock_inline(mutex)) ? 0 : wait_for_lock(mutex));
}

WRAPPER int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    event_lock_begins(mutex);
    return report_mutex_lock(mutex, true, NEXT(pthread_mutex_trylock)(mutex));
}

WRAPPER int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
    int error = try_first(mutex);
    struct wait wait;

    event_lock_begins(mutex);
    if (error == EBUSY) {
        begin(&wait, mutex, has_deadline(abstime));
        error = wait_ends(&wait, NEXT(pthread_mutex_timedlock)(mutex, abstime));
    }
    return report_mutex_lock(mutex, true, error);
}

WRAPPER int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                    const struct timespec *abstime)
{
    int error = is_valid_deadline(clockid, NULL) ? try_first(mutex) : EBUSY;
    struct wait wait;

    event_lock_begins(mutex);
    if (error == EBUSY) {
        begin(&wait, mutex, has_deadline(abstime));
        error = wait_ends(&wait, NEXT(pthread_mutex_clocklock)(mutex, clockid, abstime));
    }
    return report_mutex_lock(mutex, true, error);
}

WRAPPER_INLINE bool release_matters(const pthread_mutex_t *mutex)
{
    const enum release_filter filter = event_release_filter(mutex, KIND_MUTEX);

    return filter != RELEASES_NONE && (filter == RELEASES_ALL || !mutex_unlock_wakes_nobody(mutex));
}

void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken_at)
{
    if (mutex_is_held_twice(mutex))
        return;
    (void)event_releases(
        &(struct release){.object = {.address = mutex, .kind = KIND_MUTEX}, .taken_at = taken_at});
}

WRAPPER_INLINE int unlock(pthread_mutex_t *mutex)
{
    return event_unlock_ends(mutex, LOCK_MODE(KIND_MUTEX), NEXT(pthread_mutex_unlock)(mutex));
}

SLOW_PATH int report_and_unlock(pthread_mutex_t *mutex, uintptr_t taken_at)
{
    mutex_report_release(mutex, taken_at);
    return unlock(mutex);
}

WRAPPER int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    event_unlock_begins(mutex, LOCK_MODE(KIND_MUTEX));
    if (SYNC_IMPL_UNLIKELY(release_matters(mutex)))
        return report_and_unlock(mutex, event_lock_site(mutex));
    if (!is_simulated(REAL_pthread_mutex_unlock) && glibc.inline_mutex &&
        mutex_unlock_inline(mutex))
        return 0;
    return unlock(mutex);
}

/* glibc's mtx_t is a pthread mutex, but its calls do not go through the wrappers above. */

_Static_assert(thrd_success == 0, "report_mutex_lock() takes 0 for success");

WRAPPER int mtx_lock(mtx_t *mutex)
{
    struct wait wait;

    event_lock_begins(mutex);
    note_try(true);
    if (NEXT(mtx_trylock)(mutex) == thrd_success)
        return report_mutex_lock(mutex, false, thrd_success);
    begin(&wait, (pthread_mutex_t *)mutex, false);
    return report_mutex_lock(mutex, false, c11_wait_ends(&wait, NEXT(mtx_lock)(mutex)));
}

WRAPPER int mtx_trylock(mtx_t *mutex)
{
    event_lock_begins(mutex);
    return report_mutex_lock(mutex, true, NEXT(mtx_trylock)(mutex));
}

WRAPPER int mtx_timedlock(mtx_t *mutex, const struct timespec *time_point)
{
    struct wait wait;

    event_lock_begins(mutex);
    if (NEXT(mtx_trylock)(mutex) == thrd_success)
        return report_mutex_lock(mutex, true, thrd_success);
    begin(&wait, (pthread_mutex_t *)mutex, has_deadline(time_point));
    return report_mutex_lock(mutex, true,
                             c11_wait_ends(&wait, NEXT(mtx_timedlock)(mutex, time_point)));
}

WRAPPER int mtx_unlock(mtx_t *mutex)
{
    event_unlock_begins(mutex, LOCK_MODE(KIND_MUTEX));
    if (SYNC_IMPL_UNLIKELY(release_matters((pthread_mutex_t *)mutex)))
        mutex_report_release((pthread_mutex_t *)mutex, event_lock_site(mutex));
    return event_unlock_ends(mutex, LOCK_MODE(KIND_MUTEX), NEXT(mtx_unlock)(mutex));
}
