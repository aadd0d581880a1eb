/*
 * The program that bench/syncscope/run-check checks. It measures itself, and prints that as JSON.
 *
 *     locks nested THREADS    each thread takes three locks of its own, one inside another
 *     locks many COUNT        so many locks are alive, each taken between two global ones
 *     locks churn COUNT       the same, but each is freed at once
 *     locks pairs COUNT       random pairs of 1,000 locks, in an order that is not their addresses'
 *     locks gated COUNT       twice so many random pairs of so many locks, under one outer lock
 *     locks ordered COUNT     the same with no outer lock, each pair in one order
 *     locks unordered COUNT   the same in any order, which is one mistake
 *     locks threads COUNT     so many threads are alive, and each takes three locks
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "support/options.h"
#include "support/system.h"

enum {
    ACCOUNTS = 1000,
    SMALL_STACK = 64 << 10,
};

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_bool stopping;
static _Atomic uint64_t rounds;

static inline void nest(pthread_mutex_t *first, pthread_mutex_t *second, pthread_mutex_t *third)
{
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_lock(third);
    pthread_mutex_unlock(third);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

static void *nest_own(void *unused)
{
    pthread_mutex_t own[3] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                              PTHREAD_MUTEX_INITIALIZER};
    uint64_t done = 0;

    for (; !atomic_load_explicit(&stopping, memory_order_relaxed); done++)
        nest(&own[0], &own[1], &own[2]);
    rounds += done;
    return unused;
}

static void *nest_once(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

    nest(&outer, &own, &inner);
    rounds++;
    pthread_barrier_wait(&barrier);
    return unused;
}

static void run_threads(size_t count, void *(*function)(void *), int64_t duration)
{
    pthread_t *threads = allocate(count, sizeof *threads);
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &attributes, function, NULL) != 0)
            die(EXIT_FAILURE, "cannot start thread %zu", i + 1);
    }
    sleep_ns(duration);
    stopping = true;
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
    free(threads);
}

/* As a std::mutex is, they are neither initialized nor destroyed by a call. */
static void use_locks(size_t count, size_t alive)
{
    pthread_mutex_t **locks = allocate(alive, sizeof(pthread_mutex_t *));

    for (; rounds < count; rounds++) {
        free(locks[rounds % alive]);
        nest(&outer, locks[rounds % alive] = allocate(1, sizeof(pthread_mutex_t)), &inner);
    }
    for (size_t i = 0; i < alive; i++)
        free(locks[i]);
    free(locks);
}

static void use_pairs(size_t count)
{
    static pthread_mutex_t accounts[ACCOUNTS];
    const size_t scatter = 387; /* it shares no factor with their number */

    for (uint64_t random = 1; rounds < count; rounds++) {
        const size_t one = next_random(&random) % ACCOUNTS;
        const size_t other = (one + 1 + next_random(&random) % (ACCOUNTS - 1)) % ACCOUNTS;
        pthread_mutex_t *first = &accounts[(one < other ? one : other) * scatter % ACCOUNTS];
        pthread_mutex_t *second = &accounts[(one < other ? other : one) * scatter % ACCOUNTS];

        pthread_mutex_lock(first);
        pthread_mutex_lock(second);
        pthread_mutex_unlock(second);
        pthread_mutex_unlock(first);
    }
}

static void use_sparse_pairs(size_t count, pthread_mutex_t *gate, bool is_ordered)
{
    pthread_mutex_t *locks = allocate(count + 1, sizeof(pthread_mutex_t));

    for (uint64_t random = 1; rounds < 2 * count; rounds++) {
        const size_t one = next_random(&random) % count;
        const size_t other = (one + 1 + next_random(&random) % count) % (count + 1);
        const bool swaps = is_ordered && other < one;

        if (gate)
            pthread_mutex_lock(gate);
        pthread_mutex_lock(&locks[swaps ? other : one]);
        pthread_mutex_lock(&locks[swaps ? one : other]);
        pthread_mutex_unlock(&locks[one]);
        pthread_mutex_unlock(&locks[other]);
        if (gate)
            pthread_mutex_unlock(gate);
    }
    free(locks);
}

int main(int argc, char **argv)
{
    struct rusage usage;

    if (argc != 3)
        die(EXIT_USAGE, "see the top of locks.c for the arguments");

    const size_t count = parse_integer(argv[1], argv[2], 1, INT32_MAX);
    const int64_t began = now_ns();
    if (strcmp(argv[1], "nested") == 0)
        run_threads(count, nest_own, 300 * MILLISECOND);
    else if (strcmp(argv[1], "threads") == 0)
        run_threads(count, nest_once, 0);
    else if (strcmp(argv[1], "many") == 0)
        use_locks(count, count);
    else if (strcmp(argv[1], "churn") == 0)
        use_locks(count, 1);
    else if (strcmp(argv[1], "pairs") == 0)
        use_pairs(count);
    else if (strcmp(argv[1], "gated") == 0)
        use_sparse_pairs(count, &outer, false);
    else if (strcmp(argv[1], "ordered") == 0 || strcmp(argv[1], "unordered") == 0)
        use_sparse_pairs(count, NULL, *argv[1] == 'o');
    else
        die(EXIT_USAGE, "no load is called '%s'", argv[1]);

    const int64_t time = now_ns() - began;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"ns_each\": %.3f, \"ms\": %.1f, \"peak_kib\": %ld}\n",
           (double)time / (double)(rounds ? rounds : 1), (double)time / MILLISECOND,
           usage.ru_maxrss);
    return EXIT_SUCCESS;
}
