#include "tests/ports/cmocka.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/system.h"

static jmp_buf on_skip;

void skip(void)
{
    longjmp(on_skip, 1);
}

void check_range(uint64_t value, uint64_t least, uint64_t most, const char *file, int line)
{
    if (value < least || value > most)
        die(EXIT_FAILURE, "%s:%d: %" PRIu64 " is not from %" PRIu64 " to %" PRIu64, file, line,
            value, least, most);
}

void check_equal(uint64_t a, uint64_t b, const char *file, int line)
{
    if (a != b)
        die(EXIT_FAILURE, "%s:%d: %" PRIu64 " != %" PRIu64, file, line, a, b);
}

void check_strings(const char *a, const char *b, const char *file, int line)
{
    if (strcmp(a, b) != 0)
        die(EXIT_FAILURE, "%s:%d: \"%s\" != \"%s\"", file, line, a, b);
}

static void run_test(const struct CMUnitTest *test)
{
    void *state = NULL;

    printf("%s: ", test->name);
    (void)fflush(stdout);
    if (test->set_up)
        assert_int_equal(test->set_up(&state), 0);
    if (setjmp(on_skip) == 0) {
        test->run(&state);
        puts("pass");
    } else {
        puts("skipped");
    }
    assert_int_equal(test->tear_down(&state), 0);
}

int run_test_group(const struct CMUnitTest *tests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        run_test(&tests[i]);
    return 0;
}
