/*
 * Idle waits, which are for events. Also two waits that look like those but are contention: a once,
 * and the relocking of a condvar's mutex.
 */
#include <inttypes.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>

#include "subject.h"

static pthread_cond_t the_condvar = PTHREAD_COND_INITIALIZER;
static cnd_t c11_condvar;
static mtx_t c11_guard;
static sem_t the_semaphore;
static pthread_barrier_t the_barrier;
static _Atomic uint32_t event_word, atomic_word;
static sync_condvar_t sync_condvar;
static sync_microlock_t sync_guard;
static sync_semaphore_t sync_semaphore;
static sync_latch_t sync_latch = SYNC_LATCH_INIT(1);
static sync_barrier_t sync_barrier = SYNC_BARRIER_INIT(2);

static NAMED void await_condvar(void)
{
    pthread_mutex_lock(&plain_mutex);
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp) */
    pthread_cond_wait(&the_condvar, &plain_mutex);
    pthread_mutex_unlock(&plain_mutex);
}

static void await_sync_condvar(void)
{
    SYNC_MICROLOCK_GUARD(&sync_guard);
    sync_condvar_wait(&sync_condvar, &sync_guard);
}

static void set_atomic_word(void)
{
    atomic_word = 1;
    sync_atomic_notify_one(&atomic_word);
}

/* Each row has a name, the wait, and the call that ends it. */
/* clang-format off */
#define EVENTS(X) \
    X(condvar, await_condvar(), pthread_cond_signal(&the_condvar)) \
    X(c11, ((void)mtx_lock(&c11_guard), cnd_wait(&c11_condvar, &c11_guard)), cnd_broadcast(&c11_condvar)) \
    X(semaphore, sem_wait(&the_semaphore), sem_post(&the_semaphore)) \
    X(barrier, pthread_barrier_wait(&the_barrier), pthread_barrier_wait(&the_barrier)) \
    X(futex, syscall(SYS_futex, &event_word, FUTEX_WAIT_PRIVATE, 0, NULL), \
      syscall(SYS_futex, &event_word, FUTEX_WAKE_PRIVATE, 1)) \
    X(atomic, sync_atomic_wait_u32(&atomic_word, 0), set_atomic_word()) \
    X(sync_condvar, await_sync_condvar(), \
      sync_condvar_signal(&sync_condvar)) \
    X(sync_semaphore, sync_semaphore_acquire(&sync_semaphore), !sync_semaphore_release(&sync_semaphore, 1)) \
    X(sync_latch, sync_latch_wait(&sync_latch), sync_latch_count_down(&sync_latch, 1)) \
    X(sync_barrier, sync_barrier_wait(&sync_barrier), sync_barrier_wait(&sync_barrier))
/* clang-format on */

#define DEFINE(name, wait, wake)                 \
    static NAMED void sleeper_##name(void)       \
    {                                            \
        (void)(wait);                            \
        STAY_ON_STACK();                         \
    }                                            \
    static NAMED void waker_##name(void)         \
    {                                            \
        struct waiter waiter = {sleeper_##name}; \
                                                 \
        start_waiter(&waiter);                   \
        (void)(wake);                            \
        join_thread(waiter.thread);              \
    }
EVENTS(DEFINE)

static void each_event(const char *unused)
{
    (void)unused;
    (void)cnd_init(&c11_condvar);
    (void)mtx_init(&c11_guard, mtx_plain);
    sem_init(&the_semaphore, 0, 0);
    pthread_barrier_init(&the_barrier, NULL, 2);
#define RUN(name, ...) waker_##name();
    EVENTS(RUN)
}

static struct waiter late;
static pthread_once_t the_once = PTHREAD_ONCE_INIT;
static sync_once_t sync_once_flag;

static void start_late(void)
{
    start_waiter(&late);
}

static bool start_late_and_succeed(void *unused)
{
    start_late();
    return !unused;
}

static NAMED void run_pthread_once(void)
{
    pthread_once(&the_once, start_late);
    STAY_ON_STACK();
}

static NAMED void run_sync_once(void)
{
    (void)sync_once(&sync_once_flag, start_late_and_succeed, NULL);
    STAY_ON_STACK();
}

static void once(const char *unused)
{
    (void)unused;
    late.wait = run_pthread_once;
    run_pthread_once();
    join_thread(late.thread);
    late.wait = run_sync_once;
    run_sync_once();
    join_thread(late.thread);
}

static NAMED void hold_after_broadcast(const char *unused)
{
    struct waiter waiters[3] = {{await_condvar}, {await_condvar}, {await_condvar}};

    (void)unused;
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        start_waiter(&waiters[i]);
    pthread_mutex_lock(&plain_mutex);
    pthread_cond_broadcast(&the_condvar);
    sleep_ns(20 * MILLISECOND);
    pthread_mutex_unlock(&plain_mutex);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        join_thread(waiters[i].thread);
}

/* Only one of the four is woken during the sleep. Prints the most that the hold can have cost. */
static NAMED void signal_then_broadcast(const char *unused)
{
    struct waiter waiters[4] = {{await_condvar}, {await_condvar}, {await_condvar}, {await_condvar}};

    (void)unused;
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        start_waiter(&waiters[i]);
    pthread_mutex_lock(&plain_mutex);

    const int64_t began = now_ns();
    pthread_cond_signal(&the_condvar);
    sleep_ns(50 * MILLISECOND);

    const int64_t slept = now_ns();
    pthread_cond_broadcast(&the_condvar);
    pthread_mutex_unlock(&plain_mutex);
    printf("%" PRId64 "\n", slept - began + 4 * (now_ns() - slept));
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        join_thread(waiters[i].thread);
}

static void await_set_word(void)
{
    sync_atomic_wait_u32(&atomic_word, atomic_word);
}

static void take_lowest_bit(void)
{
    sync_bitlock_lock(SYNC_BITLOCK(&atomic_word, 0));
    sync_bitlock_unlock(SYNC_BITLOCK(&atomic_word, 0));
}

static NAMED void hold_awaited_word(const char *unused)
{
    struct waiter sleeper = {await_set_word};
    struct waiter locker = {take_lowest_bit};

    (void)unused;
    start_waiter(&sleeper);
    sync_bitlock_lock(SYNC_BITLOCK(&atomic_word, 0));
    start_waiter(&locker);
    sync_bitlock_unlock(SYNC_BITLOCK(&atomic_word, 0));
    join_thread(locker.thread);
    atomic_word = 256;
    sync_atomic_notify_all(&atomic_word);
    join_thread(sleeper.thread);
}

static void cancel(const char *unused)
{
    struct waiter waiter = {sleeper_semaphore};

    (void)unused;
    sem_init(&the_semaphore, 0, 0);
    start_waiter(&waiter);
    pthread_cancel(waiter.thread);
    join_thread(waiter.thread);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void wait_and_escape(void)
{
    if (!sigsetjmp(escape, true))
        sleeper_semaphore();
    WAIT_AND_TIME_OUT(&plain_mutex);
}

static void abandon(const char *unused)
{
    struct waiter waiter = {wait_and_escape};

    (void)unused;
    sem_init(&the_semaphore, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out}, NULL);
    pthread_mutex_lock(&plain_mutex);
    start_waiter(&waiter);
    pthread_kill(waiter.thread, SIGUSR1);
    join_thread(waiter.thread);
}

const struct subject_case idle_cases[] = {
    {"events", each_event},
    {"once", once},
    {"relock", hold_after_broadcast},
    {"cancel", cancel},
    {"abandon", abandon},
    {"two-signals", signal_then_broadcast},
    {"shared-word", hold_awaited_word},
    {0},
};
