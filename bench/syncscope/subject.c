/*
 * The program that bench/syncscope/run-profile profiles. It measures itself, and prints that as
 * JSON.
 *
 *     subject LOCK loop THREADS INSIDE OUTSIDE    nanoseconds for a lock and unlock
 *     subject LOCK turns HOLD                     two holders delay one waiter in turn, 3 to 1
 *     subject LOCK race HOLD                      the same two run freely, and delay each other
 *     subject LOCK crowd HOLD                     one holder delays 16 waiters
 *     subject LOCK alone HOLD                     a busy lock that nobody waits for
 *     subject mutex scale THREADS STACKS          the threads wait at so many stacks between them
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <sync/all.h>

#include "bench/peers/work.h"
#include "support/options.h"
#include "support/system.h"

#define NAMED static __attribute__((noinline))
#define PART static inline __attribute__((always_inline))
#define ALONE _Alignas(128)

enum lock_type {
    MUTEX,
    RECURSIVE,
    RWLOCK,
    SPINLOCK,
    MICROLOCK,
};

static const char *const lock_names[] = {"mutex", "recursive", "rwlock", "spinlock", "microlock"};

enum culprit {
    HEAVY,
    LIGHT,
    CULPRITS,
};

enum {
    CROWD = 16,
    MAX_THREADS = 10000,
};

static const int64_t duration = 300 * MILLISECOND;
static enum lock_type type;
static unsigned numbers[3];

static ALONE pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static ALONE pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static ALONE pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static ALONE pthread_spinlock_t spinlock;
static ALONE sync_microlock_t microlock;

static ALONE atomic_bool stopping;
static ALONE _Atomic unsigned turn;
static ALONE enum culprit last_holder;
static ALONE _Atomic int64_t caused[CULPRITS];
static ALONE _Atomic uint64_t operations;
static pthread_barrier_t barrier;

PART void lock(enum lock_type which) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (which == MICROLOCK)
        sync_microlock_lock(&microlock);
    else if (which == RWLOCK)
        pthread_rwlock_wrlock(&rwlock);
    else if (which == SPINLOCK)
        pthread_spin_lock(&spinlock);
    else
        pthread_mutex_lock(which == MUTEX ? &mutex : &recursive);
}

PART void unlock(enum lock_type which) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (which == MICROLOCK)
        sync_microlock_unlock(&microlock);
    else if (which == RWLOCK)
        pthread_rwlock_unlock(&rwlock);
    else if (which == SPINLOCK)
        pthread_spin_unlock(&spinlock);
    else
        pthread_mutex_unlock(which == MUTEX ? &mutex : &recursive);
}

static bool is_running(void)
{
    return !atomic_load_explicit(&stopping, memory_order_relaxed);
}

static void spin_for(int64_t time)
{
    for (const int64_t end = now_ns() + time; now_ns() < end;) {
    }
}

PART void loop_on(enum lock_type which)
{
    uint64_t done = 0;
    uint64_t state = 1;

    for (; is_running(); done++) {
        lock(which);
        state = work(state, numbers[1]);
        unlock(which);
        state = work(state, numbers[2]);
    }
    operations += done;
}

static void *loop(void *unused)
{
    if (type == MUTEX)
        loop_on(MUTEX);
    else if (type == MICROLOCK)
        loop_on(MICROLOCK);
    else
        loop_on(type);
    return unused;
}

PART bool try_lock(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return type == MICROLOCK ? sync_microlock_trylock(&microlock)
                             : pthread_mutex_trylock(&mutex) == 0;
}

/* A wait is a call that cannot finish at once. Whoever released the lock last is to blame. */
PART void timed_lock(int64_t caused_so_far[])
{
    if (try_lock())
        return;

    const int64_t began = now_ns();
    lock(type);

    const int64_t waited = now_ns() - began;
    caused_so_far[last_holder] += waited;
}

PART void hold(enum culprit self, int64_t caused_so_far[])
{
    timed_lock(caused_so_far);
    atomic_store_explicit(&turn, self + 1, memory_order_relaxed);
    last_holder = self;
    spin_for(self == HEAVY ? 3 * numbers[0] : numbers[0]);
    unlock(type);
}

NAMED void heavy_holder(int64_t caused_so_far[])
{
    hold(HEAVY, caused_so_far);
}

NAMED void light_holder(int64_t caused_so_far[])
{
    hold(LIGHT, caused_so_far);
}

static void publish(const int64_t caused_so_far[])
{
    for (int culprit = 0; culprit < CULPRITS; culprit++)
        caused[culprit] += caused_so_far[culprit];
}

