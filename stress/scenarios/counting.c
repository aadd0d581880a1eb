/* The semaphore, the latch and once. */
#include <signal.h>
#include <stdlib.h>

#include "stress/stress.h"

enum {
    PERMITS = 2
};

static sync_semaphore_t permits = SYNC_SEMAPHORE_INIT(PERMITS), turn = SYNC_SEMAPHORE_INIT(1);
static struct guarded turn_guarded;

static bool acquire_permit(struct worker *worker, sync_semaphore_t *semaphore)
{
    const sync_deadline_t deadline = maybe_soon(worker);

    if (sync_semaphore_acquire_until(semaphore, deadline))
        return true;
    require_passed(deadline);
    return false;
}

/* One semaphore admits several threads at once, and the other serves as a mutex. */
void semaphore_step(struct worker *worker)
{
    static atomic_int inside;

    if (!acquire_permit(worker, &permits))
        return;
    REQUIRE(atomic_fetch_add_explicit(&inside, 1, memory_order_relaxed) < PERMITS,
            "more threads got in than there are permits");
    if (acquire_permit(worker, &turn)) {
        visit(worker, &turn_guarded);
        sync_semaphore_release(&turn, 1);
    }
    atomic_fetch_sub_explicit(&inside, 1, memory_order_relaxed);
    sync_semaphore_release(&permits, 1);
}

void stress_semaphore(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, semaphore_step, NULL);
    int left = 0;

    require_visits(turn_guarded.visits, made);
    while (sync_semaphore_tryacquire(&permits))
        left++;
    REQUIRE(left == PERMITS, "%d permits are left of %d", left, PERMITS);
}

#ifndef _WIN32
/* Handlers make all the permits, in threads that may be inside any call on the same semaphore. */
static sync_semaphore_t posted;
static atomic_uint posts, takes;

static void post_from_handler(int signal)
{
    (void)signal;
    if (sync_semaphore_release(&posted, 1))
        atomic_fetch_add_explicit(&posts, 1, memory_order_relaxed);
}

/* Timed, because TSan holds a signal back from a thread that is asleep in a raw system call. */
static void take_post(struct worker *worker)
{
    if (sync_semaphore_acquire_until(&posted, soon(worker)))
        atomic_fetch_add_explicit(&takes, 1, memory_order_relaxed);
}

void stress_semaphore_signals(const struct trial *trial)
{
    const struct sigaction action = {.sa_handler = post_from_handler};

    sigaction(SIGUSR1, &action, NULL);
    (void)run_workers(trial, NULL, take_post, signal_a_worker);
    while (sync_semaphore_tryacquire(&posted))
        takes++;
    REQUIRE(posts == takes, "%u permits were released, but %u acquired", posts, takes);
}
#endif

/* A worker posts a batch of jobs, waits for them and frees it. Any worker runs any job. */
enum {
    JOBS = 3
};

struct batch {
    sync_latch_t pending;
    int results[JOBS];
};

static struct {
    _Atomic(struct batch *) jobs[JOBS];
} * boards;

static void run_jobs(struct worker *worker, int board)
{
    for (int job = 0; job < JOBS; job++) {
        struct batch *batch =
            atomic_exchange_explicit(&boards[board].jobs[job], NULL, memory_order_acquire);

        if (!batch)
            continue;
        dawdle(worker);
        batch->results[job] = job + 1;
        sync_latch_count_down(&batch->pending, 1);
    }
}

static void latch_step(struct worker *worker)
{
    struct batch *batch = allocate(1, sizeof *batch);

    for (int job = 0; job < JOBS; job++) {
        REQUIRE(sync_latch_add(&batch->pending, 1), "a latch refused to count up");
        atomic_store_explicit(&boards[worker->index].jobs[job], batch, memory_order_release);
    }
    run_jobs(worker, (int)roll(worker, (uint32_t)worker->trial->threads));

    const sync_deadline_t deadline = soon(worker);
    if (!sync_latch_wait_until(&batch->pending, deadline)) {
        require_passed(deadline);
        run_jobs(worker, worker->index);
        sync_latch_wait(&batch->pending);
    }
    for (int job = 0; job < JOBS; job++)
        REQUIRE(batch->results[job] == job + 1, "a latch opened before its jobs were done");
    free(batch);
}

void stress_latch(const struct trial *trial)
{
    boards = allocate((size_t)trial->threads, sizeof *boards);
    (void)run_workers(trial, NULL, latch_step, NULL);
    free(boards);
}

/* All workers call one once until it is done, and then on the next. */
enum {
    ONCES = 1 << 16
};

static sync_once_t onces[ONCES];
static struct guarded once_guarded[ONCES];
static bool initialized[ONCES];

struct attempt {
    struct worker *worker;
    size_t index;
    bool failed;
};

static bool initialize(void *argument)
{
    struct attempt *attempt = argument;

    REQUIRE(!initialized[attempt->index], "an init ran after one had succeeded");
    visit(attempt->worker, &once_guarded[attempt->index]);
    sleep_ns(roll(attempt->worker, 50) * MICROSECOND);
    attempt->failed = roll(attempt->worker, 2);
    return initialized[attempt->index] = !attempt->failed;
}

static void once_step(struct worker *worker)
{
    static atomic_size_t current;
    struct attempt attempt = {worker, atomic_load_explicit(&current, memory_order_relaxed), false};
    const sync_deadline_t deadline = maybe_soon(worker);

    if (sync_once_until(&onces[attempt.index], initialize, &attempt, deadline)) {
        REQUIRE(initialized[attempt.index], "a once was done before its init");
        atomic_store_explicit(&current, (attempt.index + 1) % ONCES, memory_order_relaxed);
    } else if (!attempt.failed) {
        require_passed(deadline);
    }
}

void stress_once(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, once_step, NULL);

    require_visits(sum_visits(once_guarded, ONCES), made);
}
