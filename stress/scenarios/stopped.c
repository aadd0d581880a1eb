/* Workers that a signal handler holds, as a garbage collector's does. A failure is a hang. */
#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "stress/stress.h"
#include "support/slots.h"

#define POLL_INTERVAL (50 * MICROSECOND)

/* The atomics are relaxed, so that they hide no race from TSan. */
static struct target {
    atomic_bool must_stop, is_stopped;
    atomic_bool is_taking;
    sem_t resumed;
    /* The chaos thread's own. */
    bool is_chosen;
    uint64_t steps_wanted;
} * targets;

static _Thread_local _Atomic(struct target *) own_target;

static bool is_set(const atomic_bool *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed);
}

static void set(atomic_bool *flag, bool value)
{
    atomic_store_explicit(flag, value, memory_order_relaxed);
}

static void hold_in_handler(int signal)
{
    struct target *target = atomic_load_explicit(&own_target, memory_order_relaxed);
    const int saved_errno = errno;

    (void)signal;
    if (!target || !atomic_exchange_explicit(&target->must_stop, false, memory_order_relaxed))
        return;
    set(&target->is_stopped, true);
    while (sem_wait(&target->resumed) != 0) {
    }
    errno = saved_errno;
}

static struct target *become_target(const struct worker *worker)
{
    atomic_store_explicit(&own_target, &targets[worker->index], memory_order_relaxed);
    return &targets[worker->index];
}

/*
 * Returns once each worker that must stop has stopped or finished. The signal is repeated because
 * TSan holds one back from a thread that goes on to sleep in a raw system call.
 */
static void stop_workers(const struct trial *trial, const pthread_t *workers)
{
    for (bool is_pending = true; is_pending;) {
        is_pending = false;
        for (int i = 0; i < trial->threads; i++) {
            if (!targets[i].is_chosen || is_set(&targets[i].is_stopped) || has_finished(i))
                continue;
            pthread_kill(workers[i], SIGUSR1);
            is_pending = true;
        }
        if (is_pending)
            sleep_ns(POLL_INTERVAL);
    }
}

static void choose(struct target *target)
{
    target->is_chosen = true;
    set(&target->must_stop, true);
}

/* A worker that finished as it was signalled may not have reached the handler yet. */
static void resume_workers(const struct trial *trial)
{
    for (struct target *target = targets; target < targets + trial->threads; target++) {
        if (target->is_chosen &&
            !atomic_exchange_explicit(&target->must_stop, false, memory_order_relaxed)) {
            set(&target->is_stopped, false);
            sem_post(&target->resumed);
        }
        target->is_chosen = false;
    }
}

static uint64_t run_targets(const struct trial *trial, step_t *step, chaos_t *chaos)
{
    /* No SA_RESTART, or TSan would not run the handler until the sleep was over. */
    const struct sigaction action = {.sa_handler = hold_in_handler};

    targets = allocate((size_t)trial->threads, sizeof *targets);
    for (int i = 0; i < trial->threads; i++)
        sem_init(&targets[i].resumed, 0, 0);
    sigaction(SIGUSR1, &action, NULL);

    const uint64_t made = run_workers(trial, NULL, step, chaos);
    free(targets);
    return made;
}

/* The workers' objects and the collector's. All share a slot, and so do their condvars. */
static struct lockable *busy[PRIMITIVE_COUNT], *private[PRIMITIVE_COUNT];
static struct guarded guarded[PRIMITIVE_COUNT];

static bool share_slot(const void *one, const void *other)
{
    return sync_impl_hash(one, SYNC_IMPL_SLOT_BITS) == sync_impl_hash(other, SYNC_IMPL_SLOT_BITS);
}

static struct lockable *colliding_object(enum primitive primitive)
{
    /* As few as one in eight of the objects in a slot may have their condvars in the right one. */
    static struct lockable pool[4 * SLOT_POOL_SIZE];
    static size_t used;

    while (used < COUNT_OF(pool)) {
        struct lockable *object = &pool[used++];

        if (share_slot(object, pool) && share_slot(&object->condvar, &pool->condvar)) {
            *object = free_object(primitive);
            return object;
        }
    }
    fail("too few addresses share a slot");
}

/* It runs with the bucket locked, and gives a signal time to arrive there. */
static bool linger_and_refuse(void *unused)
{
    (void)unused;
    work_for(5 * MICROSECOND);
    sched_yield();
    return false;
}

static void mutate(struct worker *worker)
{
    const enum primitive primitive = (enum primitive)roll(worker, PRIMITIVE_COUNT);
    const sync_park_options_t options = {.validate = linger_and_refuse};
    struct lockable *object = busy[primitive];

    (void)become_target(worker);
    take_object(primitive, object);
    if (relocks(primitive))
        primitives.wait(primitive, object, soon(worker));
    visit(worker, &guarded[primitive]);
    primitives.give(primitive, object, roll(worker, 16) == 0);
    if (primitive == WRITER) {
        primitives.read_lock(object);
        dawdle(worker);
        primitives.read_unlock(object);
    }
    if (roll(worker, 4) == 0)
        (void)sync_parkinglot_park(sync_park_key(object, 0), &options, sync_deadline_never(), NULL);
}

struct errand {
    enum primitive primitive;
    atomic_int thread_id;
};

static void *pass_through_private(void *argument)
{
    struct errand *errand = argument;

    atomic_store_explicit(&errand->thread_id, thread_id(), memory_order_relaxed);
    take_object(errand->primitive, private[errand->primitive]);
    primitives.give(errand->primitive, private[errand->primitive], false);
    return NULL;
}

