#include "tests/pthread/harness/objects.h"

#include <sys/mman.h>
#include <threads.h>

#define STREAK_LENGTH 200000
#define READ_STREAK_LENGTH 5000

pthread_mutex_t *mutex;
pthread_cond_t *cond;
pthread_rwlock_t *rwlock;
sem_t *semaphore;
pthread_barrier_t *barrier;

static int sharing_if(unsigned variants)
{
    return variant_is(variants) ? PTHREAD_PROCESS_SHARED : PTHREAD_PROCESS_PRIVATE;
}

void init_mutex(pthread_mutex_t *object)
{
    pthread_mutexattr_t attributes;

    OK(pthread_mutexattr_init(&attributes));
    OK(pthread_mutexattr_settype(&attributes, variant_is(RECURSIVE)    ? PTHREAD_MUTEX_RECURSIVE
                                              : variant_is(ERRORCHECK) ? PTHREAD_MUTEX_ERRORCHECK
                                              : variant_is(ADAPTIVE)   ? PTHREAD_MUTEX_ADAPTIVE_NP
                                                                       : PTHREAD_MUTEX_NORMAL));
    OK(pthread_mutexattr_setpshared(&attributes, sharing_if(SHARED_MUTEX)));
    if (variant_is(ROBUST))
        OK(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
    if (variant_is(INHERIT))
        OK(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT));
    OK(pthread_mutex_init(object, &attributes));
    OK(pthread_mutexattr_destroy(&attributes));
}

void init_cond(pthread_cond_t *object)
{
    pthread_condattr_t attributes;

    OK(pthread_condattr_init(&attributes));
    OK(pthread_condattr_setpshared(&attributes, sharing_if(SHARED)));
    /* A clock call must ignore the attribute, so that gets the other clock. */
    if (variant_is(TIMED_MONOTONIC | CLOCK_CALL_REALTIME))
        OK(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    OK(pthread_cond_init(object, &attributes));
    OK(pthread_condattr_destroy(&attributes));
}

void init_rwlock(pthread_rwlock_t *object)
{
    pthread_rwlockattr_t attributes;

    OK(pthread_rwlockattr_init(&attributes));
    OK(pthread_rwlockattr_setpshared(&attributes, sharing_if(SHARED)));
    if (variant_is(PREFER_WRITER))
        OK(pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NP));
    if (variant_is(PREFER_WRITER_NONRECURSIVE))
        OK(pthread_rwlockattr_setkind_np(&attributes,
                                         PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP));
    OK(pthread_rwlock_init(object, &attributes));
    OK(pthread_rwlockattr_destroy(&attributes));
}

void init_barrier(pthread_barrier_t *object, unsigned count)
{
    pthread_barrierattr_t attributes;

    OK(pthread_barrierattr_init(&attributes));
    OK(pthread_barrierattr_setpshared(&attributes, sharing_if(SHARED)));
    OK(pthread_barrier_init(object, &attributes, count));
    OK(pthread_barrierattr_destroy(&attributes));
}

void take_in_streak(pthread_mutex_t *object)
{
    for (int i = 0; i < STREAK_LENGTH; i++)
        CHECK(pthread_mutex_lock(object) == 0 && pthread_mutex_unlock(object) == 0);
}

void read_in_streak(void)
{
    for (int i = 0; i < READ_STREAK_LENGTH; i++)
        CHECK(pthread_rwlock_rdlock(rwlock) == 0 && pthread_rwlock_unlock(rwlock) == 0);
}

/* Initialization must not count on zeroed memory. */
static void *map_garbage(size_t size, unsigned shared_variants)
{
    unsigned char *object =
        map_memory(size, variant_is(shared_variants) ? MAP_SHARED : MAP_PRIVATE);

    for (size_t i = 0; i < size; i++)
        object[i] = 0xa5;
    return object;
}

void create_objects(void)
{
    init_mutex(mutex = map_garbage(sizeof(pthread_mutex_t), SHARED_MUTEX));
    init_cond(cond = map_garbage(sizeof(pthread_cond_t), SHARED));
    init_rwlock(rwlock = map_garbage(sizeof(pthread_rwlock_t), SHARED));
    init_barrier(barrier = map_garbage(sizeof(pthread_barrier_t), SHARED), 2);
    OK(sem_init(semaphore = map_garbage(sizeof(sem_t), SHARED), variant_is(SHARED), 0));
    if (!variant_is(STREAK))
        return;
    become_multithreaded();
    if (variant_is(ON_RWLOCK))
        read_in_streak();
    else
        take_in_streak(mutex);
}

void discard(void *object)
{
    OK(mprotect(object, 1, PROT_NONE));
}

int lock(void)
{
    return pthread_mutex_lock(mutex);
}

int unlock(void)
{
    return pthread_mutex_unlock(mutex);
}

int lock_and_unlock(void)
{
    const int error = lock();

    return error ? error : unlock();
}

int try_mutex(void)
{
    const int error = pthread_mutex_trylock(mutex);

    return error ? error : unlock();
}

int try_read(void)
{
    const int error = pthread_rwlock_tryrdlock(rwlock);

    return error ? error : pthread_rwlock_unlock(rwlock);
}

int try_write(void)
{
    const int error = pthread_rwlock_trywrlock(rwlock);

    return error ? error : pthread_rwlock_unlock(rwlock);
}

