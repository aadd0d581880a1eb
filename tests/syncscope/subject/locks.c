/* Contention on each type of lock. The argument is the type. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>

#include "subject.h"

static pthread_mutex_t recursive_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checking_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t adaptive_mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t robust_mutex, inheriting_mutex, shared_mutex;
static mtx_t c11_mutex;
static pthread_rwlock_t the_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t the_spinlock;
static _Atomic uint32_t futex_word;
static sync_microlock_t the_microlock;
static sync_mutex_t the_sync_mutex;
static sync_rwlock_t the_sync_rwlock;
static uint32_t lock_bits;
static const struct timespec far = {INT32_MAX, 0};

static void futex_lock(void)
{
    uint32_t free = 0;

    if (atomic_compare_exchange_strong(&futex_word, &free, 1))
        return;
    while (atomic_exchange(&futex_word, 2))
        syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static void futex_unlock(void)
{
    if (atomic_exchange(&futex_word, 0) == 2)
        syscall(SYS_futex, &futex_word, FUTEX_WAKE_PRIVATE, 1);
    STAY_ON_STACK();
}

/* The hold that the others wait for is a biased one, if membarrier is on. */
static void lock_after_streak(void)
{
    for (int i = 0; i < 100000; i++) {
        sync_mutex_lock(&the_sync_mutex);
        sync_mutex_unlock(&the_sync_mutex);
    }
    sync_mutex_lock(&the_sync_mutex);
}

#define MUTEX(X, name, mutex, ...)                                                 \
    X(name, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex), __VA_ARGS__, \
      pthread_mutex_unlock(&mutex))
#define ORDINARY(X, name, mutex) MUTEX(X, name, mutex, pthread_mutex_lock(&mutex))
#define RWLOCK(X, name, held, ...)                                                               \
    X(name, pthread_rwlock_##held(&the_rwlock), pthread_rwlock_unlock(&the_rwlock), __VA_ARGS__, \
      pthread_rwlock_unlock(&the_rwlock))
#define SYNC(X, name, object, held, wanted)                           \
    X(name, sync_##held##_lock(object), sync_##held##_unlock(object), \
      sync_##wanted##_lock(object), sync_##wanted##_unlock(object))

/* Each row has a name, the holder's lock and unlock, and the waiter's lock and unlock. */
/* clang-format off */
#define LOCK_TYPES(X) \
    ORDINARY(X, mutex, plain_mutex) \
    ORDINARY(X, recursive, recursive_mutex) \
    ORDINARY(X, checking, checking_mutex) \
    ORDINARY(X, adaptive, adaptive_mutex) \
    ORDINARY(X, robust, robust_mutex) \
    ORDINARY(X, inheriting, inheriting_mutex) \
    ORDINARY(X, shared, shared_mutex) \
    MUTEX(X, timed, plain_mutex, pthread_mutex_timedlock(&plain_mutex, &far)) \
    MUTEX(X, clocked, plain_mutex, pthread_mutex_clocklock(&plain_mutex, CLOCK_MONOTONIC, &far)) \
    X(c11, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex), mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex)) \
    X(c11_timed, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex), \
      mtx_timedlock(&c11_mutex, &far), mtx_unlock(&c11_mutex)) \
    RWLOCK(X, readers, wrlock, pthread_rwlock_rdlock(&the_rwlock)) \
    RWLOCK(X, writers, rdlock, pthread_rwlock_wrlock(&the_rwlock)) \
    RWLOCK(X, timed_readers, wrlock, pthread_rwlock_timedrdlock(&the_rwlock, &far)) \
    RWLOCK(X, clocked_writers, wrlock, pthread_rwlock_clockwrlock(&the_rwlock, CLOCK_MONOTONIC, &far)) \
    X(spinlock, pthread_spin_lock(&the_spinlock), pthread_spin_unlock(&the_spinlock), \
      pthread_spin_lock(&the_spinlock), pthread_spin_unlock(&the_spinlock)) \
    X(futex, futex_lock(), futex_unlock(), futex_lock(), futex_unlock()) \
    SYNC(X, microlock, &the_microlock, microlock, microlock) \
    SYNC(X, sync_mutex, &the_sync_mutex, mutex, mutex) \
    X(biased, lock_after_streak(), sync_mutex_unlock(&the_sync_mutex), \
      sync_mutex_lock(&the_sync_mutex), sync_mutex_unlock(&the_sync_mutex)) \
    SYNC(X, bitlock, SYNC_BITLOCK(&lock_bits, 5), bitlock, bitlock) \
    SYNC(X, sync_readers, &the_sync_rwlock, rwlock_write, rwlock_read) \
    SYNC(X, sync_writers, &the_sync_rwlock, rwlock_read, rwlock_write)
