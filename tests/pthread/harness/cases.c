#include "tests/pthread/harness/cases.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/pthread/harness/objects.h"

enum {
    MOST_CASES = 2048,
    SECONDS_FOR_A_CASE = 20,
    EXIT_SKIPPED = 77,
};

static const struct {
    unsigned variant;
    const char *name;
} variant_names[] = {
    {RECURSIVE, "recursive"},
    {ERRORCHECK, "errorcheck"},
    {ADAPTIVE, "adaptive"},
    {STREAK, "streak"},
    {SHARED_MUTEX, "shared-mutex"},
    {ROBUST, "robust"},
    {INHERIT, "inherit"},
    {SHARED, "shared"},
    {PREFER_WRITER, "prefer-writer"},
    {PREFER_WRITER_NONRECURSIVE, "nonrecursive"},
    {ON_MUTEX, "mutex"},
    {ON_COND, "cond"},
    {ON_READ, "read"},
    {ON_WRITE, "write"},
    {ON_SEMAPHORE, "semaphore"},
    {ON_BARRIER, "barrier"},
    {TIMED, "timed"},
    {TIMED_MONOTONIC, "timed-monotonic"},
    {CLOCK_CALL_REALTIME, "clock-realtime"},
    {CLOCK_CALL_MONOTONIC, "clock-monotonic"},
    {C11_UNTIMED, "c11"},
    {C11_TIMED, "c11-timed"},
};

static struct test_case {
    char name[160];
    void (*body)(void);
    unsigned variant;
} cases[MOST_CASES];

static struct CMUnitTest tests[MOST_CASES];
static size_t case_count;
static unsigned running_variant;
static bool is_glibc;

bool variant_is(unsigned variants)
{
    return (running_variant & variants) != 0;
}

void set_variant(unsigned variant)
{
    running_variant = variant;
}

bool is_testing_glibc(void)
{
    return is_glibc;
}

void skip_case(void)
{
    _exit(EXIT_SKIPPED);
}

void check_result(long expected, long result, const char *call, const char *file, int line)
{
    if (result != expected)
        die(1, "%s:%d: %s gave %ld, not %ld", file, line, call, result, expected);
}

bool is_in_library(const void *address, const char *library)
{
    Dl_info info;

    return dladdr(address, &info) && strstr(basename(info.dli_fname), library);
}

void check_implements(const void *function, const char *name)
{
    const char *library = is_glibc ? "libc.so" : "libsync-pthread.so";

    if (!is_in_library(function, library))
        die(1, "%s is not that of %s", name, library);
}

void check_implements_default(const char *name)
{
    check_implements(dlsym(RTLD_DEFAULT, name), name);
}

static void run_case(void **state)
{
    static const int caught_by_cmocka[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
    const struct test_case *self = *state;
    const pid_t child = start_child();
    int status;

    if (child == 0) {
        for (size_t i = 0; i < COUNT_OF(caught_by_cmocka); i++)
            (void)signal(caught_by_cmocka[i], SIG_DFL);
        alarm(SECONDS_FOR_A_CASE);
        set_variant(self->variant);
        create_objects();
        self->body();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        fail_msg("%s", WTERMSIG(status) == SIGALRM ? "It hung" : strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == EXIT_SKIPPED)
        skip();
    assert_int_equal(WEXITSTATUS(status), 0);
}

/* Some calls do not exist, and some variants make no difference to a call. */
static bool is_worth_running(unsigned variant)
{
    if (!(variant & ON_ANYTHING))
        return true;
    return !((variant & TIMED_MONOTONIC) && !(variant & ON_COND)) &&
           !((variant & (C11_UNTIMED | C11_TIMED)) &&
             !((variant & (ON_MUTEX | ON_COND)) && (variant & ORDINARY) && (variant & PRIVATE))) &&
           !((variant & ON_BARRIER) && !(variant & UNTIMED)) &&
           !((variant & ON_MUTEX) && (variant & SHARED)) &&
           ((variant & ON_RWLOCK) || (variant & PREFER_READER)) &&
           ((variant & (ON_MUTEX | ON_COND)) ||
            ((variant & NORMAL) && (variant & (variant & ON_RWLOCK ? ORDINARY : FRESH))));
}

static void add_variant(const char *name, void (*body)(void), unsigned variant)
{
    CHECK(case_count < MOST_CASES);

    struct test_case *self = &cases[case_count];
    int length = snprintf(self->name, sizeof self->name, "%s", name);

    for (size_t i = 0; i < COUNT_OF(variant_names); i++) {
        if (variant & variant_names[i].variant)
            length += snprintf(self->name + length, sizeof self->name - (size_t)length, "/%s",
                               variant_names[i].name);
        CHECK((size_t)length < sizeof self->name);
    }
    self->body = body;
    self->variant = variant;
    tests[case_count++] = (struct CMUnitTest){self->name, run_case, .initial_state = self};
}

static unsigned lowest_bit(unsigned bits)
{
    return bits & -bits;
}

/* Takes the next digit from `number`, in the base of the count of choices, and returns that one. */
static unsigned choose(unsigned choices, unsigned *number)
{
    const unsigned count = (unsigned)__builtin_popcount(choices);

    if (count == 0)
        return 0;
    for (unsigned digit = *number % count; digit > 0; digit--)
        choices -= lowest_bit(choices);
    *number /= count;
    return lowest_bit(choices);
}

void add_case(const char *name, void (*body)(void), unsigned variants)
{
    static const unsigned groups[] = {ALL_TYPES, ALL_MUTEXES, ALL_SHARING, ALL_KINDS, ALL_FORMS};
    const size_t count_before = case_count;

    for (unsigned combination = 0;; combination++) {
        unsigned rest = combination;
        unsigned variant = choose(variants & ON_ANYTHING, &rest);

        for (const unsigned *group = groups; group < groups + COUNT_OF(groups); group++)
            variant |= variants & *group ? choose(variants & *group, &rest) : lowest_bit(*group);
        if (rest > 0)
            break;
        if (is_worth_running(variant))
            add_variant(name, body, variant);
    }
    CHECK(case_count > count_before);
}

int run_cases(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || (strcmp(argv[1], "glibc") != 0 && strcmp(argv[1], "libsync") != 0))
        die(2, "usage: %s glibc|libsync [PATTERN]", argv[0]);
    is_glibc = strcmp(argv[1], "glibc") == 0;
    check_implements_default("pthread_mutex_lock");
    check_implements_default("pthread_cond_wait");
    if (argc == 3)
        cmocka_set_test_filter(argv[2]);
    return _cmocka_run_group_tests(argv[1], tests, case_count, NULL, NULL) != 0;
}