static void *take_turns(void *is_waiter)
{
    int64_t mine[CULPRITS] = {0};

    for (unsigned round = 0; is_running();) {
        const unsigned holder = turn;

        if (!is_waiter && !holder) {
            (round++ & 1 ? heavy_holder : light_holder)(mine);
        } else if (is_waiter && holder) {
            timed_lock(mine);
            unlock(type);
            turn = 0;
        }
    }
    publish(mine);
    return NULL;
}

static void *race(void *index)
{
    int64_t mine[CULPRITS] = {0};

    for (uint64_t random = (uintptr_t)index; is_running();) {
        ((uintptr_t)index % 2 ? light_holder : heavy_holder)(mine);
        spin_for((int64_t)(next_random(&random) % (8 * numbers[0])));
    }
    publish(mine);
    return NULL;
}

PART void *crowd(void *is_waiter)
{
    int64_t mine[CULPRITS] = {0};

    for (int round = 0; round < 20; round++) {
        if (!is_waiter)
            lock(type);
        pthread_barrier_wait(&barrier);
        if (is_waiter) {
            const int64_t began = now_ns();

            lock(type);
            mine[HEAVY] += now_ns() - began;
        } else {
            sleep_ns(numbers[0]);
        }
        unlock(type);
        pthread_barrier_wait(&barrier);
    }
    publish(mine);
    return NULL;
}

NAMED void *crowds_heavy_holder(void *unused)
{
    return crowd(unused);
}

NAMED void *crowds_waiter(void *index)
{
    return crowd(index);
}

/* The bits of `path` choose the stack. The mutex is held, so each call is a wait that times out. */
NAMED void wait_at(unsigned path, unsigned bits) /* NOLINT(misc-no-recursion) */
{
    if (bits == 0) {
        pthread_mutex_timedlock(&mutex, &(struct timespec){-1, 0});
    } else if (path >> (bits - 1) & 1) {
        wait_at(path, bits - 1);
        __asm__ volatile("# one"); /* these keep the two calls apart */
    } else {
        wait_at(path, bits - 1);
        __asm__ volatile("# zero");
    }
}

static void *scale(void *index)
{
    for (unsigned path = (unsigned)(uintptr_t)index; path < numbers[1]; path += numbers[0])
        wait_at(path, 20);
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* The first thread gets NULL. */
static void run_threads(unsigned count, void *(*first)(void *), void *(*others)(void *), bool timed)
{
    static pthread_t threads[MAX_THREADS];

    pthread_barrier_init(&barrier, NULL, count);
    for (unsigned i = 0; i < count; i++)
        threads[i] = start_thread(i ? others : first, (void *)(uintptr_t)i);
    if (timed)
        sleep_ns(duration);
    stopping = true;
    for (unsigned i = 0; i < count; i++)
        join_thread(threads[i]);
}

static void run(const char *load)
{
    if (strcmp(load, "loop") == 0) {
        run_threads(numbers[0], loop, loop, true);
    } else if (strcmp(load, "turns") == 0) {
        run_threads(2, take_turns, take_turns, true);
    } else if (strcmp(load, "race") == 0) {
        run_threads(2, race, race, true);
    } else if (strcmp(load, "alone") == 0) {
        run_threads(1, race, race, true);
    } else if (strcmp(load, "crowd") == 0) {
        run_threads(1 + CROWD, crowds_heavy_holder, crowds_waiter, false);
    } else if (strcmp(load, "scale") == 0) {
        pthread_mutex_lock(&mutex);
        run_threads(numbers[0], scale, scale, false);
    } else {
        die(EXIT_USAGE, "no load is called '%s'", load);
    }
}

int main(int argc, char **argv)
{
    struct rusage usage;

    if (argc < 4 || argc > 6)
        die(EXIT_USAGE, "see the top of subject.c for the arguments");
    for (; strcmp(argv[1], lock_names[type]) != 0; type++) {
        if (type == MICROLOCK)
            die(EXIT_USAGE, "no lock is called '%s'", argv[1]);
    }
    for (int i = 3; i < argc; i++)
        numbers[i - 3] = (unsigned)parse_integer(argv[2], argv[i], 0, INT32_MAX);
    if (numbers[0] == 0 || (argc > 4 && numbers[0] > MAX_THREADS))
        die(EXIT_USAGE, "%s is out of range", argv[3]);
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);

    const int64_t began = now_ns();
    run(argv[2]);
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"ns_each\": %.3f, \"heavy\": %lld, \"light\": %lld, \"peak_kib\": %ld}\n",
           (double)(now_ns() - began) / (double)(operations ? operations : 1),
           (long long)caused[HEAVY], (long long)caused[LIGHT], usage.ru_maxrss);
    return EXIT_SUCCESS;
}
