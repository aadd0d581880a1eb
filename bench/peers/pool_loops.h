/*
 * Thread pools whose jobs come one at a time, for a file that has included condvar_loops.h. In
 * both, a worker wakes the submitter while it holds a lock that the submitter needs next.
 */
#ifndef BENCH_PEERS_POOL_LOOPS_H
#define BENCH_PEERS_POOL_LOOPS_H

#include <stdlib.h>
#include <sys/eventfd.h>
#include <uv.h>

#include "bench/peers/work.h"

static APART struct {
    peer_lock_t lock;
    peer_condvar_t has_jobs;
    int jobs;
    bool closed;
    APART peer_lock_t results_lock;
    int results; /* an eventfd */
} pool;

__attribute__((constructor)) static void open_results(void)
{
    pool.results = eventfd(0, 0);
}

static bool do_pool_job(void)
{
    peer_lock(&pool.lock);
    while (!pool.jobs && !pool.closed)
        peer_condvar_wait(&pool.has_jobs, &pool.lock);
    const bool has_job = pool.jobs > 0;
    pool.jobs -= has_job;
    peer_unlock(&pool.lock);
    if (has_job) {
        peer_lock(&pool.results_lock);
        (void)eventfd_write(pool.results, 1);
        peer_unlock(&pool.results_lock);
    }
    return has_job;
}

/* The first thread submits and counts. */
BENCH_LOOP(wake_under_a_lock)
{
    if (job->index > 0) {
        while (do_pool_job()) {
        }
        return;
    }
    for (eventfd_t results; !time_is_up(job); job->operations++) {
        peer_lock(&pool.lock);
        pool.jobs++;
        peer_signal(&pool.has_jobs);
        peer_unlock(&pool.lock);
        if (eventfd_read(pool.results, &results) != 0 || results != 1)
            abort();
        peer_lock(&pool.results_lock);
        peer_unlock(&pool.results_lock);
    }
    peer_lock(&pool.lock);
    pool.closed = true;
    peer_broadcast(&pool.has_jobs);
    peer_unlock(&pool.lock);
}

static void do_no_work(uv_work_t *request)
{
    (void)request;
}

static void submit_again(uv_work_t *request, int status)
{
    struct job *job = (struct job *)request->data;

    job->operations++;
    if (status != 0 ||
        (!time_is_up(job) && uv_queue_work(request->loop, request, do_no_work, submit_again) != 0))
        abort();
}

/* libuv's own pool of four workers, with job->inside requests in flight. */
BENCH_LOOP(libuv_pool)
{
    uv_work_t *requests = (uv_work_t *)calloc(job->inside, sizeof *requests);
    uv_loop_t *loop = uv_default_loop();

    for (uint64_t i = 0; i < job->inside; i++) {
        requests[i].data = job;
        if (uv_queue_work(loop, &requests[i], do_no_work, submit_again) != 0)
            abort();
    }
    if (uv_run(loop, UV_RUN_DEFAULT) != 0 || !peer_runs_libuv())
        abort();
    free(requests);
}

#endif
