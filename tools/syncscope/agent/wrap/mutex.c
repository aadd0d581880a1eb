/* pthread and C11 mutexes. A lock call first tries without blocking, and is a wait if that fails.
 */
#include <string.h>
#include <sys/single_threaded.h>

#include "agent/wrap/wrap.h"

/*
 * From the thread pointer to the id that glibc stamps on a mutex. Only that copy will do: after
 * _Fork, vfork or a raw clone, a saved id and gettid() each differ from it in some case.
 */
static _Atomic ptrdiff_t id_offset;
static _Atomic bool takes_inline;

/* Of any type, but with none of the attributes that change its protocol. */
static bool is_simple(const pthread_mutex_t *mutex)
{
    return (mutex_kind(mutex) & ~(MUTEX_NO_ELISION | MUTEX_TYPE_MASK)) == 0;
}

WRAPPER_PART int own_id(void)
{
    return *(const int *)((const char *)__builtin_thread_pointer() +
                          atomic_load_explicit(&id_offset, memory_order_relaxed));
}

bool mutex_is_ours(const volatile void *mutex)
{
    const int owner =
        __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__owner, __ATOMIC_RELAXED);

    return owner &&
           owner == (atomic_load_explicit(&id_offset, memory_order_relaxed) ? own_id() : gettid());
}

/* What glibc does for a free mutex. To call its trylock costs 1.45 times a lock and unlock. */
WRAPPER_PART bool take_inline(pthread_mutex_t *mutex)
{
    int free = 0;

    if (__libc_single_threaded && mutex->__data.__lock == free)
        mutex->__data.__lock = MUTEX_HELD_WITHOUT_SLEEPERS;
    /* Pairs with the release in glibc's unlock. */
    else if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &free, MUTEX_HELD_WITHOUT_SLEEPERS,
                                          false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    atomic_signal_fence(memory_order_acquire); /* for the plain store, and this thread's handlers */
    if (mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE)
        mutex->__data.__count = 1;
    mutex->__data.__owner = own_id();
    mutex->__data.__nusers++;
    return true;
}

/* What glibc does for a mutex of the plain type that has no sleeper. */
WRAPPER_PART bool give_up_inline(pthread_mutex_t *mutex)
{
    int held = MUTEX_HELD_WITHOUT_SLEEPERS;

    if ((mutex_kind(mutex) & ~MUTEX_NO_ELISION) != PTHREAD_MUTEX_NORMAL ||
        __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != held)
        return false;
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    atomic_signal_fence(memory_order_release); /* for the plain store, and this thread's handlers */
    if (__libc_single_threaded) {
        mutex->__data.__lock = 0;
        return true;
    }
    /* Pairs with the acquire in take_inline(), or in glibc's lock. */
    if (__atomic_compare_exchange_n(&mutex->__data.__lock, &held, 0, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED))
        return true;
    mutex->__data.__nusers++;
    return false;
}

static bool takes_as_glibc_does(int type)
{
    pthread_mutex_t theirs = {.__data.__kind = type};
    pthread_mutex_t ours = {.__data.__kind = type};

    return REAL(pthread_mutex_lock)(&theirs) == 0 && take_inline(&ours) &&
           memcmp(ours.__size, theirs.__size, sizeof ours.__size) == 0 &&
           (!give_up_inline(&ours) ||
            (REAL(pthread_mutex_unlock)(&theirs) == 0 &&
             memcmp(ours.__size, theirs.__size, sizeof ours.__size) == 0));
}

void mutex_check_layout(void)
{
    /* For debuggers, glibc describes the field by its width, count and offset. */
    const uint32_t *field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");

    if (!field || *(const int *)(pthread_self() + field[2]) != gettid())
        return;
    atomic_store_explicit(&id_offset,
                          (char *)(pthread_self() + field[2]) - (char *)__builtin_thread_pointer(),
                          memory_order_relaxed);

    bool same = real_is_libcs(REAL_pthread_mutex_lock) && real_is_libcs(REAL_pthread_mutex_unlock);
    for (int type = 0; same && type <= MUTEX_TYPE_MASK; type++)
        same = takes_as_glibc_does(type);
    /* Pairs with the acquire in may_take_inline(). */
    atomic_store_explicit(&takes_inline, same, memory_order_release);
}

WRAPPER_PART bool may_take_inline(const pthread_mutex_t *mutex)
{
    /* Pairs with the release in mutex_check_layout(). */
    return atomic_load_explicit(&takes_inline, memory_order_acquire) && is_simple(mutex);
}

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

WRAPPER_PART bool may_be_relock(const pthread_mutex_t *mutex)
{
    return mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE &&
           __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == own_id();
}

WRAPPER_PART int took(const void *mutex, bool may_fail, int error)
{
    return report_take(mutex, GRIP(KIND_MUTEX, .may_fail = may_fail), error);
}

WRAPPER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    note_taking(mutex);
    if (SYNC_IMPL_UNLIKELY(!may_take_inline(mutex) || may_be_relock(mutex)))
        return took(mutex, false, try_then_wait(mutex));
    return took(mutex, false, SYNC_IMPL_LIKELY(take_inline(mutex)) ? 0 : wait_for(mutex));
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

WRAPPER_PART bool wakes_nobody(const pthread_mutex_t *mutex)
{
    return !(mutex_kind(mutex) &
             (MUTEX_ROBUST | MUTEX_PRIORITY_INHERITING | MUTEX_PRIORITY_PROTECTING)) &&
           __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) == MUTEX_HELD_WITHOUT_SLEEPERS;
}

WRAPPER_PART bool release_matters(const pthread_mutex_t *mutex)
{
    const uint32_t watch = event_watch(mutex);

    return watch && (watch % WATCH_SAMPLES || !wakes_nobody(mutex));
}

void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken)
{
    if (mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count > 1)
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
        event_gives_up(mutex, GRIP(KIND_MUTEX));
    else if (SYNC_IMPL_UNLIKELY(release_matters(mutex)))
        return report_and_unlock(mutex, taken_at(mutex));
    if (atomic_load_explicit(&takes_inline, memory_order_relaxed) && give_up_inline(mutex))
        return 0;
    return REAL(pthread_mutex_unlock)(mutex);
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
        event_gives_up(mutex, GRIP(KIND_MUTEX));
    else if (SYNC_IMPL_UNLIKELY(release_matters((pthread_mutex_t *)mutex)))
        mutex_report_release((pthread_mutex_t *)mutex, taken_at(mutex));
    return REAL(mtx_unlock)(mutex);
}
