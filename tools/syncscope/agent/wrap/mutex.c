/* pthread and C11 mutexes. A lock call first tries without blocking, and is a wait if that fails.
 */
#include "agent/wrap/wrap.h"

/* glibc's trylock leaves a mutex that is not recoverable locked, and the next caller hangs. */
SLOW_PATH int try_robust(pthread_mutex_t *mutex)
{
    const int saved_errno = errno;
    const int error = REAL(pthread_mutex_timedlock)(mutex, &(struct timespec){0});

    errno = saved_errno;
    return error == ETIMEDOUT ? EBUSY : error;
}

/* Returns EBUSY if a lock call would wait, and otherwise what that call would. */
WRAPPER_PART int try_first(pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) & MUTEX_ROBUST ? try_robust(mutex)
                                            : REAL(pthread_mutex_trylock)(mutex);
}

static void begin(struct wait *wait, pthread_mutex_t *mutex, bool timed)
{
    *wait = (struct wait){
        .object = {.address = mutex, .kind = KIND_MUTEX, .shared = mutex_is_shared(mutex)},
        .timed = timed};
    wait_begins(wait);
}

SLOW_PATH int wait_for(pthread_mutex_t *mutex)
{
    struct wait wait;

    begin(&wait, mutex, false);
    return wait_ends(&wait, REAL(pthread_mutex_lock)(mutex));
}

SLOW_PATH int try_then_wait(pthread_mutex_t *mutex)
{
    const int error = try_first(mutex);

    return error == EBUSY ? wait_for(mutex) : error;
}

WRAPPER_PART int took(const void *mutex, bool may_fail, int error)
{
    return report_take(mutex, LOCK_MODE(KIND_MUTEX, .may_fail = may_fail), error);
}

WRAPPER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    note_taking(mutex);
    if (SYNC_IMPL_UNLIKELY(EXPLORES || !mutex_suits_inline(mutex)))
        return took(mutex, false, try_then_wait(mutex));
    return took(mutex, false, SYNC_IMPL_LIKELY(mutex_take_inline(mutex)) ? 0 : wait_for(mutex));
}

WRAPPER int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    note_taking(mutex);
    return took(mutex, true, REAL(pthread_mutex_trylock)(mutex));
}

WRAPPER int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
    int error = try_first(mutex);
    struct wait wait;

    note_taking(mutex);
    if (error == EBUSY) {
        begin(&wait, mutex, is_deadline(abstime));
        error = wait_ends(&wait, REAL(pthread_mutex_timedlock)(mutex, abstime));
    }
    return took(mutex, true, error);
}

WRAPPER int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                    const struct timespec *abstime)
{
    int error = is_valid_deadline(clockid, NULL) ? try_first(mutex) : EBUSY;
    struct wait wait;

    note_taking(mutex);
    if (error == EBUSY) {
        begin(&wait, mutex, is_deadline(abstime));
        error = wait_ends(&wait, REAL(pthread_mutex_clocklock)(mutex, clockid, abstime));
    }
    return took(mutex, true, error);
}

WRAPPER_PART bool release_matters(const pthread_mutex_t *mutex)
{
    const uint32_t watch = event_watch(mutex);

    return watch && (watch % WATCH_SAMPLES || !mutex_unlock_wakes_nobody(mutex));
}

void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken)
{
    if (mutex_is_held_twice(mutex))
        return;
    (void)event_releases(
        &(struct release){.object = {.address = mutex, .kind = KIND_MUTEX}, .taken_at = taken});
}

SLOW_PATH int report_and_unlock(pthread_mutex_t *mutex, uintptr_t taken)
{
    mutex_report_release(mutex, taken);
    return REAL(pthread_mutex_unlock)(mutex);
}

WRAPPER int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (FOLLOWS_HOLDS)
        event_gives_up(mutex, LOCK_MODE(KIND_MUTEX));
    else if (SYNC_IMPL_UNLIKELY(release_matters(mutex)))
        return report_and_unlock(mutex, taken_at(mutex));
    if (!EXPLORES && glibc.inline_mutex && mutex_give_up_inline(mutex))
        return 0;
    return report_unlock(mutex, KIND_MUTEX, REAL(pthread_mutex_unlock)(mutex));
}

/* glibc's mtx_t is a pthread mutex, but its calls do not go through the wrappers above. */

_Static_assert(thrd_success == 0, "as took() assumes");

WRAPPER int mtx_lock(mtx_t *mutex)
{
    struct wait wait;

    note_taking(mutex);
    if (REAL(mtx_trylock)(mutex) == thrd_success)
        return took(mutex, false, thrd_success);
    begin(&wait, (pthread_mutex_t *)mutex, false);
    return took(mutex, false, c11_wait_ends(&wait, REAL(mtx_lock)(mutex)));
}

WRAPPER int mtx_trylock(mtx_t *mutex)
{
    note_taking(mutex);
    return took(mutex, true, REAL(mtx_trylock)(mutex));
}

WRAPPER int mtx_timedlock(mtx_t *mutex, const struct timespec *time_point)
{
    struct wait wait;

    note_taking(mutex);
    if (REAL(mtx_trylock)(mutex) == thrd_success)
        return took(mutex, true, thrd_success);
    begin(&wait, (pthread_mutex_t *)mutex, is_deadline(time_point));
    return took(mutex, true, c11_wait_ends(&wait, REAL(mtx_timedlock)(mutex, time_point)));
}

WRAPPER int mtx_unlock(mtx_t *mutex)
{
    if (FOLLOWS_HOLDS)
        event_gives_up(mutex, LOCK_MODE(KIND_MUTEX));
    else if (SYNC_IMPL_UNLIKELY(release_matters((pthread_mutex_t *)mutex)))
        mutex_report_release((pthread_mutex_t *)mutex, taken_at(mutex));
    return report_unlock(mutex, KIND_MUTEX, REAL(mtx_unlock)(mutex));
}
