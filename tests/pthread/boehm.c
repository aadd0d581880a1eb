/*
 * Under the Boehm collector. It stops every thread with a signal, wherever that is, and then uses
 * semaphores, mutexes and condvars itself, to count the stopped threads and to run its markers.
 */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>

#include "tests/pthread/harness/objects.h"

enum {
    THREADS = 4,
    COLLECTIONS = 100
};

static void start_collector(void)
{
    GC_set_markers_count(3);
    GC_INIT();
    GC_allow_register_threads();
    CHECK(GC_get_parallel() > 0);
}

static int run_registered(int (*function)(void))
{
    struct GC_stack_base base;

    EXPECT(GC_SUCCESS, GC_get_stack_base(&base));
    EXPECT(GC_SUCCESS, GC_register_my_thread(&base));

    const int result = function();
    EXPECT(GC_SUCCESS, GC_unregister_my_thread());
    return result;
}

static int pass_registered(void)
{
    return run_registered(pass);
}

static void a_blocked_thread_is_stopped_and_goes_on_waiting(void)
{
    start_collector();
    obstruct();

    struct task *waiter = start_blocked(pass_registered);
    for (int i = 0; i < 3; i++) {
        GC_gcollect();
        await_blocked(waiter);
    }
    release();
    OK(finish(waiter));
}

struct node {
    struct node *next;
    long number;
};

static struct node *list;
static long length;
static int is_done;
static int rounds;

static void check_list(void)
{
    long number = length;

    for (const struct node *node = list; node; node = node->next)
        EXPECT(--number, node->number);
    EXPECT(0, number);
}

static int build_lists(void)
{
    while (!count_of(&is_done)) {
        struct node *node = GC_MALLOC(sizeof *node);

        CHECK(node);
        OK(lock());
        *node = (struct node){list, length++};
        list = node;
        if (length % 100 == 0) {
            const struct timespec time = time_after(CLOCK_REALTIME, 100 * MICROSECOND);
            const int error = pthread_cond_timedwait(cond, mutex, &time);

            CHECK(error == 0 || error == ETIMEDOUT);
        } else if (length > 1000) {
            check_list();
            list = NULL;
            length = 0;
        }
        OK(pthread_cond_signal(cond));
        OK(unlock());
        OK(pthread_rwlock_wrlock(rwlock));
        count_up(&rounds);
        OK(pthread_rwlock_unlock(rwlock));
    }
    return 0;
}

static int build_lists_registered(void)
{
    return run_registered(build_lists);
}

static void threads_are_stopped_in_the_middle_of_calls(void)
{
    struct task *builders[THREADS];

    start_collector();
    for (int i = 0; i < THREADS; i++)
        builders[i] = start(build_lists_registered);
    for (int i = 0; i < COLLECTIONS; i++) {
        await_count(&rounds, count_of(&rounds) + 100);
        GC_gcollect();
    }
    count_up(&is_done);
    for (int i = 0; i < THREADS; i++)
        OK(finish(builders[i]));
    check_list();
}

int main(int argc, char **argv)
{
    ADD(a_blocked_thread_is_stopped_and_goes_on_waiting, ON_ANYTHING | ORDINARY);
    ADD(threads_are_stopped_in_the_middle_of_calls, ORDINARY);
    return run_cases(argc, argv);
}
