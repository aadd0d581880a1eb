/* Threads that each make one call, and ways to know where they are that do not depend on timing. */
#ifndef TESTS_PTHREAD_THREADS_H
#define TESTS_PTHREAD_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* What finish() returns for a function that did not return. */
enum {
    CANCELLED = -100,
    EXITED = -101,
};

struct task {
    int (*function)(void);
    char *stack; /* if start() made it */
    pthread_t thread;
    pid_t id;         /* atomic */
    int has_returned; /* atomic */
    int result;
};

struct task *start(int (*function)(void));
struct task *start_on_stack(int (*function)(void), char *stack, size_t size);

/* Returns once the thread is asleep in the kernel, and fails if the function returns instead. */
void await_blocked(struct task *task);
struct task *start_blocked(int (*function)(void));

/* For a call that may time out first. */
void await_blocked_or_ended(struct task *task);

/*
 * Joins the thread and returns its result. A stack that start() made becomes inaccessible, so that
 * a waiter which was left in a queue causes a crash.
 */
int finish(struct task *task);

/* finish(start(function)) */
int in_other_thread(int (*function)(void));

/* Runs the function in that many threads at once. Each must return 0. */
void in_threads(int count, int (*function)(void));

/* From now on libc takes the process to have several threads. */
void become_multithreaded(void);

/* Atomic counters. Waiting for one is no cancellation point, and is async-signal-safe. */
int count_up(int *counter);
int count_of(const int *counter);
void await_count(const int *counter, int count);

void set_handler(int signal, void (*handler)(int), int flags);

/* The child runs the function and exits with its result. */
pid_t start_process(int (*function)(void));
void await_process_blocked(pid_t process);
int finish_process(pid_t process);

/* Zeroed pages. `sharing` is MAP_PRIVATE or MAP_SHARED. */
void *map_memory(size_t size, int sharing);

#endif
