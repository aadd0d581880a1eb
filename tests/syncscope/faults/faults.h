/* A program for `syncscope check` to find things in. With no argument it lists its cases. */
#ifndef TESTS_SYNCSCOPE_FAULTS_FAULTS_H
#define TESTS_SYNCSCOPE_FAULTS_FAULTS_H

#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/system.h"

struct fault {
    const char *name;
    /*
     * What `check` must report: a list, with commas, of the kinds of the findings and then of the
     * notes, each of those after "note:". Or "clean". Or "manual", for a case that a script has to
     * drive.
     */
    const char *expected;
    void (*run)(void);
};

/* Each array ends with an entry that is all zero. */
extern const struct fault checked_faults[], destruction_faults[], frame_faults[],
    isolation_faults[], limit_faults[], misuse_faults[], order_faults[], process_faults[],
    cycle_faults[], signal_faults[], wait_faults[];

#define NAMED static __attribute__((noinline))

extern pthread_mutex_t first, second, third;
extern pthread_cond_t condvar;

void lock(pthread_mutex_t *mutex);
void unlock(pthread_mutex_t *mutex);

/* Locks `outer` and then `inner`, and unlocks both. */
void nest(pthread_mutex_t *outer, pthread_mutex_t *inner);

void init_mutex(pthread_mutex_t *mutex, int type, int robustness, int sharing);

pthread_t spawn(const char *name, void (*function)(void));

/* Runs the function on a new thread, and joins that. */
void run_thread(const char *name, void (*function)(void));

/* Runs them as "left" and "right", and waits for both. */
void run_pair(void (*left)(void), void (*right)(void));

/* Returns once two threads have called it. */
void meet(void);

/* Two threads deadlock if each calls one of these. */
void first_then_second(void);
void second_then_first(void);

/* Returns once that thread of this process is asleep. */
void await_sleep(pid_t thread);

/* Blocks, in a system call that is not a wait, for longer than the checker needs to find a hang. */
void linger(void);

/* Stays busy for ever, so that the process is never wholly blocked. */
void keep_busy(void);

/* Allocates memory that a child of fork will share. */
void *shared_memory(size_t size);

#endif
