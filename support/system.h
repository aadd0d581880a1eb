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

/* On MinGW, gcc takes "printf" to mean Microsoft's, which these programs do not use. */
#if defined(_WIN32) && !defined(__clang__)
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif

const char *program_name(void);

/* Prints "PROGRAM: message" as one line, and exits without running exit handlers. */
__attribute__((noreturn)) PRINTF_LIKE(2, 3) void die(int status, const char *format, ...);

int64_t clock_ns(clockid_t clock);
int64_t now_ns(void);
void sleep_ns(int64_t duration);
int core_count(void);

#ifdef __linux__
/* Confines the caller, and the threads that it starts later, to the CPU that it is on. */
void keep_to_one_cpu(void);
#endif

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

pthread_t start_thread(void *(*function)(void *), void *argument);
void *join_thread(pthread_t thread);

#ifdef _WIN32
/*
 * Flushes, and runs this program again with one argument. The child dies with us. It takes the
 * handles of the child's standard input and error, and returns that of the process.
 */
void *start_self(const char *argument, void *input, void *errors);
#else
/* Flushes and forks. On Linux the child dies with us, so an interrupted run leaves nothing. */
pid_t start_child(void);
#endif

/* A seeded generator (SplitMix64). Any state is valid. */
uint64_t next_random(uint64_t *state);

#endif
