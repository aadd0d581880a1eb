/*
 * Mutexes, rwlocks, spinlocks and once. glibc's objects keep the state, and are only ever tried. A
 * thread that fails is blocked until the object's bytes say that it may try again.
 *
 * The wrappers try a lock before they wait for it, so the point is in the try.
 */
#include "agent/explore/locks.h"

#include <linux/futex.h>

#include "agent/explore/buffers.h"
#include "agent/explore/clock.h"
#include "agent/explore/genuine.h"
#include "agent/explore/scheduler.h"
#include "agent/glibc.h"

static int note_if_taken(int error)
{
    if (error == 0)
        scheduler_note_progress();
    return error;
}

/* Returns the result of `attempt`, once that is not EBUSY. */
static int await_lock(struct hindrance hindrance, int (*attempt)(void *lock))
{
    int error;

    while ((error = attempt((void *)hindrance.address)) == EBUSY) {
        if (stage.now >= hindrance.deadline || scheduler_block(&hindrance) == WAKES_BY_TIMEOUT)
            return ETIMEDOUT;
    }
    return note_if_taken(error);
}

#define DEFINE_TRY(name, type)                     \
    static int simulate_##name(type *lock)         \
    {                                              \
        if (!scheduler_controls())                 \
            return GENUINE(name)(lock);            \
        scheduler_point(OP_LOCK, lock);            \
        return note_if_taken(GENUINE(name)(lock)); \
    }

/* What comes after an unlock may race, so there is a point there too. */
#define DEFINE_UNLOCK(name, type)              \
    static int simulate_##name(type *lock)     \
    {                                          \
        if (!scheduler_controls())             \
            return GENUINE(name)(lock);        \
        scheduler_point(OP_UNLOCK, lock);      \
                                               \
        const int error = GENUINE(name)(lock); \
        scheduler_point(OP_AFTER, lock);       \
        return error;                          \
    }

DEFINE_TRY(pthread_mutex_trylock, pthread_mutex_t)
DEFINE_TRY(mtx_trylock, mtx_t)
DEFINE_TRY(pthread_rwlock_trywrlock, pthread_rwlock_t)
DEFINE_TRY(pthread_spin_trylock, pthread_spinlock_t)
DEFINE_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)
DEFINE_UNLOCK(mtx_unlock, mtx_t)
DEFINE_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)
DEFINE_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

/* The kernel clears the owner of a robust mutex when that has ended, and before the next one runs.
 */
static bool mutex_is_free(const volatile void *mutex)
{
    const int owner = mutex_state(mutex) & FUTEX_TID_MASK;

    return owner == 0 ||
           (this_actor->ended && (mutex_kind(mutex) & MUTEX_ROBUST) && owner == gettid());
}

static int attempt_mutex(void *mutex)
{
    if (mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK && mutex_may_be_ours(mutex))
        return EDEADLK;
    /* See try_robust(). A deadline that has passed never blocks. */
    if (mutex_kind(mutex) & MUTEX_ROBUST && mutex_is_free(mutex))
        return GENUINE(pthread_mutex_timedlock)(mutex, &(struct timespec){0});
    return GENUINE(pthread_mutex_trylock)(mutex);
}

int mutex_await(pthread_mutex_t *mutex, int64_t deadline)
{
    return await_lock((struct hindrance){mutex, mutex_is_free, .deadline = deadline},
                      attempt_mutex);
}

static int mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time)
{
    int64_t deadline;

    if (!scheduler_controls())
        return GENUINE(pthread_mutex_clocklock)(mutex, clock, time);
    if (mutex_kind(mutex) & MUTEX_ROBUST)
        scheduler_point(OP_LOCK, mutex);
    return deadline_at(clock, time, &deadline) ? mutex_await(mutex, deadline) : EINVAL;
}

static int mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

static int mutex_lock(pthread_mutex_t *mutex)
{
    return scheduler_controls() ? mutex_await(mutex, NO_DEADLINE)
                                : GENUINE(pthread_mutex_lock)(mutex);
}

