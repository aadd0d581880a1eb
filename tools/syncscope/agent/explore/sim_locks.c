/*
 * Simulated mutexes, rwlocks, spinlocks and once.
 *
 * The state stays in glibc's own object, on which only non-blocking calls are made. A thread whose
 * try fails is blocked until the object's bytes show that another try could succeed.
 *
 * The wrappers try a lock before they make a blocking call. So the scheduling point is in the try,
 * and the blocking calls have none of their own.
 */
#include "agent/explore/sim_locks.h"

#include <linux/futex.h>

#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/loops.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/simulated.h"
#include "agent/explore/store_buffer.h"
#include "agent/glibc.h"

/* A robust mutex whose owner has died is acquired too, and from a thread that released nothing. */
static int note_if_acquired(int error, const volatile void *lock, bool shared)
{
    footprint_note(extent_at(lock, 1, !shared));
    if (error == EOWNERDEAD)
        hb_fence_all_threads();
    if (error == 0) {
        hb_acquire(lock, shared);
        loops_note_acquire(lock);
        polling_note_lock();
    } else {
        loops_note_failed_try(lock);
    }
    return error;
}

/* Repeats `attempt` until it returns something other than EBUSY, or the deadline passes. */
static int acquire(struct wait_condition wait, int (*attempt)(void *lock), bool shared)
{
    int error;

    footprint_note(extent_at(wait.address, 1, !shared));
    while ((error = attempt((void *)wait.address)) == EBUSY) {
        if (virtual_now >= wait.deadline || scheduler_block(&wait) == WAKES_BY_TIMEOUT)
            return ETIMEDOUT;
    }
    return note_if_acquired(error, wait.address, shared);
}

/*
 * A thread that is ending chooses its successor while it still owns its robust mutexes. They count
 * as free, because the kernel will have released them by the time that the successor runs.
 */
static bool mutex_is_free(const volatile void *mutex)
{
    const int owner = mutex_state(mutex) & FUTEX_TID_MASK;

    return owner == 0 ||
           (current_thread->ended && (mutex_kind(mutex) & MUTEX_ROBUST) && owner == gettid());
}

static bool rwlock_is_free(const volatile void *rwlock)
{
    return !rwlock_may_be_held(rwlock);
}

/* glibc does not know of the blocked writers, so its writer preference is simulated here. */
static bool is_behind_writer(const volatile void *rwlock)
{
    return rwlock_prefers_writers(rwlock) && queue_length(QUEUE_WRITERS, rwlock);
}

static bool rwlock_admits_readers(const volatile void *rwlock)
{
    return !rwlock_is_written(rwlock) && !is_behind_writer(rwlock);
}

static bool spinlock_is_free(const volatile void *lock)
{
    return !spinlock_may_be_held(lock);
}

/*
 * Whether a try that fails will only lead to a wait for the lock to be free. It does not if the
 * thread owns the lock, or if its waiting would hold up readers.
 */
static bool mutex_only_waits(const volatile void *mutex)
{
    return take_will_wait() && !mutex_may_be_ours(mutex);
}

static bool rwlock_only_waits(const volatile void *rwlock)
{
    return take_will_wait() && rwlock_writer(rwlock) != gettid() && !rwlock_prefers_writers(rwlock);
}

void lock_note_release(const volatile void *lock, bool was_held, bool shared)
{
    struct extent extent = extent_at(lock, 1, !shared);

    extent.enables = was_held;
    footprint_note(extent);
    loops_note_release(lock);
    hb_release(lock, shared);
}

#define DEFINE_TRYLOCK(name, type, only_waits, is_free)                                            \
    int simulated_##name(type *lock)                                                               \
    {                                                                                              \
        scheduler_step((struct step){OP_LOCK, lock, .is_ready = (only_waits) ? (is_free) : NULL}); \
        return note_if_acquired(REAL(name)(lock), lock, false);                                    \
    }

/* The code that follows an unlock may race, so there is a scheduling point after it too. */
#define DEFINE_UNLOCK(name, type, is_held, shared) \
    int simulated_##name(type *lock)               \
    {                                              \
        scheduler_point(OP_UNLOCK, lock);          \
        lock_note_release(lock, is_held, shared);  \
                                                   \
        const int error = REAL(name)(lock);        \
        scheduler_point(OP_AFTER, lock);           \
        return error;                              \
    }

DEFINE_TRYLOCK(pthread_mutex_trylock, pthread_mutex_t, mutex_only_waits(lock), mutex_is_free)
DEFINE_TRYLOCK(mtx_trylock, mtx_t, mutex_only_waits(lock), mutex_is_free)
DEFINE_TRYLOCK(pthread_rwlock_trywrlock, pthread_rwlock_t, rwlock_only_waits(lock), rwlock_is_free)
DEFINE_TRYLOCK(pthread_spin_trylock, pthread_spinlock_t, take_will_wait(), spinlock_is_free)
DEFINE_UNLOCK(pthread_mutex_unlock, pthread_mutex_t, !mutex_is_free(lock), false)
DEFINE_UNLOCK(mtx_unlock, mtx_t, !mutex_is_free(lock), false)
DEFINE_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t, !rwlock_is_free(lock),
              !rwlock_is_written(lock))
DEFINE_UNLOCK(pthread_spin_unlock, pthread_spinlock_t, !spinlock_is_free(lock), false)

