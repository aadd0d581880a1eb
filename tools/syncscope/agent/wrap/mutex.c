/*
 * pthread and C11 mutexes. A lock call first tries without blocking, and is a wait if that fails.
 * This is the one file that knows the fields of glibc's mutex, which static initializers and
 * process-shared use have kept still for twenty years.
 */
#include <string.h>
#include <sys/single_threaded.h>

#include "agent/wrap/wrap.h"

enum {
    TYPE_MASK = 3,
    ROBUST = 16,
    PRIORITY_INHERITING = 32,
    PRIORITY_PROTECTING = 64,
    SHARED = 128,
    NO_ELISION = 512, /* set by pthread_mutexattr_settype(PTHREAD_MUTEX_NORMAL) */
    HELD_WITHOUT_SLEEPERS = 1,
};

static _Atomic bool layout_is_known;
static AGENT_THREAD_LOCAL int own_id;
static AGENT_THREAD_LOCAL bool takes_inline; /* own_id is set, and the layout is known */

static int kind_of(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}

static bool is_plain(const pthread_mutex_t *mutex)
{
    return (kind_of(mutex) & ~NO_ELISION) == PTHREAD_MUTEX_NORMAL;
}

bool mutex_is_shared(const pthread_mutex_t *mutex)
{
    return (kind_of(mutex) & SHARED) != 0;
}

static int thread_id(void)
{
    /* Fork handlers run inside the guard, and the id changes under them. */
    if (guard_is_held)
        return gettid();
    if (!own_id)
        own_id = gettid();
    return own_id;
}

void mutex_forget_thread(void)
{
    takes_inline = false;
    own_id = 0;
}

bool mutex_is_ours(const volatile void *mutex)
{
    const int owner =
        __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__owner, __ATOMIC_RELAXED);

    return owner && owner == (own_id ? own_id : gettid());
}

/*
 * What glibc does for a plain mutex. To call its trylock costs 1.45 times a native lock and unlock.
 * Types whose unlock checks the owner cannot come here: after _Fork or vfork, `id` may be wrong.
 */
WRAPPER_PART bool take_inline(pthread_mutex_t *mutex, int id)
{
    int free = 0;

    if (__libc_single_threaded && mutex->__data.__lock == free)
        mutex->__data.__lock = HELD_WITHOUT_SLEEPERS;
    /* Pairs with the release in glibc's unlock. */
    else if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &free, HELD_WITHOUT_SLEEPERS,
                                          false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    atomic_signal_fence(memory_order_acquire); /* for the plain store, and this thread's handlers */
    mutex->__data.__owner = id;
    mutex->__data.__nusers++;
    return true;
}

void mutex_check_layout(void)
{
    pthread_mutex_t theirs = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t ours = PTHREAD_MUTEX_INITIALIZER;

    if (!real_is_libcs(REAL_pthread_mutex_lock) || !real_is_libcs(REAL_pthread_mutex_unlock) ||
        REAL(pthread_mutex_lock)(&theirs) != 0)
        return;

    const bool same =
        take_inline(&ours, gettid()) && memcmp(ours.__size, theirs.__size, sizeof ours.__size) == 0;
    atomic_store_explicit(&layout_is_known, same, memory_order_relaxed);
    (void)REAL(pthread_mutex_unlock)(&theirs);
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
    if (SYNC_IMPL_UNLIKELY(!takes_inline) &&
        atomic_load_explicit(&layout_is_known, memory_order_relaxed))
        takes_inline = thread_id() == own_id;
    return kind_of(mutex) & ROBUST ? try_robust(mutex) : REAL(pthread_mutex_trylock)(mutex);
}

static void begin(struct wait *wait, pthread_mutex_t *mutex)
{
    *wait = (struct wait){
        .object = {.address = mutex, .kind = KIND_MUTEX, .shared = mutex_is_shared(mutex)}};
    wait_begins(wait);
}

SLOW_PATH int wait_for(pthread_mutex_t *mutex)
{
    struct wait wait;

    begin(&wait, mutex);
    return wait_ends(&wait, REAL(pthread_mutex_lock)(mutex));
}

SLOW_PATH int try_then_wait(pthread_mutex_t *mutex)
{
    const int error = try_first(mutex);

    return error == EBUSY ? wait_for(mutex) : error;
}

WRAPPER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    note_taking(mutex);
    if (SYNC_IMPL_UNLIKELY(!takes_inline || !is_plain(mutex)))
        return try_then_wait(mutex);
    return SYNC_IMPL_LIKELY(take_inline(mutex, own_id)) ? 0 : wait_for(mutex);
}

WRAPPER int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    note_taking(mutex);
    return REAL(pthread_mutex_trylock)(mutex);
}

WRAPPER int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
    const int error = try_first(mutex);
    struct wait wait;

    note_taking(mutex);
    if (error != EBUSY)
        return error;
    begin(&wait, mutex);
    return wait_ends(&wait, REAL(pthread_mutex_timedlock)(mutex, abstime));
}

WRAPPER int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                    const struct timespec *abstime)
{
    const int error = is_valid_deadline(clockid, NULL) ? try_first(mutex) : EBUSY;
    struct wait wait;

    note_taking(mutex);
    if (error != EBUSY)
        return error;
    begin(&wait, mutex);
    return wait_ends(&wait, REAL(pthread_mutex_clocklock)(mutex, clockid, abstime));
}

WRAPPER_PART bool wakes_nobody(const pthread_mutex_t *mutex)
{
    return !(kind_of(mutex) & (ROBUST | PRIORITY_INHERITING | PRIORITY_PROTECTING)) &&
           __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) == HELD_WITHOUT_SLEEPERS;
}

WRAPPER_PART bool release_matters(const pthread_mutex_t *mutex)
{
    const uint32_t watch = event_watch(mutex);

    return watch && (watch % WATCH_SAMPLES || !wakes_nobody(mutex));
}

void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken)
{
    if ((kind_of(mutex) & TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count > 1)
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
    if (SYNC_IMPL_UNLIKELY(release_matters(mutex)))
        return report_and_unlock(mutex, taken_at(mutex));
    return REAL(pthread_mutex_unlock)(mutex);
}

/* glibc's mtx_t is a pthread mutex, but its calls do not go through the wrappers above. */

WRAPPER int mtx_lock(mtx_t *mutex)
{
    struct wait wait;

    note_taking(mutex);
    if (REAL(mtx_trylock)(mutex) == thrd_success)
        return thrd_success;
    begin(&wait, (pthread_mutex_t *)mutex);
    return c11_wait_ends(&wait, REAL(mtx_lock)(mutex));
}

WRAPPER int mtx_trylock(mtx_t *mutex)
{
    note_taking(mutex);
    return REAL(mtx_trylock)(mutex);
}

WRAPPER int mtx_timedlock(mtx_t *mutex, const struct timespec *time_point)
{
    struct wait wait;

    note_taking(mutex);
    if (REAL(mtx_trylock)(mutex) == thrd_success)
        return thrd_success;
    begin(&wait, (pthread_mutex_t *)mutex);
    return c11_wait_ends(&wait, REAL(mtx_timedlock)(mutex, time_point));
}

WRAPPER int mtx_unlock(mtx_t *mutex)
{
    if (SYNC_IMPL_UNLIKELY(release_matters((pthread_mutex_t *)mutex)))
        mutex_report_release((pthread_mutex_t *)mutex, taken_at(mutex));
    return REAL(mtx_unlock)(mutex);
}
