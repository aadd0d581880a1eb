/*
 * What a scenario has to work with. To add one, write its function in scenarios/, declare it at
 * the end of this file and give it a row in registry.c. A new file also goes in CMakeLists.txt.
 */
#ifndef STRESS_STRESS_H
#define STRESS_STRESS_H

#include <pthread.h>
#include <stdatomic.h>

#include <sync/all.h>

#include "stress/primitives.h"
#include "support/system.h"

/* The scenarios reach the real locks and the broken ones through this. */
struct lock_type {
    void (*lock)(void *lock);
    bool (*lock_until)(void *lock, sync_deadline_t deadline);
    bool (*trylock)(void *lock);
    void (*unlock)(void *lock);
    void (*unlock_fair)(void *lock);
    /* For a type that has a condvar. */
    bool (*wait_until)(void *condvar, void *lock, sync_deadline_t deadline);
    void (*wake)(void *condvar, bool all);
    /* The lock begins with a sync_mutex_t, and its calls use bias_sometimes(). Or else it is a
     * byte. */
    bool is_mutex;
    void (*init)(void *lock); /* NULL if zero is ready */
};

/* Room for a lock of any type. */
union any_lock {
    pthread_mutex_t pthread_mutex;
    sync_mutex_t mutex;
};

void init_lock(const struct lock_type *type, void *lock);

/* The `wake` of a sync_condvar_t. */
void wake_condvar(void *condvar, bool all);

/*
 * By a thread that holds the mutex once: one time in a few, biases the mutex to it. A contended
 * mutex would seldom earn that by itself, and the scenarios are after the races that follow.
 */
void bias_sometimes(sync_mutex_t *mutex);
void bias_if_mutex(enum primitive primitive, struct lockable *object);
bool has_granted_bias(void);

/* primitives.take(), and then bias_if_mutex(). */
void take_object(enum primitive primitive, struct lockable *object);

extern const struct lock_type microlock_type, bitlock_type, mutex_type, recursive_type;
extern const struct lock_type pthread_mutex_type, pthread_recursive_type;
extern const struct lock_type wide_lock_type, forgetful_lock_type, leaky_lock_type;
extern const struct lock_type unordered_lock_type;

/* One run of a scenario, which has a process to itself. */
struct trial {
    const struct lock_type *type;
    int threads; /* at least 2 */
    int64_t duration;
    uint64_t seed;
    enum primitive primitive; /* for scenarios that take one in place of a type */
};

struct worker {
    const struct trial *trial;
    void *shared;
    int index;
    uint64_t random;
    uint64_t count; /* the scenario's own; run_workers() returns the sum */
};

/*
 * Calls `step` over and over in each of trial->threads threads until the time is up. A step that
 * does not return is a hang. If not NULL, `chaos` is called in the same way in one more thread,
 * which gets the workers' ids, and keeps going until they have all finished.
 */
typedef void step_t(struct worker *worker);
typedef void chaos_t(struct worker *worker, const pthread_t *workers);
uint64_t run_workers(const struct trial *trial, void *shared, step_t *step, chaos_t *chaos);

/* Of the worker with this index. Neither orders anything. */
uint64_t steps_of(int index);
bool has_finished(int index);

/* On Linux: the caller's kernel id, and whether a thread sleeps rather than wants a processor. */
int thread_id(void);
bool thread_sleeps(int id);

/* Ends the trial as failed. */
__attribute__((noreturn)) PRINTF_LIKE(1, 2) void fail(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

static inline uint32_t roll(struct worker *worker, uint32_t sides)
{
    return (uint32_t)(next_random(&worker->random) % sides);
}

void work_for(int64_t duration);

/* Usually next to nothing; sometimes long enough to send waiters to sleep. */
void dawdle(struct worker *worker);

/* A deadline up to 200 us away, which straddles the spin, the sleep and the wake. */
sync_deadline_t soon(struct worker *worker);
sync_deadline_t maybe_soon(struct worker *worker); /* or, as often, never */
void require_passed(sync_deadline_t deadline);

/* A time on that clock which is no earlier than the deadline. */
struct timespec time_on(clockid_t clock, sync_deadline_t deadline);

/* Ordinary data under a lock. Without exclusion a check fails, and TSan sees a race. */
struct guarded {
    volatile uint64_t occupied;
    volatile uint64_t visits;
};

void visit(struct worker *worker, struct guarded *guarded);
uint64_t sum_visits(const struct guarded *guarded, size_t count);
void require_visits(uint64_t recorded, uint64_t made);

/* Lock and unlock with a random choice of calls. */
void acquire(struct worker *worker, void *lock);
void release(struct worker *worker, void *lock);

/* The commonest shared state, a lock with the data that it guards, and a step that uses it. */
struct room {
    union {
        uint8_t lock;
        union any_lock any;
    };
    struct guarded guarded;
};

void pass_through(struct worker *worker, void *lock, struct guarded *guarded);
void room_step(struct worker *worker);

/* run_workers(), then checks the count of visits. `room` may be the start of a larger struct. */
void run_room(const struct trial *trial, struct room *room, step_t *step, chaos_t *chaos);

/* Steps of other scenarios, which need no shared state, and chaos that sends SIGUSR1. */
step_t condvar_step, rwlock_step, semaphore_step, wait_any_step;
chaos_t signal_a_worker;

typedef void scenario_t(const struct trial *trial);

scenario_t stress_exclusion, stress_hot, stress_neighbours, stress_word_bits, stress_timeouts;
scenario_t stress_lone_byte, stress_free_after_unlock, stress_free_after_notify;
scenario_t stress_signals, stress_fork, stress_thread_churn;
scenario_t stress_collisions, stress_mode_changes, stress_membarrier_denied;
scenario_t stress_wait_notify, stress_parking, stress_jemalloc;
scenario_t stress_condvar, stress_rwlock, stress_rwlock_starvation, stress_once, stress_latch;
scenario_t stress_semaphore, stress_semaphore_signals, stress_wait_any;
scenario_t stress_hooks, stress_observers, stress_profiler;
scenario_t stress_safepoints, stress_frames, stress_unwinding;
scenario_t stress_stopped_world, stress_stopped_waiters, stress_low_priority, stress_copies;
scenario_t stress_bias, stress_bias_disabled, stress_bias_denied, stress_barrier, stress_fibers;
scenario_t stress_pthread_barrier, stress_pthread_semaphore;
scenario_t stress_pthread_rwlock, stress_pthread_cancel;

#endif