/* clang-format on */

static struct waiter waiters[16];

static void start_waiters(int count)
{
    for (int i = 0; i < count; i++)
        start_waiter(&waiters[i]);
}

static void join_waiters(int count)
{
    for (int i = 0; i < count; i++)
        join_thread(waiters[i].thread);
}

/* Each holder ends in its unlock, which the compiler makes a tail call. */
#define DEFINE(name, take, release, wait, leave)                             \
    static NAMED void heavy_##name(int count, int64_t time)                  \
    {                                                                        \
        (void)take;                                                          \
        start_waiters(count);                                                \
        sleep_ns(time);                                                      \
        (void)release;                                                       \
    }                                                                        \
    static NAMED void light_##name(void)                                     \
    {                                                                        \
        (void)take;                                                          \
        start_waiters(1);                                                    \
        (void)release;                                                       \
    }                                                                        \
    static NAMED void rare_##name(const struct waiter *others, size_t count) \
    {                                                                        \
        (void)take;                                                          \
        for (size_t i = 0; i < count; i++)                                   \
            await_asleep(others[i].id);                                      \
        sleep_ns(150 * MILLISECOND);                                         \
        (void)release;                                                       \
    }                                                                        \
    static NAMED void waiter_##name(void)                                    \
    {                                                                        \
        (void)wait;                                                          \
        (void)leave;                                                         \
    }
LOCK_TYPES(DEFINE)

static const struct lock_type {
    const char *name;
    void (*heavy)(int count, int64_t time);
    void (*light)(void);
    void (*rare)(const struct waiter *others, size_t count);
    void (*waiter)(void);
} types[] = {
#define ROW(name, ...) {#name, heavy_##name, light_##name, rare_##name, waiter_##name},
    LOCK_TYPES(ROW)};

static void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
}

