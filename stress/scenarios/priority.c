/*
 * Waiters at nice 19, which busy threads keep from running, must not block a normal thread.
 *
 * The verdict counts samples of the normal thread's state. It is blocked if it sleeps while no
 * other thread holds the object, so neither a wait for a processor nor a preempted holder counts,
 * however slow the machine is. A thread can still be preempted just as it takes or gives the
 * object. That spoils one round, so it takes most of the rounds to fail.
 */
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "stress/stress.h"

/* With these, a lock that is handed to its first waiter is blocked in 80% of the samples. */
enum {
    PROCESSORS = 2,
    BUSY_THREADS = 3 * PROCESSORS,
    LOW_THREADS = 32,
    FEWEST_ROUNDS = 12,
};

#define ROUND_TIME (60 * MILLISECOND)
#define QUEUEING_TIME (5 * MILLISECOND)

/* It is long enough for the first waiter to count as starving. */
#define HOLD_TIME (1500 * MICROSECOND)

static struct lockable object;
static atomic_bool is_over, low_thread_holds;
static atomic_int normal_thread; /* its id while it uses the object, and otherwise 0 */

struct tally {
    unsigned samples, blocked;
};

/* The threads inherit it, so that a few can keep a machine of any size busy. */
static void keep_to_few_processors(void)
{
    cpu_set_t allowed;
    int kept = 0;

    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "no affinity: errno %d", errno);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && ++kept > PROCESSORS)
            CPU_CLR(cpu, &allowed);
    }
    REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0, "no affinity: errno %d", errno);
}

static void *visit_at_low_priority(void *argument)
{
    const enum primitive primitive = ((const struct trial *)argument)->primitive;

    REQUIRE(setpriority(PRIO_PROCESS, (id_t)thread_id(), 19) == 0, "no nice 19: errno %d", errno);
    while (!atomic_load_explicit(&is_over, memory_order_relaxed)) {
        /* The scheduler makes a thread that has used its share wait longer after a wake. */
        work_for(20 * MICROSECOND);
        take_object(primitive, &object);
        if (relocks(primitive))
            primitives.wait(primitive, &object, sync_deadline_after(MILLISECOND));
        atomic_store_explicit(&low_thread_holds, true, memory_order_relaxed);
        work_for(MICROSECOND);
        atomic_store_explicit(&low_thread_holds, false, memory_order_relaxed);
        primitives.give(primitive, &object, false);
        sleep_ns(MILLISECOND);
    }
    return NULL;
}

/* A round begins with the object held and the processors idle, so that the low threads queue. */
static void let_waiters_queue(const struct worker *worker)
{
    if (worker->index == 0)
        take_object(worker->trial->primitive, &object);
    sleep_ns(QUEUEING_TIME);
    if (worker->index == 0)
        primitives.give(worker->trial->primitive, &object, false);
}

/* Worker 0 is the normal thread, and holds the object nearly always. The others are only busy. */
static void priority_step(struct worker *worker)
{
    if (worker->count++ == 0)
        let_waiters_queue(worker);
    if (worker->index != 0) {
        work_for(MILLISECOND);
        return;
    }
    atomic_store_explicit(&normal_thread, thread_id(), memory_order_relaxed);
    for (int i = 0; i < 4; i++) {
        take_object(worker->trial->primitive, &object);
        work_for(HOLD_TIME);
        primitives.give(worker->trial->primitive, &object, false);
    }
    atomic_store_explicit(&normal_thread, 0, memory_order_relaxed);
}

static void take_sample(struct worker *worker, const pthread_t *workers)
{
    struct tally *tally = worker->shared;
    const int id = atomic_load_explicit(&normal_thread, memory_order_relaxed);

    (void)workers;
    if (id) {
        tally->samples++;
        tally->blocked += thread_sleeps(id) &&
                          !atomic_load_explicit(&low_thread_holds, memory_order_relaxed) &&
                          atomic_load_explicit(&normal_thread, memory_order_relaxed);
    }
    sleep_ns(MILLISECOND);
}

void stress_low_priority(const struct trial *trial)
{
    const int64_t end = now_ns() + trial->duration;
    struct trial round = *trial;
    pthread_t low_threads[LOW_THREADS];
    unsigned rounds = 0;
    unsigned blocked_rounds = 0;

    round.threads = 1 + BUSY_THREADS;
    round.duration = ROUND_TIME;
    object = free_object(trial->primitive);
    keep_to_few_processors();
    for (size_t i = 0; i < LOW_THREADS; i++)
        low_threads[i] = start_thread(visit_at_low_priority, &round);
    for (; rounds < FEWEST_ROUNDS || now_ns() < end; rounds++) {
        struct tally tally = {0};

        (void)run_workers(&round, &tally, priority_step, take_sample);
        blocked_rounds += 2 * tally.blocked > tally.samples;
    }
    REQUIRE(3 * blocked_rounds < 2 * rounds,
            "in %u of %u rounds, a normal thread mostly slept behind threads that only waited",
            blocked_rounds, rounds);
    atomic_store_explicit(&is_over, true, memory_order_relaxed);
    for (size_t i = 0; i < LOW_THREADS; i++)
        join_thread(low_threads[i]);
}
