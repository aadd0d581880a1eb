/* Tests the order in which agent/registry.h runs the exit handlers, and its count of threads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <string.h>

#include "agent/guard.h"
#include "agent/registry.h"
#include "base/sanitizers.h"
#include "support/system.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A letter for each call, in upper case if it was made inside the guard. */
static char calls[32];
static pthread_key_t program_key;

static void note(char letter)
{
    calls[strlen(calls)] = (char)(guard_is_held ? letter - 'a' + 'A' : letter);
}

static void end_waits(void)
{
    note('w');
}

static void last_thread(void)
{
    note('l');
}

static void release(void)
{
    note(registry_watch_exit() ? 'x' : 'r');
}

static void final(void)
{
    note('f');
}

/* A destructor of the program's, which runs after the registry's in each of three rounds. */
static void program_destructor(void *rounds_left)
{
    note('p');
    pthread_setspecific(program_key, (void *)((uintptr_t)rounds_left - 1));
}

static void *run_counted(void *unused)
{
    registry_thread_started();
    pthread_setspecific(program_key, (void *)3);
    return unused;
}

/* As the only thread of a child of fork would. */
static void *run_alone(void *unused)
{
    registry_after_fork();
    return unused;
}

static void *run_uncounted(void *unused)
{
    (void)registry_watch_exit();
    registry_exit_without_destructors();
    return unused;
}

static int start_registry(__attribute__((unused)) void **state)
{
    registry_on_exit(EXIT_END_WAITS, end_waits);
    registry_on_exit(EXIT_LAST_THREAD, last_thread);
    registry_on_exit(EXIT_RELEASE, release);
    return !registry_init() || pthread_key_create(&program_key, program_destructor) != 0;
}

static int reset(__attribute__((unused)) void **state)
{
    memset(calls, 0, sizeof calls);
    registry_on_exit(EXIT_FINAL, NULL);
    registry_after_fork();
    return 0;
}

TEST(a_thread_is_followed_until_the_third_round)
{
    registry_expect_thread();
    assert_false(registry_is_single_threaded());
    join_thread(start_thread(run_counted, NULL));
    assert_string_equal(calls, "WpWpWRp");
    assert_true(registry_is_last_thread());
}

TEST(the_last_thread_runs_every_stage_in_order)
{
    /* ThreadSanitizer has torn the thread down by the fourth round. */
    if (WITH_THREAD_SANITIZER)
        skip();
    registry_on_exit(EXIT_FINAL, final);
    join_thread(start_thread(run_alone, NULL));
    assert_string_equal(calls, "WWWLRf");
}

TEST(an_uncounted_thread_leaves_the_count_alone)
{
    join_thread(start_thread(run_uncounted, NULL));
    assert_string_equal(calls, "WWWR");
    assert_int_equal(registry_thread_count(), 1);
}

TEST(an_exit_without_destructors_is_counted)
{
    registry_expect_thread();
    registry_cancel_thread();
    assert_string_equal(calls, "");
    registry_exit_without_destructors();
    assert_string_equal(calls, "L");
}

static unsigned count_after_late_fork;

static void fork_in_third_round(void)
{
    registry_after_fork();
    count_after_late_fork = registry_thread_count();
}

/* Nothing would count such a thread out again, and the collector would keep the child alive. */
TEST(a_thread_that_forks_after_it_was_counted_out_stays_out)
{
    count_after_late_fork = 1;
    registry_on_exit(EXIT_RELEASE, fork_in_third_round);
    join_thread(start_thread(run_alone, NULL));
    registry_on_exit(EXIT_RELEASE, release);
    assert_int_equal(count_after_late_fork, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_thread_is_followed_until_the_third_round, reset),
        cmocka_unit_test_setup(the_last_thread_runs_every_stage_in_order, reset),
        cmocka_unit_test_setup(an_uncounted_thread_leaves_the_count_alone, reset),
        cmocka_unit_test_setup(an_exit_without_destructors_is_counted, reset),
        cmocka_unit_test_setup(a_thread_that_forks_after_it_was_counted_out_stays_out, reset),
    };

    return cmocka_run_group_tests(tests, start_registry, NULL);
}
