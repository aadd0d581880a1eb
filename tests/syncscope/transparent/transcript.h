/*
 * The framework of the transparency test, which shows that an agent changes nothing that a program
 * can observe.
 *
 * A case prints every such result and asserts nothing. check-transparent compares that transcript
 * with the one from a run without the agent. The main thread gives calls, one at a time, to
 * workers, which are threads or child processes. A worker's output is printed only when the main
 * thread collects it, so the order of the transcript is fixed.
 */
#ifndef TRANSPARENT_TRANSCRIPT_H
#define TRANSPARENT_TRANSCRIPT_H

#include "support/system.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each array ends with an entry whose name is NULL. */
extern const struct scenario futex_cases[], lock_cases[], process_cases[], thread_cases[],
    wait_cases[];

/* The objects that the calls use. They are in shared memory, so child processes see them too. */
extern struct objects {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    pthread_spinlock_t spin;
    pthread_barrier_t barrier;
    pthread_once_t once;
    sem_t sem;
    mtx_t mtx;
    cnd_t cnd;
    once_flag flag;
    uint32_t words[2];
    clockid_t clock;
    struct timespec deadline;
    uintptr_t other_page; /* the start of one more page that a worker may block on */
} * at;

struct call {
    const char *name;
    long (*make)(void);
};

#define CALL(name, ...)             \
    static long make_##name(void)   \
    {                               \
        return (long)(__VA_ARGS__); \
    }                               \
    const struct call name = {#name, make_##name}

extern const struct call lock, unlock, take, post;

/* errno before each call. No call fails with it, and 0 would hide a wrapper that clears errno. */
#define SENTINEL EDOM
#define SHOW(...) (errno = SENTINEL, show(#__VA_ARGS__, (long)(__VA_ARGS__)))

/* These three add to the transcript. In a worker, none of them is a cancellation point. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
long show(const char *name, long result);
long run(const struct call *call);

struct worker {
    pthread_t thread;
    pid_t child;
    _Atomic pid_t tid;
    const struct call *_Atomic call; /* the call in progress, or NULL */
    atomic_bool unwound;
    char log[2048];
};

struct worker *new_thread(const pthread_attr_t *attributes);
struct worker *new_process(void);
/* Has the worker start a call, and returns at once. */
void begin(struct worker *worker, const struct call *call);
/* Waits until the call sleeps on one of the objects, or has returned. */
void await_blocked(struct worker *worker);
/* Waits until the call has returned or the thread has unwound, and prints the worker's output. */
void collect(struct worker *worker);
/* begin(), then await_blocked(). */
void block_in(struct worker *worker, const struct call *call);
/* begin(), then collect(). */
void call_on(struct worker *worker, const struct call *call);
/* Ends the worker without releasing its locks, and shows how it ended. */
void end_worker(struct worker *worker);

/* The pause between two polls. It is not a cancellation point. */
void nap(void);
void await_sleep(pid_t tid);
void await_gone(pid_t tid);
void reap(pid_t child);
void handle(int number, void (*handler)(int), int flags);
void show_mask(void);
int echo(int count, char **arguments);

/* Makes the call with each unusual or invalid deadline. `undo`, if given, follows each success. */
void each_deadline(const struct call *call, const struct call *undo);
/* Causes one wait for the mutex, which must be free, and one for the semaphore, which must be 0. */
void contend(const pthread_attr_t *attributes);

#endif
