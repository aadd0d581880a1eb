/*
 * For a file that has defined:
 *
 *   peer_thread_t, with peer_attach(), peer_poll() and peer_detach()
 *   peer_push_and_pop(address), which runs BETWEEN_PUSH_AND_POP() between the two
 *   peer_prepare_stops(count), peer_stop_all(threads, count) and peer_restart_all()
 */
#ifndef BENCH_PEERS_RUNTIME_LOOPS_H
#define BENCH_PEERS_RUNTIME_LOOPS_H

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "bench/peers/work.h"

/* The frame must really be in memory, as it must be for a call. */
#define BETWEEN_PUSH_AND_POP() __asm__ __volatile__("" ::: "memory")

enum {
    MAX_STOPS = 1001,
    LEAST_STOPS = 3,
    UNITS_BETWEEN_POLLS = 100,
};

/* The loop's own load and branch would be half of the time, so there are four polls to each. */
BENCH_LOOP(poll)
{
    static APART peer_thread_t self;
    struct job own = *job;

    peer_attach(&self);
    for (; !time_is_up(&own); own.operations += 4) {
        peer_poll(&self);
        peer_poll(&self);
        peer_poll(&self);
        peer_poll(&self);
    }
    peer_detach(&self);
    *job = own;
}

BENCH_LOOP(push_pop)
{
    struct job own = *job;

    for (; !time_is_up(&own); own.operations++)
        peer_push_and_pop(own.operations + 2);
    *job = own;
}

struct mutator {
    APART peer_thread_t self;
    uint64_t steps, seen;
    const uint32_t *end;
};

static void *mutate(void *argument)
{
    struct mutator *own = argument;

    peer_attach(&own->self);
    for (uint64_t state = 1; !__atomic_load_n(own->end, __ATOMIC_RELAXED);) {
        state = work(state, UNITS_BETWEEN_POLLS);
        __atomic_store_n(&own->steps, own->steps + 1, __ATOMIC_RELAXED);
        peer_poll(&own->self);
    }
    peer_detach(&own->self);
    return NULL;
}

static bool has_run(const struct mutator *mutator)
{
    return __atomic_load_n(&mutator->steps, __ATOMIC_RELAXED) != mutator->seen;
}

static int64_t nanoseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* A thread that has not yet run since the last restart would be stopped already. */
static int64_t time_one_stop(struct mutator *mutators, const pthread_t *threads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        while (!has_run(&mutators[i]))
            nanosleep(&(struct timespec){0, 200000}, NULL);
    }

    const int64_t start = nanoseconds_now();
    peer_stop_all(threads, count);
    const int64_t time = nanoseconds_now() - start;

    for (size_t i = 0; i < count; i++)
        mutators[i].seen = __atomic_load_n(&mutators[i].steps, __ATOMIC_RELAXED);
    nanosleep(&(struct timespec){0, 200000}, NULL);
    for (size_t i = 0; i < count; i++) {
        if (has_run(&mutators[i]))
            abort();
    }
    peer_restart_all();
    return time;
}

/* Stops job->inside threads that compute, over and over. job->longest gets the median time. */
BENCH_LOOP(stop)
{
    static int64_t times[MAX_STOPS];
    static uint32_t end;
    const size_t count = job->inside;
    struct mutator *mutators = aligned_alloc(_Alignof(struct mutator), count * sizeof *mutators);
    pthread_t *threads = calloc(count, sizeof *threads);
    size_t stops = 0;

    if (!mutators || !threads)
        abort();
    peer_prepare_stops(count);
    for (size_t i = 0; i < count; i++) {
        mutators[i] = (struct mutator){.end = &end};
        if (pthread_create(&threads[i], NULL, mutate, &mutators[i]) != 0)
            abort();
    }
    while (stops < LEAST_STOPS || (stops < MAX_STOPS && !time_is_up(job)))
        times[stops++] = time_one_stop(mutators, threads, count);
    __atomic_store_n(&end, 1, __ATOMIC_RELAXED);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    qsort(times, stops, sizeof *times, compare_times);
    job->longest = times[stops / 2];
    free(threads);
    free(mutators);
}

#endif
