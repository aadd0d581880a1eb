/* Programs that must pass or fail under the explorer just as they do by themselves. */
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sync/all.h>

#include "bugs.h"
#include "support/system.h"

static pthread_cond_t condvar = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_int count;
static bool is_done;

/* A sleep of a second or more ends only when no other thread can run. */
static void let_others_block(void)
{
    sleep(2);
}

static void await_done(void)
{
    const struct timespec deadline = {time(NULL) + 60, 0};

    LOCKED(&mutex,
           while (!is_done) REQUIRE(pthread_cond_timedwait(&condvar, &mutex, &deadline) == 0));
}

static void watchdog(void)
{
    sleep(60);
    abort();
}

/* Polling advances the virtual clock, and so do short timeouts. */
static void take_turns(void)
{
    for (int turn = 0; turn < 300; turn++)
        sched_yield();
    usleep(1000);
    LOCKED(&mutex, is_done = true; pthread_cond_broadcast(&condvar));
}

static void guard_timeout(void)
{
    spawn(watchdog);
    RUN(await_done, take_turns);
}

static void work_hard(void)
{
    for (int round = 0; round < 40000; round++)
        LOCKED(&mutex, is_done = !is_done);
}

static void guard_outlasts_work(void)
{
    spawn(watchdog);
    RUN(work_hard);
}

static void sleep_and_count(void)
{
    let_others_block();
    count++;
}

static void polls_for_sleeper(void)
{
    spawn(sleep_and_count);
    while (!count)
        sched_yield();
}

static void add_one(void)
{
    atomic_store_explicit(&count, atomic_load_explicit(&count, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static void meet_at(sync_latch_t *latch)
{
    sync_latch_count_down(latch, 1);
    sync_latch_wait(latch);
}

static void add_under_each_lock(void)
{
    static sync_microlock_t lock;
    static sync_rwlock_t rwlock;
    static sync_semaphore_t semaphore = SYNC_SEMAPHORE_INIT(1);
    static sync_latch_t rounds[] = {SYNC_LATCH_INIT(2), SYNC_LATCH_INIT(2)};
    static sync_barrier_t next_round = SYNC_BARRIER_INIT(2);
    static sync_mutex_t sync_mutex;

    sync_microlock_lock(&lock);
    add_one();
    sync_microlock_unlock(&lock);
    meet_at(&rounds[0]);
    sync_rwlock_write_lock(&rwlock);
    add_one();
    sync_rwlock_write_unlock(&rwlock);
    meet_at(&rounds[1]);
    sync_semaphore_acquire(&semaphore);
    add_one();
    (void)sync_semaphore_release(&semaphore, 1);
    (void)sync_barrier_wait(&next_round);
    sync_mutex_lock(&sync_mutex);
    add_one();
    sync_mutex_unlock(&sync_mutex);
}

/* libsync.so is not instrumented, so the explorer must learn its orderings from annotations. */
static void under_libsyncs_locks(void)
{
    RUN(add_under_each_lock, add_under_each_lock);
    REQUIRE(count == 8);
}

static void add_under_mutex(void)
{
    LOCKED(&mutex, sched_yield());
}

/* Only a real-time thread can lock such a mutex. Its lock word is not 0 even when it is free. */
static void priority_ceiling(void)
{
    pthread_mutexattr_t attributes;

    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
    pthread_mutexattr_setprioceiling(&attributes, 1);
    pthread_mutex_init(&mutex, &attributes);
    RUN(add_under_mutex, add_under_mutex);
}

/* Newer versions of glibc have more bases, of which the second is TIME_MONOTONIC. */
static void read_each_time_base(void)
{
    struct timespec before;
    struct timespec after;

    for (int base = TIME_UTC; base <= 2 && timespec_getres(&before, base); base++) {
        REQUIRE(timespec_get(&before, base) == base);
        sleep(5);
        REQUIRE(timespec_get(&after, base) == base && after.tv_sec - before.tv_sec >= 5);
    }
}

static void time_bases(void)
{
    RUN(read_each_time_base);
}

static void count_processors(void)
{
    const char *expected = getenv("PROCESSORS");
    cpu_set_t set;

    REQUIRE(expected && sched_getaffinity(0, sizeof set, &set) == 0 &&
            CPU_COUNT(&set) == strtol(expected, NULL, 10));
    memset(&set, 0xff, sizeof set);
    REQUIRE(sched_setaffinity(0, sizeof set, &set) == 0 &&
            sched_getaffinity(0, sizeof set, &set) == 0 && CPU_COUNT(&set) < CPU_SETSIZE);
    CPU_ZERO(&set);
    CPU_SET((size_t)sched_getcpu(), &set);
    REQUIRE(pthread_setaffinity_np(pthread_self(), sizeof set, &set) == 0 &&
            syscall(SYS_sched_getaffinity, 0, sizeof set, &set) > 0 && CPU_COUNT(&set) == 1);
}

static void counts_processors(void)
{
    RUN(count_processors, count_processors);
}

static void wait_for_ever(void)
{
    LOCKED(&mutex, for (;;) pthread_cond_wait(&condvar, &mutex));
}

static void destroys_awaited_condvar(void)
{
    spawn(wait_for_ever);
    let_others_block();
    pthread_cond_destroy(&condvar);
}

static void wait_at_barrier(void)
{
    pthread_barrier_wait(&barrier);
}

static void destroys_awaited_barrier(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    spawn(wait_at_barrier);
    let_others_block();
    pthread_barrier_destroy(&barrier);
}

static void barrier_is_zero(void)
{
    RUN(wait_at_barrier, wait_at_barrier);
}

static void wait_privately(void)
{
    while (!count)
        syscall(SYS_futex, &count, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void wakes_in_other_scope(void)
{
    const pthread_t waiter = spawn(wait_privately);

    let_others_block();
    count = 1;
    syscall(SYS_futex, &count, FUTEX_WAKE, 1);
    join(waiter);
}

const struct bug native_programs[] = {
    {"guard-timeout", "clean", guard_timeout},
    {"polls-for-sleeper", "clean", polls_for_sleeper},
    {"under-libsyncs-locks", "clean", under_libsyncs_locks},
    {"priority-ceiling", "clean", priority_ceiling},
    {"time-bases", "clean", time_bases},
    {"guard-outlasts-work", "stop", guard_outlasts_work},
    {"counts-processors", "stop", counts_processors},
    {"destroys-awaited-condvar", "stop", destroys_awaited_condvar},
    {"destroys-awaited-barrier", "stop", destroys_awaited_barrier},
    {"barrier-is-zero", "stop", barrier_is_zero},
    {"wakes-in-other-scope", "stop", wakes_in_other_scope},
    {0},
};
