/* Spreads the runs of a search over a pool of workers. */
#include "host/search.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <sync/condvar.h>
#include <sync/microlock.h>

#include "host/corpus.h"
#include "host/dpor.h"
#include "host/shrink.h"
#include "host/worker.h"
#include "report/explore_output.h"
#include "support/system.h"

#define TERMINAL_PROGRESS_PERIOD (SECOND / 4)
#define LOG_PROGRESS_PERIOD (10 * SECOND)

enum {
    MAX_FIRST_RUN_STEPS = 10000000,
    /* A later run is endless after SPARE_STEPS plus STEPS_FACTOR times the steps of run 0. */
    SPARE_STEPS = 200000,
    STEPS_FACTOR = 20,
    /* A proof for an unmodified program assumes that it has no race. So many runs test that. */
    RUNS_TO_TEST_ASSUMPTION = 200,
};

/* The workers, each with a thread of the command's that feeds it runs. */
struct pool {
    char **command;
    const struct search_options *options;
    struct job *jobs;
    unsigned job_count;
    int64_t began;
    _Atomic uint64_t *progress; /* it publishes no other data, and so is relaxed */
    struct proof proof;

    /* While several jobs are running, the lock guards the rest. */
    sync_microlock_t lock;
    sync_condvar_t run_ended;
    struct request request; /* what all runs after run 0 have in common */
    uint64_t next_run;
    uint64_t end; /* the lowest run that has not passed, or else the number to make */
    struct corpus *corpus;
};

struct job {
    struct pool *pool;
    struct worker worker;
    pthread_t thread;
    uint64_t last_run;
};

/* It is never 0, which would mean not to search. */
static uint64_t seed_of(uint64_t search_seed, uint64_t run)
{
    uint64_t state = next_random(&search_seed) + run;

    return next_random(&state) | 1;
}

static bool has_time_left(const struct pool *pool)
{
    return !pool->options->time || now_ns() - pool->began < pool->options->time;
}

/* Gives the job the next run, and its worker the plan. Returns false if there is none. */
static bool begin_run(struct job *job, struct request *request)
{
    struct pool *pool = job->pool;

    sync_microlock_lock(&pool->lock);
    while (pool->next_run < pool->end && !corpus_is_ready_for(pool->corpus, pool->next_run))
        sync_condvar_wait(&pool->run_ended, &pool->lock);

    const bool has_run = pool->next_run < pool->end && has_time_left(pool);
    if (has_run) {
        const struct prefix prefix =
            corpus_begin_run(pool->corpus, pool->next_run, job->worker.control);

        job->last_run = pool->next_run++;
        *request = pool->request;
        request->seed = seed_of(pool->options->seed, job->last_run);
        request->planned_steps = prefix.steps;
        worker_set_plan(&job->worker, prefix.deviations, prefix.count);
    }
    sync_microlock_unlock(&pool->lock);
    return has_run;
}

/*
 * A failure stops only the runs with higher numbers. Those with lower ones are finished, so that
 * the outcome does not depend on the number of jobs.
 */
static void end_run(struct job *job)
{
    struct pool *pool = job->pool;
    const struct control_block *control = job->worker.control;

    sync_microlock_lock(&pool->lock);
    corpus_end_run(pool->corpus, job->last_run, control);
    pool->request.has_spins |= control->result.has_spins;
    if (!run_has_passed(&control->result) && job->last_run < pool->end)
        pool->end = job->last_run;
    sync_microlock_unlock(&pool->lock);
    sync_condvar_broadcast(&pool->run_ended);
    atomic_fetch_add_explicit(pool->progress, 1, memory_order_relaxed);
}

static void *run_job(void *argument)
{
    struct job *job = argument;

    worker_pin_thread(&job->worker);
    for (struct request request; begin_run(job, &request); end_run(job))
        worker_run(&job->worker, request);
    return NULL;
}

