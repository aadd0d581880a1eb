#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/harness/harness.h"

struct outcome run_in_child(void (*body)(void))
{
    struct outcome outcome = {0};
    int errors[2];
    size_t length = 0;

    assert_int_equal(pipe(errors), 0);
    (void)fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* cmocka would catch these and carry on with the tests, in the child. */
        (void)signal(SIGSEGV, SIG_DFL);
        (void)signal(SIGSYS, SIG_DFL);
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(errors[1], STDERR_FILENO);
        body();
        _exit(0);
    }
    close(errors[1]);
    for (ssize_t got;
         (got = read(errors[0], outcome.errors + length, sizeof outcome.errors - 1 - length)) > 0;)
        length += (size_t)got;
    close(errors[0]);
    assert_int_equal(waitpid(child, &outcome.status, 0), child);
    return outcome;
}

void assert_passes_in_child(void (*body)(void))
{
    const struct outcome outcome = run_in_child(body);

    if (WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) == NOT_PERMITTED)
        skip();
    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
}

void assert_aborts(void (*body)(void), const char *expected_format, const volatile void *object)
{
    const struct outcome outcome = run_in_child(body);
    char expected[256];

    (void)snprintf(expected, sizeof expected, expected_format, object);
    assert_string_equal(outcome.errors, expected);
    assert_true(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT);
}