static int attempt_mutex(void *mutex)
{
    if (mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK && mutex_may_be_ours(mutex))
        return EDEADLK;
    /* try_robust() in wrap/mutex.c says why trylock will not do. This call cannot block. */
    if (mutex_kind(mutex) & MUTEX_ROBUST && mutex_is_free(mutex))
        return REAL(pthread_mutex_timedlock)(mutex, &(struct timespec){0});
    return REAL(pthread_mutex_trylock)(mutex);
}

static int mutex_acquire(pthread_mutex_t *mutex, int64_t deadline)
{
    return acquire((struct wait_condition){mutex, mutex_is_free, .deadline = deadline},
                   attempt_mutex, false);
}

int mutex_reacquire(pthread_mutex_t *mutex)
{
    const bool only_waits = !mutex_may_be_ours(mutex) && !(mutex_kind(mutex) & MUTEX_ROBUST);

    scheduler_step((struct step){OP_LOCK, mutex, .is_ready = only_waits ? mutex_is_free : NULL});
    return mutex_acquire(mutex, NO_DEADLINE);
}

int simulated_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return mutex_acquire(mutex, NO_DEADLINE);
}

int simulated_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                      const struct timespec *time)
{
    int64_t deadline;

    /* The wrappers try a robust mutex with a timed lock, so its scheduling point is here. */
    if (mutex_kind(mutex) & MUTEX_ROBUST)
        scheduler_point(OP_LOCK, mutex);
    return deadline_at(clock, time, &deadline) ? mutex_acquire(mutex, deadline) : EINVAL;
}

int simulated_pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return simulated_pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

int simulated_mtx_lock(mtx_t *mutex)
{
    return c11_result(simulated_pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int simulated_mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
    return c11_result(simulated_pthread_mutex_timedlock((pthread_mutex_t *)mutex, time));
}

static int try_read(pthread_rwlock_t *rwlock)
{
    return is_behind_writer(rwlock) ? EBUSY : REAL(pthread_rwlock_tryrdlock)(rwlock);
}

static int attempt_read(void *rwlock)
{
    return rwlock_writer(rwlock) == gettid() ? EDEADLK : try_read(rwlock);
}

static int attempt_write(void *rwlock)
{
    return rwlock_writer(rwlock) == gettid() ? EDEADLK : REAL(pthread_rwlock_trywrlock)(rwlock);
}

int simulated_pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock)
{
    scheduler_step((struct step){
        OP_LOCK, rwlock, .is_ready = rwlock_only_waits(rwlock) ? rwlock_admits_readers : NULL,
        .is_shared = true});
    return note_if_acquired(try_read(rwlock), rwlock, true);
}

static int rdlock(pthread_rwlock_t *rwlock, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {rwlock, rwlock_admits_readers, .queue = QUEUE_NONE};

    return deadline_at(clock, time, &wait.deadline) ? acquire(wait, attempt_read, true) : EINVAL;
}

static int wrlock(pthread_rwlock_t *rwlock, clockid_t clock, const struct timespec *time)
{
    struct wait_condition wait = {rwlock, rwlock_is_free, .queue = QUEUE_WRITERS};

    return deadline_at(clock, time, &wait.deadline) ? acquire(wait, attempt_write, false) : EINVAL;
}

#define DEFINE_RWLOCK_MODE(mode)                                                        \
    int simulated_pthread_rwlock_##mode(pthread_rwlock_t *rwlock)                       \
    {                                                                                   \
        return mode(rwlock, CLOCK_REALTIME, NULL);                                      \
    }                                                                                   \
                                                                                        \
    int simulated_pthread_rwlock_timed##mode(pthread_rwlock_t *rwlock,                  \
                                             const struct timespec *time)               \
    {                                                                                   \
        return mode(rwlock, CLOCK_REALTIME, time);                                      \
    }                                                                                   \
                                                                                        \
    int simulated_pthread_rwlock_clock##mode(pthread_rwlock_t *rwlock, clockid_t clock, \
                                             const struct timespec *time)               \
    {                                                                                   \
        return mode(rwlock, clock, time);                                               \
    }

DEFINE_RWLOCK_MODE(rdlock)
DEFINE_RWLOCK_MODE(wrlock)

static int attempt_spinlock(void *lock)
{
    return REAL(pthread_spin_trylock)(lock);
}

int simulated_pthread_spin_lock(pthread_spinlock_t *lock)
{
    return acquire((struct wait_condition){lock, spinlock_is_free, .deadline = NO_DEADLINE},
                   attempt_spinlock, false);
}

static bool once_is_not_running(const volatile void *once)
{
    return !(once_state(once) & ONCE_RUNNING);
}

int simulated_pthread_once(pthread_once_t *once, void (*routine)(void))
{
    const bool was_done = once_state(once) & ONCE_DONE;

    if (!was_done) {
        scheduler_point(OP_LOCK, once);
        footprint_order(once);
        scheduler_block_until(once_is_not_running, once);
    }
    hb_acquire(once, false);
    if (was_done)
        return REAL(pthread_once)(once, routine);

    const bool runs_routine = !(once_state(once) & ONCE_DONE);
    /* A routine that throws, or is cancelled, does not come back here to release what it did. */
    if (runs_routine && hb_was_released(once))
        hb_fence_all_threads();
    if (runs_routine) {
        footprint_write(once, 1);
        hb_release(once, false);
    }

    const int error = REAL(pthread_once)(once, routine);
    /* Later callers take the fast path above, and must see what the routine stored. */
    store_buffer_drain();
    if (runs_routine)
        hb_release(once, false);
    return error;
}

void simulated_call_once(once_flag *flag, void (*routine)(void))
{
    (void)simulated_pthread_once((pthread_once_t *)flag, routine);
}