/* Each run depends on the one before, so one job makes them all. */
static void *run_exhaustive_job(void *argument)
{
    struct job *job = argument;
    struct pool *pool = job->pool;
    struct control_block *control = job->worker.control;
    struct dpor *dpor = dpor_begin(&control->log);
    struct request request = pool->request;

    worker_pin_thread(&job->worker);
    request.is_exhaustive = true;
    pool->proof.obstacle = LOG_IS_CLOSED;
    for (uint64_t run = 1; run < pool->options->runs && has_time_left(pool); run++) {
        control->conditions.exact_steps = request.max_steps;
        control->log.state = LOG_IS_OPEN;
        worker_run(&job->worker, request);
        request.has_spins |= control->result.has_spins;
        job->last_run = run;
        atomic_store_explicit(pool->progress, run + 1, memory_order_relaxed);
        if (!run_has_passed(&control->result)) {
            pool->end = run;
            break;
        }
        control->conditions.exact_steps = 0;
        pool->proof.obstacle = control->log.state % LOG_STATE_COUNT;
        if (pool->proof.obstacle != LOG_IS_CLOSED)
            break;
        pool->proof.is_complete = !dpor_advance(dpor);
        if (pool->proof.is_complete)
            break;
    }
    dpor_free(dpor);
    return NULL;
}

static void join_jobs_showing_progress(const struct pool *pool, unsigned count, uint64_t total)
{
    const bool on_terminal = isatty(STDERR_FILENO);

    for (unsigned i = 0; i < count;) {
        const int64_t next = clock_ns(CLOCK_REALTIME) +
                             (on_terminal ? TERMINAL_PROGRESS_PERIOD : LOG_PROGRESS_PERIOD);

        if (pthread_timedjoin_np(pool->jobs[i].thread, NULL,
                                 &(struct timespec){next / SECOND, next % SECOND}) == 0)
            i++;
        else if (!pool->options->quiet)
            print_search_progress(atomic_load_explicit(pool->progress, memory_order_relaxed),
                                  total == ANY_NUMBER_OF_RUNS ? 0 : total, now_ns() - pool->began,
                                  on_terminal, stderr);
    }
    if (on_terminal && !pool->options->quiet)
        erase_search_progress(stderr);
}

/* Gives each job a processor and a control block. Their fork servers are started later. */
static void open_jobs(struct pool *pool)
{
    const cpu_set_t allowed = allowed_processors();
    struct conditions conditions = pool->options->conditions;
    /* Start at the current processor, so that two searches with one job each use different ones. */
    size_t cpu = (size_t)current_processor();

    conditions.processors = (uint32_t)CPU_COUNT(&allowed);
    pool->job_count = pool->options->jobs ? pool->options->jobs : (unsigned)CPU_COUNT(&allowed);
    pool->jobs = allocate(pool->job_count, sizeof *pool->jobs);
    for (unsigned i = 0; i < pool->job_count; i++, cpu++) {
        while (!CPU_ISSET(cpu % CPU_SETSIZE, &allowed))
            cpu++;
        pool->jobs[i].pool = pool;
        worker_open(&pool->jobs[i].worker, (int)(cpu % CPU_SETSIZE), conditions);
        pool->jobs[i].worker.passes = pool->options->passes;
    }
}

static void close_jobs(struct pool *pool)
{
    for (unsigned i = 0; i < pool->job_count; i++)
        worker_close(&pool->jobs[i].worker);
    free(pool->jobs);
}

/* Makes run 0 on the first job's worker, whose control block then has the result. */
static void make_first_run(struct pool *pool)
{
    struct worker *worker = &pool->jobs[0].worker;
    struct result *result = &worker->control->result;

    worker_start_server(worker, pool->command);
    worker_run(worker, (struct request){.max_steps = MAX_FIRST_RUN_STEPS, .takes_census = true});
    atomic_store_explicit(pool->progress, 1, memory_order_relaxed);
    if (run_has_passed(result) && result->links_runtime && !result->ran_instrumented)
        result->ending = STOPS_FOR_NO_INSTRUMENTATION;
}

/*
 * Makes the runs from `first` up to `end`, on that many jobs. Returns the job whose last run ended
 * the search, or NULL if all passed.
 */
