/* Threads that wait for one another. In most cases another keeps running. */
#include <stdatomic.h>
#include <threads.h>

#include <sync/microlock.h>

#include "faults.h"

static void run_beside_busy(void (*left)(void), void (*right)(void))
{
    spawn("busy", keep_busy);
    run_pair(left, right);
}

static void two_mutexes(void)
{
    run_beside_busy(first_then_second, second_then_first);
}

/* The lock order is seen before the deadlock that it leads to. */
static void foretold(void)
{
    nest(&first, &second);
    nest(&second, &first);
    two_mutexes();
}

static void recursive_and_errorcheck(void)
{
    init_mutex(&first, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    init_mutex(&second, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);
    two_mutexes();
}

static mtx_t c11;

static void c11_then_first(void)
{
    (void)mtx_lock(&c11);
    meet();
    lock(&first);
}

static void first_then_c11(void)
{
    lock(&first);
    meet();
    (void)mtx_lock(&c11);
}

static void c11_mutex(void)
{
    (void)mtx_init(&c11, mtx_plain);
    run_beside_busy(c11_then_first, first_then_c11);
}

static pthread_spinlock_t spinlock;

static void spin_then_first(void)
{
    pthread_spin_lock(&spinlock);
    meet();
    lock(&first);
}

static void first_then_spin(void)
{
    lock(&first);
    meet();
    pthread_spin_lock(&spinlock);
}

static void with_spinlock(void)
{
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    run_beside_busy(spin_then_first, first_then_spin);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void init_needs_first(void)
{
    meet();
    lock(&first);
}

static void run_once(void)
{
    pthread_once(&once, init_needs_first);
}

static void first_then_once(void)
{
    lock(&first);
    meet();
    run_once();
}

static void with_once(void)
{
    run_beside_busy(run_once, first_then_once);
}

static void once_inside_itself(void)
{
    pthread_once(&once, once_inside_itself);
}

static pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* The try fails once the writer has queued. */
static void read_again(void)
{
    pthread_rwlock_rdlock(&fair);
    meet();
    while (pthread_rwlock_tryrdlock(&fair) == 0)
        pthread_rwlock_unlock(&fair);
    pthread_rwlock_rdlock(&fair);
}

static void write_between(void)
{
    meet();
    pthread_rwlock_wrlock(&fair);
}

static void reader_behind_writer(void)
{
    run_beside_busy(read_again, write_between);
}

/* A condvar wait cannot return without its mutex, even if it times out. */
static void wait_holding_second(void)
{
    lock(&second);
    lock(&first);
    meet();
    for (;;)
        pthread_cond_timedwait(&condvar, &first, &(struct timespec){time(NULL) + 1000, 0});
}

static void signal_then_second(void)
{
    meet();
    lock(&first);
    pthread_cond_signal(&condvar);
    lock(&second);
}

static void condvars_mutex(void)
{
    run_beside_busy(wait_holding_second, signal_then_second);
}

enum {
    DINERS = 50
};

static pthread_mutex_t forks[DINERS];
static pthread_barrier_t seated;

static void dine(void)
{
    static atomic_uint seats;
    const unsigned seat = seats++;

    lock(&forks[seat]);
    pthread_barrier_wait(&seated);
    lock(&forks[(seat + 1) % DINERS]);
}

static void long_cycle(void)
{
    pthread_barrier_init(&seated, NULL, DINERS);
    for (int i = 0; i < DINERS; i++)
        spawn("diner", dine);
    keep_busy();
}

static void try_for_first(void)
{
    lock(&second);
    meet();
    if (pthread_mutex_timedlock(&first, &(struct timespec){time(NULL) + 2, 0}) == 0)
        abort();
    unlock(&second);
}

static void wait_for_second(void)
{
    first_then_second();
    unlock(&second);
    unlock(&first);
}

static void cycle_with_deadline(void)
{
    run_pair(wait_for_second, try_for_first);
}

static void relock_alone(void)
{
    lock(&first);
    lock(&first);
}

static void relock_spinlock(void)
{
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&spinlock);
    pthread_spin_lock(&spinlock);
}

/* Without SYNC_CHECKED it has no known owner. */
static void relock_unchecked_microlock(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    static sync_microlock_t microlock;

    sync_microlock_lock(&microlock);
    sync_microlock_lock(&microlock);
}

static void hostile_name(void)
{
    pthread_setname_np(pthread_self(), "\033[2J\n\"\xff\xc2\x9b");
    spawn("\a", keep_busy);
    run_thread("\033[2J\n\"\xff\xc2\x9b", relock_alone);
}

static pthread_key_t key;

static void run_in_destructor(void *function)
{
    ((void (*)(void))(uintptr_t)function)();
}

static void end_with_first_then_second(void)
{
    pthread_setspecific(key, (void *)(uintptr_t)first_then_second);
}

static void in_key_destructors(void)
{
    pthread_key_create(&key, run_in_destructor);
    spawn("left", end_with_first_then_second);
    pthread_setspecific(key, (void *)(uintptr_t)second_then_first);
    pthread_exit(NULL);
}

const struct fault cycle_faults[] = {
    {"two-mutexes", "deadlock", two_mutexes},
    {"foretold", "deadlock", foretold},
    {"recursive-and-errorcheck", "deadlock", recursive_and_errorcheck},
    {"c11-mutex", "deadlock", c11_mutex},
    {"with-spinlock", "deadlock", with_spinlock},
    {"with-once", "deadlock", with_once},
    {"reader-behind-writer", "deadlock", reader_behind_writer},
    {"condvars-mutex", "deadlock", condvars_mutex},
    {"long-cycle", "deadlock", long_cycle},
    {"cycle-with-deadline", "clean", cycle_with_deadline},
    {"once-inside-itself", "self-deadlock", once_inside_itself},
    {"relock-alone", "self-deadlock", relock_alone},
    {"relock-spinlock", "self-deadlock", relock_spinlock},
    {"relock-unchecked-microlock", "stuck-wait,note:self-deadlock", relock_unchecked_microlock},
    {"hostile-name", "self-deadlock", hostile_name},
    {"in-key-destructors", "deadlock", in_key_destructors},
    {0},
};
