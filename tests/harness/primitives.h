/* Task bodies for the primitives. `object` is the primitive, and a result of 0 is a timeout. */
#ifndef TESTS_HARNESS_PRIMITIVES_H
#define TESTS_HARNESS_PRIMITIVES_H

#include "tests/harness/harness.h"

struct monitor {
    sync_microlock_t lock;
    sync_condvar_t changed;
};

/* One wait on a monitor. Results grow in the order in which tasks return. */
void wait_in_monitor(struct task *task);

/* `argument` is the mode. Results grow in the order in which tasks got the rwlock. */
enum mode {
    READ,
    UPGRADABLE,
    WRITE,
    MODE_COUNT,
};

bool try_mode(sync_rwlock_t *lock, enum mode mode);
void unlock_mode(sync_rwlock_t *lock, enum mode mode);
void pass_rwlock(struct task *task);
void hold_rwlock(struct task *task); /* stops while it has the lock */

/* Results grow in the order in which tasks got the mutex. */
void pass_mutex(struct task *task);
void hold_mutex(struct task *task); /* stops while it has the mutex */
void try_mutex(struct task *task);

bool is_biased(const sync_mutex_t *mutex);

/* With no streak, biases a mutex that the caller holds once. Returns whether the library agreed. */
bool bias_hold(sync_mutex_t *mutex);

/* The same for one that is free. It does nothing if membarrier is off. */
void make_biased(sync_mutex_t *mutex);

/* The results of cross_barrier(). */
enum {
    CROSSED = 1,
    CROSSED_LAST,
};

void cross_barrier(struct task *task);
void take_permit(struct task *task);
void await_latch(struct task *task);

/* `object` is a once. Its init stops, and then returns `argument`. */
void run_once(struct task *task);

/* Under the fake clock: lets the task's deadline pass, and joins it. */
uint64_t time_out(struct task *task);

/* How many threads are queued on the key. */
size_t queued_on(const void *address, uint32_t kind);

#endif
