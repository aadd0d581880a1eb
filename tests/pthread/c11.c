/* C11's mutex and condvar. Their blocking calls are also among the variants of other subjects. */
#include <threads.h>

#include "tests/pthread/harness/objects.h"

static mtx_t c11_mutex;
static cnd_t c11_cond;

static void are_the_implementation_under_test(void)
{
    check_implements_default("mtx_lock");
    check_implements_default("cnd_wait");
}

static int try_c11_mutex(void)
{
    const int result = mtx_trylock(&c11_mutex);

    return result == thrd_success ? mtx_unlock(&c11_mutex) : result;
}

static int unlock_c11_mutex(void)
{
    return mtx_unlock(&c11_mutex);
}

static void check_mutex_of_type(int type, bool is_recursive)
{
    EXPECT(thrd_success, mtx_init(&c11_mutex, type));
    EXPECT(thrd_success, mtx_lock(&c11_mutex));
    EXPECT(is_recursive ? thrd_success : thrd_busy, try_c11_mutex());
    EXPECT(thrd_busy, in_other_thread(try_c11_mutex));
    if (is_recursive)
        EXPECT(thrd_error, in_other_thread(unlock_c11_mutex));
    else
        EXPECT(thrd_timedout, mtx_timedlock(&c11_mutex, &(struct timespec){0, 0}));
    EXPECT(thrd_success, mtx_unlock(&c11_mutex));
    EXPECT(thrd_success, in_other_thread(try_c11_mutex));
    mtx_destroy(&c11_mutex);
    EXPECT(thrd_error, mtx_lock(&c11_mutex));
}

static void the_type_says_whether_it_is_recursive(void)
{
    check_mutex_of_type(mtx_plain, false);
    check_mutex_of_type(mtx_timed, false);
    check_mutex_of_type(mtx_plain | mtx_recursive, true);
    check_mutex_of_type(mtx_timed | mtx_recursive, true);
    check_mutex_of_type(0xff, false);
}

static int permits;

static int take_permit(void)
{
    EXPECT(thrd_success, mtx_lock(&c11_mutex));
    while (permits == 0)
        EXPECT(thrd_success, cnd_wait(&c11_cond, &c11_mutex));
    permits--;
    EXPECT(thrd_success, mtx_unlock(&c11_mutex));
    return 0;
}

static void give_permits(int count, int (*wake)(cnd_t *))
{
    EXPECT(thrd_success, mtx_lock(&c11_mutex));
    permits += count;
    EXPECT(thrd_success, wake(&c11_cond));
    EXPECT(thrd_success, mtx_unlock(&c11_mutex));
}

/* C11 has no static initializer, so programs count on zeros. */
static void zeroed_objects_work(void)
{
    struct task *first = start_blocked(take_permit);

    give_permits(1, cnd_signal);
    OK(finish(first));

    struct task *others[] = {start_blocked(take_permit), start_blocked(take_permit)};
    give_permits(2, cnd_broadcast);
    OK(finish(others[0]));
    OK(finish(others[1]));
}

static void initialized_objects_work(void)
{
    EXPECT(thrd_success, mtx_init(&c11_mutex, mtx_plain | mtx_recursive));
    EXPECT(thrd_success, cnd_init(&c11_cond));
    EXPECT(thrd_error, cnd_timedwait(&c11_cond, &c11_mutex, &(struct timespec){0, 0}));
    zeroed_objects_work();
    cnd_destroy(&c11_cond);
    mtx_destroy(&c11_mutex);
}

int main(int argc, char **argv)
{
    ADD(are_the_implementation_under_test, 0);
    ADD(the_type_says_whether_it_is_recursive, 0);
    ADD(zeroed_objects_work, 0);
    ADD(initialized_objects_work, 0);
    return run_cases(argc, argv);
}