int c11_result(int error)
{
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static int c11_lock(mtx_t *mutex)
{
    return c11_result(mutex_lock((pthread_mutex_t *)mutex));
}

static int c11_timedlock(mtx_t *mutex, const struct timespec *time)
{
    return c11_result(mutex_timedlock((pthread_mutex_t *)mutex, time));
}

static bool rwlock_is_free(const volatile void *rwlock)
{
    return !rwlock_may_be_held(rwlock);
}

static bool is_behind_writer(const volatile void *rwlock)
{
    return rwlock_prefers_writers(rwlock) && scheduler_count_waiters(QUEUE_WRITERS, rwlock);
}

static bool rwlock_admits_readers(const volatile void *rwlock)
{
    return !rwlock_is_written(rwlock) && !is_behind_writer(rwlock);
}

static bool is_written_by_us(const pthread_rwlock_t *rwlock)
{
    return rwlock_writer(rwlock) == gettid();
}

static int attempt_read(void *rwlock)
{
    return is_written_by_us(rwlock)   ? EDEADLK
           : is_behind_writer(rwlock) ? EBUSY
                                      : GENUINE(pthread_rwlock_tryrdlock)(rwlock);
}

static int attempt_write(void *rwlock)
{
    return is_written_by_us(rwlock) ? EDEADLK : GENUINE(pthread_rwlock_trywrlock)(rwlock);
}

static int try_read(pthread_rwlock_t *rwlock)
{
    if (!scheduler_controls())
        return GENUINE(pthread_rwlock_tryrdlock)(rwlock);
    scheduler_point(OP_LOCK, rwlock);
    return is_behind_writer(rwlock) ? EBUSY
                                    : note_if_taken(GENUINE(pthread_rwlock_tryrdlock)(rwlock));
}

#define DEFINE_MODE(mode, is_over, in_queue, attempt)                                         \
    static int clock_##mode(pthread_rwlock_t *rwlock, clockid_t clock,                        \
                            const struct timespec *time)                                      \
    {                                                                                         \
        struct hindrance hindrance = {rwlock, is_over, .queue = in_queue};                    \
                                                                                              \
        if (!scheduler_controls())                                                            \
            return GENUINE(pthread_rwlock_clock##mode)(rwlock, clock, time);                  \
        return deadline_at(clock, time, &hindrance.deadline) ? await_lock(hindrance, attempt) \
                                                             : EINVAL;                        \
    }                                                                                         \
                                                                                              \
    static int timed_##mode(pthread_rwlock_t *rwlock, const struct timespec *time)            \
    {                                                                                         \
        return clock_##mode(rwlock, CLOCK_REALTIME, time);                                    \
    }                                                                                         \
                                                                                              \
    static int plain_##mode(pthread_rwlock_t *rwlock)                                         \
    {                                                                                         \
        return scheduler_controls() ? timed_##mode(rwlock, NULL)                              \
                                    : GENUINE(pthread_rwlock_##mode)(rwlock);                 \
    }

DEFINE_MODE(rdlock, rwlock_admits_readers, QUEUE_NONE, attempt_read)
DEFINE_MODE(wrlock, rwlock_is_free, QUEUE_WRITERS, attempt_write)

static bool spinlock_is_free(const volatile void *lock)
{
    return !spinlock_may_be_held(lock);
}

static int attempt_spinlock(void *lock)
{
    return GENUINE(pthread_spin_trylock)(lock);
}

static int spin_lock(pthread_spinlock_t *lock)
{
    if (!scheduler_controls())
        return GENUINE(pthread_spin_lock)(lock);
    return await_lock((struct hindrance){lock, spinlock_is_free, .deadline = NO_DEADLINE},
                      attempt_spinlock);
}

static bool once_is_at_rest(const volatile void *once)
{
    return !(once_state(once) & ONCE_RUNNING);
}

static int run_once(pthread_once_t *once, void (*routine)(void))
{
    if (!scheduler_controls() || (once_state(once) & ONCE_DONE))
        return GENUINE(pthread_once)(once, routine);
    scheduler_point(OP_LOCK, once);
    while (!once_is_at_rest(once))
        (void)scheduler_block(&(struct hindrance){once, once_is_at_rest, .deadline = NO_DEADLINE});

    const int error = GENUINE(pthread_once)(once, routine);
    buffers_drain(this_actor);
    return error;
}

static void c11_run_once(once_flag *flag, void (*routine)(void))
{
    (void)run_once((pthread_once_t *)flag, routine);
}

void simulate_locks(void)
{
    STAND_IN(pthread_mutex_trylock, simulate_pthread_mutex_trylock);
    STAND_IN(pthread_mutex_lock, mutex_lock);
    STAND_IN(pthread_mutex_timedlock, mutex_timedlock);
    STAND_IN(pthread_mutex_clocklock, mutex_clocklock);
    STAND_IN(pthread_mutex_unlock, simulate_pthread_mutex_unlock);
    STAND_IN(mtx_trylock, simulate_mtx_trylock);
    STAND_IN(mtx_lock, c11_lock);
    STAND_IN(mtx_timedlock, c11_timedlock);
    STAND_IN(mtx_unlock, simulate_mtx_unlock);
    STAND_IN(pthread_rwlock_tryrdlock, try_read);
    STAND_IN(pthread_rwlock_rdlock, plain_rdlock);
    STAND_IN(pthread_rwlock_timedrdlock, timed_rdlock);
    STAND_IN(pthread_rwlock_clockrdlock, clock_rdlock);
    STAND_IN(pthread_rwlock_trywrlock, simulate_pthread_rwlock_trywrlock);
    STAND_IN(pthread_rwlock_wrlock, plain_wrlock);
    STAND_IN(pthread_rwlock_timedwrlock, timed_wrlock);
    STAND_IN(pthread_rwlock_clockwrlock, clock_wrlock);
    STAND_IN(pthread_rwlock_unlock, simulate_pthread_rwlock_unlock);
    STAND_IN(pthread_spin_trylock, simulate_pthread_spin_trylock);
    STAND_IN(pthread_spin_lock, spin_lock);
    STAND_IN(pthread_spin_unlock, simulate_pthread_spin_unlock);
    STAND_IN(pthread_once, run_once);
    STAND_IN(call_once, c11_run_once);
}
