/* The test `unlocked` has a data race. An argument selects one test. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int count;

static void *increment(void *mutex)
{
    if (mutex)
        pthread_mutex_lock(mutex);
    count++;
    if (mutex)
        pthread_mutex_unlock(mutex);
    return NULL;
}

static void count_twice(pthread_mutex_t *mutex)
{
    pthread_t thread;

    pthread_create(&thread, NULL, increment, mutex);
    increment(mutex);
    pthread_join(thread, NULL);
    assert_int_equal(count, 2);
}

static void locked(void **state)
{
    (void)state;
    count_twice(&lock);
}

static void unlocked(void **state)
{
    (void)state;
    count_twice(NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(locked), cmocka_unit_test(unlocked)};

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