static const struct lock_type *prepare(const char *name)
{
    const struct lock_type *type = types;

    while (strcmp(type->name, name) != 0)
        type++;
    init_mutex(&robust_mutex, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&inheriting_mutex, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    init_mutex(&shared_mutex, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    (void)mtx_init(&c11_mutex, mtx_timed);
    pthread_spin_init(&the_spinlock, PTHREAD_PROCESS_PRIVATE);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = (struct waiter){type->waiter, .spins = type->waiter == waiter_spinlock};
    return type;
}

static void list_types(const char *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        puts(types[i].name);
}

static void three_to_one(const char *name)
{
    const struct lock_type *type = prepare(name);

    for (int round = 0; round < 8; round++) {
        if (round % 4)
            type->heavy(1, 0);
        else
            type->light();
        join_waiters(1);
    }
}

static void crowd(const char *name)
{
    prepare(name)->heavy(16, 20 * MILLISECOND);
    join_waiters(16);
}

static void *be_busy(void *type)
{
    for (int i = 0; i < 100000; i++)
        ((const struct lock_type *)type)->waiter();
    return NULL;
}

static void unwanted(const char *name)
{
    join_thread(start_thread(be_busy, (void *)prepare(name)));
}

static atomic_bool cooled;
static const struct lock_type *hot_type;

static void *stay_busy(void *argument)
{
    __atomic_store_n(&((struct waiter *)argument)->id, gettid(), __ATOMIC_SEQ_CST);
    while (!cooled)
        hot_type->waiter();
    return NULL;
}

/* Makes two holds that outlast the sampling stride, on a thread whose short holds are sampled. */
static void rare_hold(const char *name)
{
    struct waiter busy[4] = {0};

    hot_type = prepare(name);
    for (size_t i = 0; i < COUNT_OF(busy); i++)
        busy[i].thread = start_thread(stay_busy, &busy[i]);
    for (size_t i = 0; i < COUNT_OF(busy); i++) {
        while (!__atomic_load_n(&busy[i].id, __ATOMIC_SEQ_CST))
            hot_type->waiter();
    }
    for (int i = 0; i < 500000; i++)
        hot_type->waiter();
    for (int i = 0; i < 2; i++)
        hot_type->rare(busy, COUNT_OF(busy));
    cooled = true;
    for (size_t i = 0; i < COUNT_OF(busy); i++)
        join_thread(busy[i].thread);
}

static _Atomic int signals_handled;

static void count_signal(int number)
{
    (void)number;
    signals_handled++;
}

static void interrupt_waiter(void)
{
    for (int i = 1; i <= 5; i++) {
        await_asleep(waiters[0].id);
        pthread_kill(waiters[0].thread, SIGUSR1);
        while (signals_handled < i)
            sched_yield();
    }
    await_asleep(waiters[0].id);
}

static NAMED void hold_through_signals(void (*take)(void), void (*release)(void))
{
    take();
    start_waiters(1);
    interrupt_waiter();
    release();
    join_waiters(1);
}

static void take_mutex(void)
{
    pthread_mutex_lock(&plain_mutex);
}

static void release_mutex(void)
{
    pthread_mutex_unlock(&plain_mutex);
}

static void take_microlock(void)
{
    sync_microlock_lock(&the_microlock);
}

static void release_microlock(void)
{
    sync_microlock_unlock_fair(&the_microlock);
}

static void signals(const char *name)
{
    const struct lock_type *type = prepare(name);

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    if (type->waiter == waiter_futex)
        hold_through_signals(futex_lock, futex_unlock);
    else if (type->waiter == waiter_microlock)
        hold_through_signals(take_microlock, release_microlock);
    else
        hold_through_signals(take_mutex, release_mutex);
}

static NAMED void inner_unlock(void)
{
    pthread_mutex_lock(&recursive_mutex);
    pthread_mutex_unlock(&recursive_mutex);
}

static NAMED void outer_unlock(const char *unused)
{
    (void)unused;
    prepare("recursive");
    pthread_mutex_lock(&recursive_mutex);
    start_waiters(1);
    inner_unlock();
    pthread_mutex_unlock(&recursive_mutex);
    join_waiters(1);
}

static void *give_up(void *unused)
{
    WAIT_AND_TIME_OUT(&plain_mutex);
    return unused;
}

static NAMED void outlast_waiter(const char *unused)
{
    (void)unused;
    pthread_mutex_lock(&plain_mutex);
    join_thread(start_thread(give_up, NULL));
    pthread_mutex_unlock(&plain_mutex);
}

/* Every thread ends, and each has a lock of its own. */
static void *wait_for_new_lock(void *unused)
{
    pthread_mutex_t *mutex = allocate(1, sizeof(pthread_mutex_t));

    pthread_mutex_lock(mutex);
    WAIT_AND_TIME_OUT(mutex);
    pthread_mutex_unlock(mutex);
    return unused; /* NOLINT(clang-analyzer-unix.Malloc): the next must be at another address */
}

static void churn(const char *count)
{
    for (long left = strtol(count, NULL, 10); left > 0; left--)
        join_thread(start_thread(wait_for_new_lock, NULL));
}

static void name_lock(const char *name)
{
    sync_name_set(&the_microlock, name);
    three_to_one("microlock");
    three_to_one("mutex");
}

const struct subject_case lock_cases[] = {
    {"types", list_types},
    {"three-to-one", three_to_one},
    {"crowd", crowd},
    {"unwanted", unwanted},
    {"rare", rare_hold},
    {"signals", signals},
    {"recursive", outer_unlock},
    {"timeout", outlast_waiter},
    {"churn", churn},
    {"name", name_lock},
    {0},
};
