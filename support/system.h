/* Clocks, threads and memory for programs that would rather stop than carry on after an error. */
#ifndef SUPPORT_SYSTEM_H
#define SUPPORT_SYSTEM_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Prints "PROGRAM: message" as one line, and exits without running exit handlers. */
__attribute__((noreturn, format(printf, 2, 3))) void die(int status, const char *format, ...);

int64_t clock_ns(clockid_t clock);
int64_t now_ns(void);
void sleep_ns(int64_t duration);
int core_count(void);

/* Confines the caller, and the threads that it starts later, to the CPU that it is on. */
void keep_to_one_cpu(void);

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

pthread_t start_thread(void *(*function)(void *), void *argument);
void *join_thread(pthread_t thread);

/* Flushes and forks. The child dies with us, so an interrupted run leaves nothing spinning. */
pid_t start_child(void);

/* A seeded generator (SplitMix64). Any state is valid. */
uint64_t next_random(uint64_t *state);

#endif