/* Has another thread go to sleep on a private object, and wakes it. */
static void use_private(struct worker *worker, enum primitive primitive)
{
    struct errand errand = {primitive, 0};
    int id;

    take_object(primitive, private[primitive]);
    if (relocks(primitive))
        primitives.wait(primitive, private[primitive], soon(worker));

    const pthread_t helper = start_thread(pass_through_private, &errand);
    while (!(id = atomic_load_explicit(&errand.thread_id, memory_order_relaxed)) ||
           !thread_sleeps(id))
        sleep_ns(POLL_INTERVAL);
    primitives.give(primitive, private[primitive], roll(worker, 4) == 0);
    join_thread(helper);
}

static void collect(struct worker *worker, const pthread_t *workers)
{
    sleep_ns(roll(worker, 500) * MICROSECOND);
    for (int i = 0; i < worker->trial->threads; i++)
        choose(&targets[i]);
    stop_workers(worker->trial, workers);
    for (enum primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
        use_private(worker, primitive);
    resume_workers(worker->trial);
}

void stress_stopped_world(const struct trial *trial)
{
    for (enum primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++) {
        busy[primitive] = colliding_object(primitive);
        private[primitive] = colliding_object(primitive);
    }

    const uint64_t made = run_targets(trial, mutate, collect);
    require_visits(sum_visits(guarded, PRIMITIVE_COUNT), made);
}

static struct lockable contended;

static void contend(struct worker *worker)
{
    const enum primitive primitive = worker->trial->primitive;
    struct target *self = become_target(worker);

    set(&self->is_taking, !relocks(primitive));
    take_object(primitive, &contended);
    if (relocks(primitive)) {
        set(&self->is_taking, true);
        primitives.wait(primitive, &contended, soon(worker));
    }
    set(&self->is_taking, false);
    visit(worker, &guarded[primitive]);
    primitives.give(primitive, &contended, roll(worker, 16) == 0);
}

static bool is_queued(pthread_t thread, const sync_parked_thread_t *parked, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pthread_equal(parked[i].thread, thread) && parked[i].key.address == &contended)
            return true;
    }
    return false;
}

/*
 * The caller holds the object, so a worker that is taking it can only wait, at whatever instruction
 * the signal finds it. There are two exceptions, in which it must also be seen in the queue: a
 * condvar wait begins with an unlock, and a writer holds the lock for a moment to look for readers.
 */
static void choose_waiters(struct worker *worker, const pthread_t *workers, bool must_be_queued)
{
    static sync_parked_thread_t parked[64];
    const size_t count = must_be_queued ? sync_parkinglot_list(parked, COUNT_OF(parked)) : 0;
    const size_t listed = count < COUNT_OF(parked) ? count : COUNT_OF(parked);
    const uint32_t threads = (uint32_t)worker->trial->threads;
    const uint32_t first = roll(worker, threads);

    for (uint32_t i = 0, wanted = 1 + roll(worker, 3); i < threads && wanted > 0; i++) {
        const uint32_t index = (first + i) % threads;

        if (is_set(&targets[index].is_taking) &&
            (!must_be_queued || is_queued(workers[index], parked, listed))) {
            choose(&targets[index]);
            wanted--;
        }
    }
}

/* Two more steps, since the first may be past its wait already. */
static void await_the_others(const struct trial *trial)
{
    for (int i = 0; i < trial->threads; i++)
        targets[i].steps_wanted = steps_of(i) + 2;
    for (int i = 0; i < trial->threads; i++) {
        while (!targets[i].is_chosen && !has_finished(i) && steps_of(i) < targets[i].steps_wanted)
            sleep_ns(POLL_INTERVAL);
    }
}

static void stop_behind_holder(struct worker *worker, const pthread_t *workers)
{
    const enum primitive primitive = worker->trial->primitive;

    /* Waiters that keep being woken and losing the object will ask to have it offered to them. */
    take_object(primitive, &contended);
    for (uint32_t retakes = roll(worker, 4); retakes > 0; retakes--) {
        sleep_ns(roll(worker, 1500) * MICROSECOND);
        primitives.give(primitive, &contended, false);
        take_object(primitive, &contended);
    }
    sleep_ns(roll(worker, 300) * MICROSECOND);
    choose_waiters(worker, workers, relocks(primitive));
    stop_workers(worker->trial, workers);
    primitives.give(primitive, &contended, roll(worker, 4) == 0);
}

static void stop_behind_reader(struct worker *worker, const pthread_t *workers)
{
    primitives.read_lock(&contended);
    sleep_ns(roll(worker, 1500) * MICROSECOND);
    choose_waiters(worker, workers, true);
    stop_workers(worker->trial, workers);
    primitives.read_unlock(&contended);
}

static void stop_waiters(struct worker *worker, const pthread_t *workers)
{
    const enum primitive primitive = worker->trial->primitive;

    if (primitive == WRITER && roll(worker, 2))
        stop_behind_reader(worker, workers);
    else
        stop_behind_holder(worker, workers);
    await_the_others(worker->trial);
    take_object(primitive, &contended);
    primitives.give(primitive, &contended, false);
    resume_workers(worker->trial);
}

void stress_stopped_waiters(const struct trial *trial)
{
    contended = free_object(trial->primitive);

    const uint64_t made = run_targets(trial, contend, stop_waiters);
    require_visits(guarded[trial->primitive].visits, made);
}
