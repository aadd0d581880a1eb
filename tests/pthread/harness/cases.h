/*
 * The conformance suite's cases. A case makes the same assertions of glibc and of
 * libsync-pthread.so. It runs in a process of its own, which starts with one thread, and it runs
 * once for each combination of the variants that it asks for.
 */
#ifndef TESTS_PTHREAD_CASES_H
#define TESTS_PTHREAD_CASES_H

#include <errno.h>
#include <stdbool.h>

#include "support/system.h"

/* In each group but the last, a case that names no variant gets the first. */
enum variant {
    /* The type of the mutex. */
    NORMAL = 1 << 0,
    RECURSIVE = 1 << 1,
    ERRORCHECK = 1 << 2,
    ADAPTIVE = 1 << 3,
    ALL_TYPES = NORMAL | RECURSIVE | ERRORCHECK | ADAPTIVE,

    /* Its other attributes, or its past. */
    FRESH = 1 << 4,
    STREAK = 1 << 5, /* see take_in_streak(). For a call on the rwlock, it is read_in_streak() */
    SHARED_MUTEX = 1 << 6,
    ROBUST = 1 << 7,
    INHERIT = 1 << 8,
    ORDINARY = FRESH | STREAK,
    ALL_MUTEXES = ORDINARY | SHARED_MUTEX | ROBUST | INHERIT,

    /* Whether the other objects are process-shared. */
    PRIVATE = 1 << 9,
    SHARED = 1 << 10,
    ALL_SHARING = PRIVATE | SHARED,

    /* The kind of the rwlock. */
    PREFER_READER = 1 << 11,
    PREFER_WRITER = 1 << 12,
    PREFER_WRITER_NONRECURSIVE = 1 << 13,
    ALL_KINDS = PREFER_READER | PREFER_WRITER | PREFER_WRITER_NONRECURSIVE,

    /* The form of the blocking call. */
    UNTIMED = 1 << 14,
    TIMED = 1 << 15,
    TIMED_MONOTONIC = 1 << 16, /* on a condvar that has that clock as its attribute */
    CLOCK_CALL_REALTIME = 1 << 17,
    CLOCK_CALL_MONOTONIC = 1 << 18,
    C11_UNTIMED = 1 << 19,
    C11_TIMED = 1 << 20,
    CLOCK_CALLS = CLOCK_CALL_REALTIME | CLOCK_CALL_MONOTONIC,
    TIMED_FORMS = TIMED | TIMED_MONOTONIC | CLOCK_CALLS | C11_TIMED,
    ALL_FORMS = UNTIMED | C11_UNTIMED | TIMED_FORMS,

    /* What it waits for. A case that names none makes its own calls. */
    ON_MUTEX = 1 << 21,
    ON_COND = 1 << 22,
    ON_READ = 1 << 23,
    ON_WRITE = 1 << 24,
    ON_SEMAPHORE = 1 << 25,
    ON_BARRIER = 1 << 26,
    ON_RWLOCK = ON_READ | ON_WRITE,
    ON_LOCKS = ON_MUTEX | ON_RWLOCK,
    ON_ANYTHING = ON_LOCKS | ON_COND | ON_SEMAPHORE | ON_BARRIER,
};

/* Whether the case is running as one of these variants. */
bool variant_is(unsigned variants);
void set_variant(unsigned variant);

#define ADD(body, variants) add_case(#body, body, variants)
void add_case(const char *name, void (*body)(void), unsigned variants);

/*
 * The arguments are the implementation to test, "glibc" or "libsync", and then perhaps a pattern
 * for the names of the cases to run. It fails if the process is using the other implementation.
 */
int run_cases(int argc, char **argv);

/* Fails unless the function is in the implementation under test. */
void check_implements(const void *function, const char *name);
void check_implements_default(const char *name);
bool is_testing_glibc(void);
bool is_in_library(const void *address, const char *library);

/* Ends a case that needs a privilege which the process lacks. */
__attribute__((noreturn)) void skip_case(void);

/* Any thread or child of a case may use these. cmocka's own are only for the thread that runs it.
 */
#define CHECK(condition) \
    ((condition) ? (void)0 : die(1, "%s:%d: %s", __FILE__, __LINE__, #condition))
#define EXPECT(expected, call) check_result(expected, call, #call, __FILE__, __LINE__)
#define OK(call) check_result(0, call, #call, __FILE__, __LINE__)
void check_result(long expected, long result, const char *call, const char *file, int line);

/* The error of a call that returns -1 and sets errno, or 0. */
#define ERROR_OF(call) ((call) == 0 ? 0 : errno)

#endif
