/* The scenarios' threads, and the operations that they have in common. */
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>

#include "stress/runner.h"

#ifdef __APPLE__
/* macOS has no barriers, and a thread can name only itself. These barriers serve once. */
typedef atomic_uint pthread_barrier_t;
#define pthread_barrier_init(barrier, attributes, count) atomic_init(barrier, count)
#define pthread_barrier_destroy(barrier) ((void)0)
#define pthread_setname_np(thread, name) 0

static void pthread_barrier_wait(pthread_barrier_t *missing)
{
    atomic_fetch_sub_explicit(missing, 1, memory_order_relaxed);
    while (atomic_load_explicit(missing, memory_order_relaxed) > 0)
        sleep_ns(MILLISECOND);
}
#endif

struct worker_pool {
    step_t *step;
    chaos_t *chaos;
    pthread_t *threads;
    int64_t end;
    atomic_int working;
    /* Workers stay until the chaos has stopped, so that their ids remain valid for it. */
    pthread_barrier_t all_done;
};

struct pool_thread {
    _Alignas(64) struct worker worker;
    struct worker_pool *pool;
};

void fail(const char *format, ...)
{
    char message[sizeof trial_status->message];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    end_trial(VIOLATED, message);
}

/* Relaxed throughout: the harness must add no ordering that could hide a race from TSan. */
static void *run_pool_thread(void *argument)
{
    struct pool_thread *thread = argument;
    struct worker *worker = &thread->worker;
    struct worker_pool *pool = thread->pool;
    _Atomic uint64_t *steps = &trial_status->workers[worker->index].steps;

    if (worker->index < worker->trial->threads) {
        do {
            pool->step(worker);
            atomic_fetch_add_explicit(steps, 1, memory_order_relaxed);
        } while (now_ns() < pool->end);
        atomic_fetch_or_explicit(steps, WORKER_FINISHED, memory_order_relaxed);
        atomic_fetch_sub_explicit(&pool->working, 1, memory_order_relaxed);
    } else {
        do
            pool->chaos(worker, pool->threads);
        while (atomic_load_explicit(&pool->working, memory_order_relaxed) > 0);
    }
    pthread_barrier_wait(&pool->all_done);
    return NULL;
}

uint64_t steps_of(int index)
{
    return atomic_load_explicit(&trial_status->workers[index].steps, memory_order_relaxed) &
           ~WORKER_FINISHED;
}

bool has_finished(int index)
{
    return atomic_load_explicit(&trial_status->workers[index].steps, memory_order_relaxed) &
           WORKER_FINISHED;
}

/* A scenario may run its workers several times, and may run fewer than were asked for. */
static void watch_only(int threads)
{
    for (int i = 0; i < MAX_THREADS; i++)
        atomic_store_explicit(&trial_status->workers[i].steps,
                              steps_of(i) | (i < threads ? 0 : WORKER_FINISHED),
                              memory_order_relaxed);
}

uint64_t run_workers(const struct trial *trial, void *shared, step_t *step, chaos_t *chaos)
{
    static struct pool_thread pool_threads[MAX_THREADS + 1];
    static pthread_t threads[MAX_THREADS + 1];
    const int count = trial->threads + (chaos != NULL);
    struct worker_pool pool = {step, chaos, threads, now_ns() + trial->duration,
                               .working = trial->threads};
    uint64_t seed = trial->seed;
    uint64_t total = 0;

    watch_only(trial->threads);
    pthread_barrier_init(&pool.all_done, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        char name[24];

        pool_threads[i] = (struct pool_thread){{trial, shared, i, next_random(&seed), 0}, &pool};
        threads[i] = start_thread(run_pool_thread, &pool_threads[i]);
        (void)snprintf(name, sizeof name, i < trial->threads ? "worker-%d" : "chaos", i);
        (void)pthread_setname_np(threads[i], name);
    }
    for (int i = 0; i < count; i++) {
        join_thread(threads[i]);
        total += pool_threads[i].worker.count;
    }
    pthread_barrier_destroy(&pool.all_done);
    return total;
}

void work_for(int64_t duration)
{
    for (const int64_t end = now_ns() + duration; now_ns() < end;) {
    }
}

void dawdle(struct worker *worker)
{
    const uint32_t draw = roll(worker, 256);

    if (draw == 0) {
        sleep_ns(roll(worker, 300) * MICROSECOND);
    } else if (draw < 4) {
        sched_yield();
    } else if (draw < 16) {
        work_for(roll(worker, 25000));
    }
}

sync_deadline_t soon(struct worker *worker)
{
    return sync_deadline_after(roll(worker, roll(worker, 2) ? 200000 : 20000));
}

sync_deadline_t maybe_soon(struct worker *worker)
{
    return roll(worker, 2) ? soon(worker) : sync_deadline_never();
}

void require_passed(sync_deadline_t deadline)
{
    const int64_t early = deadline.nanoseconds - now_ns();

    REQUIRE(early <= 0, "a wait timed out %" PRId64 " ns early", early);
}

struct timespec time_on(clockid_t clock, sync_deadline_t deadline)
{
    const int64_t left = deadline.nanoseconds - now_ns();
    const int64_t time = clock_ns(clock) + left;

    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

void visit(struct worker *worker, struct guarded *guarded)
{
    const uint64_t visits = guarded->visits;

    REQUIRE(!guarded->occupied, "two threads held the lock at once");
    guarded->occupied = true;
    dawdle(worker);
    guarded->occupied = false;
    guarded->visits = visits + 1;
    worker->count++;
}

uint64_t sum_visits(const struct guarded *guarded, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += guarded[i].visits;
    return sum;
}

void require_visits(uint64_t recorded, uint64_t made)
{
    REQUIRE(recorded == made, "%" PRIu64 " updates were made under the lock, but %" PRIu64 " kept",
            made, recorded);
}

void init_lock(const struct lock_type *type, void *lock)
{
    if (type->init)
        type->init(lock);
}

void acquire(struct worker *worker, void *lock)
{
    const struct lock_type *type = worker->trial->type;
    const uint32_t draw = roll(worker, 8);

    if (draw == 0 && type->trylock(lock))
        return;
    if (draw == 1) {
        const sync_deadline_t deadline = soon(worker);

        if (type->lock_until(lock, deadline))
            return;
        require_passed(deadline);
    }
    type->lock(lock);
}

void release(struct worker *worker, void *lock)
{
    if (roll(worker, 64) == 0)
        worker->trial->type->unlock_fair(lock);
    else
        worker->trial->type->unlock(lock);
}

void take_object(enum primitive primitive, struct lockable *object)
{
    primitives.take(primitive, object);
    bias_if_mutex(primitive, object);
}

void pass_through(struct worker *worker, void *lock, struct guarded *guarded)
{
    acquire(worker, lock);
    visit(worker, guarded);
    release(worker, lock);
    dawdle(worker);
}

void room_step(struct worker *worker)
{
    struct room *room = worker->shared;

    pass_through(worker, &room->lock, &room->guarded);
}

void run_room(const struct trial *trial, struct room *room, step_t *step, chaos_t *chaos)
{
    init_lock(trial->type, &room->lock);

    const uint64_t made = run_workers(trial, room, step, chaos);
    require_visits(room->guarded.visits, made);
    if (trial->type->is_mutex)
        REQUIRE(!sync_mutex_is_locked(&room->any.mutex), "a mutex was left locked");
    else
        REQUIRE(room->lock == 0, "a free lock was left as 0x%02x, not zero", room->lock);
}