static struct job *make_runs(struct pool *pool, void *(*run)(void *job), unsigned job_count,
                             uint64_t first, uint64_t end)
{
    pool->next_run = first;
    pool->end = end;
    for (unsigned i = 0; i < job_count; i++) {
        if (i > 0) {
            pool->jobs[i].worker.control->census = pool->jobs[0].worker.control->census;
            worker_start_server(&pool->jobs[i].worker, pool->command);
        }
        pool->jobs[i].thread = start_thread(run, &pool->jobs[i]);
    }
    join_jobs_showing_progress(pool, job_count, end);
    for (unsigned i = 0; i < job_count; i++) {
        if (pool->jobs[i].last_run == pool->end)
            return &pool->jobs[i];
    }
    return NULL;
}

/* An exhaustive search that cannot be a whole proof is followed by a random one. */
static struct job *try_to_prove(struct pool *pool, bool is_instrumented)
{
    struct job *ending_job = make_runs(pool, run_exhaustive_job, 1, 1, pool->options->runs);
    const uint64_t made = atomic_load_explicit(pool->progress, memory_order_relaxed);
    const uint64_t left = pool->options->runs - made;
    const uint64_t wanted = pool->proof.obstacle != LOG_IS_CLOSED ? DEFAULT_RUNS
                            : is_instrumented                     ? 0
                                                                  : RUNS_TO_TEST_ASSUMPTION;

    if (ending_job || !wanted)
        return ending_job;
    ending_job =
        make_runs(pool, run_job, pool->job_count, made, made + (wanted < left ? wanted : left));
    pool->proof.sampled_runs = atomic_load_explicit(pool->progress, memory_order_relaxed) - made;
    return ending_job;
}

static struct job *make_other_runs(struct pool *pool, const struct result *first)
{
    pool->request = (struct request){.default_choices = first->choices,
                                     .max_steps = SPARE_STEPS + STEPS_FACTOR * first->steps,
                                     .has_spins = first->has_spins};
    return pool->options->is_exhaustive
               ? try_to_prove(pool, first->ran_instrumented)
               : make_runs(pool, run_job, pool->job_count, 1, pool->options->runs);
}

/* `worker` has just made the run that ended the search. */
static void take_last_run(struct search_result *search, struct worker *worker)
{
    search->last = worker->control->result;
    search->system_call = worker->watchdog.system_call;
    /* A shrunk schedule may come to poll for a timeout, and time must pass for it then. */
    if (worker->control->conditions.exact_steps > search->last.steps)
        worker->control->conditions.exact_steps = search->last.steps + 1;
    schedule_take(&search->schedule, worker->control);
    if (run_has_failed(&search->last)) {
        search->unshrunk_count = search->schedule.count;
        search->is_repeatable = shrink(&search->schedule, worker);
    }
}

struct search_result search_run(char **command, const struct search_options *options,
                                _Atomic uint64_t *progress)
{
    struct pool pool = {command, options, .progress = progress,
                        .corpus = corpus_new(options->seed)};

    open_jobs(&pool);
    pool.began = now_ns();
    make_first_run(&pool);

    struct search_result search = {.runs = 1, .last = pool.jobs[0].worker.control->result};
    struct job *ending_job = NULL;
    if (!run_has_passed(&search.last)) {
        ending_job = &pool.jobs[0];
    } else if (search.last.thread_count == 1 &&
               (!options->is_exhaustive || search.last.has_forked)) {
        search.is_single_threaded = true;
    } else {
        ending_job = make_other_runs(&pool, &search.last);
        search.runs = ending_job ? ending_job->last_run + 1
                                 : atomic_load_explicit(progress, memory_order_relaxed);
    }
    search.proof = pool.proof;
    search.duration = now_ns() - pool.began;
    atomic_store_explicit(progress, search.runs, memory_order_relaxed);
    if (ending_job)
        take_last_run(&search, &ending_job->worker);
    close_jobs(&pool);
    corpus_free(pool.corpus);
    return search;
}