void unlock_held(void)
{
    if (variant_is(NORMAL | ADAPTIVE))
        EXPECT(EBUSY, pthread_mutex_trylock(mutex));
    OK(unlock());
}

struct timespec time_after(clockid_t clock, int64_t duration)
{
    const int64_t time = clock_ns(clock) + duration;

    return (struct timespec){time / SECOND, time % SECOND};
}

bool has_passed(clockid_t clock, struct timespec time)
{
    return clock_ns(clock) >= time.tv_sec * SECOND + time.tv_nsec;
}

clockid_t variant_clock(void)
{
    return variant_is(TIMED_MONOTONIC | CLOCK_CALL_MONOTONIC) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

/* glibc's C11 types are its POSIX ones under other names. */
static int block_in_c11(const struct timespec *time)
{
    mtx_t *c11_mutex = (mtx_t *)mutex;
    int result;

    /* NOLINTBEGIN(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp) */
    if (variant_is(ON_MUTEX))
        result = variant_is(C11_TIMED) ? mtx_timedlock(c11_mutex, time) : mtx_lock(c11_mutex);
    else if (variant_is(C11_TIMED))
        result = cnd_timedwait((cnd_t *)cond, c11_mutex, time);
    else
        result = cnd_wait((cnd_t *)cond, c11_mutex);
    /* NOLINTEND(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp) */
    CHECK(result == thrd_success || result == thrd_timedout || result == thrd_error);
    return result == thrd_success ? 0 : result == thrd_timedout ? ETIMEDOUT : EINVAL;
}

static int arrive_at_barrier(void)
{
    const int result = pthread_barrier_wait(barrier);

    return result == PTHREAD_BARRIER_SERIAL_THREAD ? 0 : result;
}

static int block_untimed(void)
{
    return variant_is(ON_MUTEX)       ? pthread_mutex_lock(mutex)
           : variant_is(ON_COND)      ? pthread_cond_wait(cond, mutex)
           : variant_is(ON_READ)      ? pthread_rwlock_rdlock(rwlock)
           : variant_is(ON_WRITE)     ? pthread_rwlock_wrlock(rwlock)
           : variant_is(ON_SEMAPHORE) ? ERROR_OF(sem_wait(semaphore))
                                      : arrive_at_barrier();
}

static int block_timed(const struct timespec *time)
{
    return variant_is(ON_MUTEX)   ? pthread_mutex_timedlock(mutex, time)
           : variant_is(ON_COND)  ? pthread_cond_timedwait(cond, mutex, time)
           : variant_is(ON_READ)  ? pthread_rwlock_timedrdlock(rwlock, time)
           : variant_is(ON_WRITE) ? pthread_rwlock_timedwrlock(rwlock, time)
                                  : ERROR_OF(sem_timedwait(semaphore, time));
}

static int block_on_clock(clockid_t clock, const struct timespec *time)
{
    return variant_is(ON_MUTEX)   ? pthread_mutex_clocklock(mutex, clock, time)
           : variant_is(ON_COND)  ? pthread_cond_clockwait(cond, mutex, clock, time)
           : variant_is(ON_READ)  ? pthread_rwlock_clockrdlock(rwlock, clock, time)
           : variant_is(ON_WRITE) ? pthread_rwlock_clockwrlock(rwlock, clock, time)
                                  : ERROR_OF(sem_clockwait(semaphore, clock, time));
}

int block_until(clockid_t clock, const struct timespec *time)
{
    CHECK(variant_is(ON_ANYTHING));
    return variant_is(UNTIMED)                   ? block_untimed()
           : variant_is(C11_UNTIMED | C11_TIMED) ? block_in_c11(time)
           : variant_is(CLOCK_CALLS)             ? block_on_clock(clock, time)
                                                 : block_timed(time);
}

static struct timespec in_an_hour(void)
{
    return time_after(variant_clock(), 3600 * SECOND);
}

int block(void)
{
    const struct timespec time = in_an_hour();

    return block_until(variant_clock(), &time);
}

int pass_until(clockid_t clock, const struct timespec *time)
{
    if (variant_is(ON_COND))
        OK(lock());

    const int error = block_until(clock, time);
    if (variant_is(ON_COND) || (variant_is(ON_MUTEX) && !error))
        unlock_held();
    else if (variant_is(ON_RWLOCK) && !error)
        OK(pthread_rwlock_unlock(rwlock));
    return error;
}

int pass(void)
{
    const struct timespec time = in_an_hour();

    return pass_until(variant_clock(), &time);
}

void obstruct(void)
{
    if (variant_is(ON_MUTEX))
        OK(lock());
    else if (variant_is(ON_READ))
        OK(pthread_rwlock_wrlock(rwlock));
    else if (variant_is(ON_WRITE))
        OK(pthread_rwlock_rdlock(rwlock));
}

void release(void)
{
    if (variant_is(ON_MUTEX)) {
        OK(unlock());
    } else if (variant_is(ON_COND)) {
        OK(lock());
        OK(pthread_cond_signal(cond));
        OK(unlock());
    } else if (variant_is(ON_RWLOCK)) {
        OK(pthread_rwlock_unlock(rwlock));
    } else if (variant_is(ON_SEMAPHORE)) {
        OK(sem_post(semaphore));
    } else {
        OK(arrive_at_barrier());
    }
}

void check_blocks_until_released(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass);
    release();
    OK(finish(waiter));
}
