/* Robust mutexes whose holder dies, alone and under a condvar of either kind. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/pthread/harness/objects.h"

static void recover(void)
{
    OK(pthread_mutex_consistent(mutex));
    OK(unlock());
    OK(in_other_thread(try_mutex));
}

static void the_next_holder_learns_of_the_death(void)
{
    OK(in_other_thread(lock));
    EXPECT(EOWNERDEAD, block());
    recover();
    OK(in_other_thread(lock));
    EXPECT(EOWNERDEAD, pthread_mutex_trylock(mutex));
    recover();
}

static void an_unlock_without_recovery_ruins_it(void)
{
    OK(in_other_thread(lock));
    EXPECT(EOWNERDEAD, block());
    OK(unlock());
    EXPECT(ENOTRECOVERABLE, block());
    OK(pthread_mutex_destroy(mutex));
}

static void only_the_holder_may_unlock_any_type(void)
{
    OK(lock());
    EXPECT(EPERM, in_other_thread(unlock));
    OK(unlock());
}

static int signal_and_die(void)
{
    OK(lock());
    return pthread_cond_signal(cond);
}

static int wait_and_recover(void)
{
    OK(lock());
    EXPECT(EOWNERDEAD, block());
    recover();
    return 0;
}

static void a_condvar_wait_reports_the_death(void)
{
    struct task *waiter = start_blocked(wait_and_recover);

    OK(in_other_thread(signal_and_die));
    OK(finish(waiter));
}

static int wait_for_ruin(void)
{
    OK(lock());
    return block();
}

static void a_condvar_wait_reports_the_ruin(void)
{
    struct task *waiter = start_blocked(wait_for_ruin);

    OK(in_other_thread(lock));
    EXPECT(EOWNERDEAD, lock());
    OK(unlock());
    OK(pthread_cond_signal(cond));
    EXPECT(ENOTRECOVERABLE, finish(waiter));
}

static int lock_and_be_killed(void)
{
    OK(lock());
    return raise(SIGKILL);
}

static void the_death_of_a_process_is_reported(void)
{
    set_variant(ROBUST | SHARED_MUTEX);
    init_mutex(mutex = map_memory(sizeof(pthread_mutex_t), MAP_SHARED));
    EXPECT(-SIGKILL, finish_process(start_process(lock_and_be_killed)));
    EXPECT(EOWNERDEAD, lock());
    recover();
}

int main(int argc, char **argv)
{
    ADD(the_next_holder_learns_of_the_death, ROBUST | ON_MUTEX | ALL_TYPES | ALL_FORMS);
    ADD(an_unlock_without_recovery_ruins_it, ROBUST | ON_MUTEX | ALL_FORMS);
    ADD(only_the_holder_may_unlock_any_type, ROBUST | ALL_TYPES);
    ADD(a_condvar_wait_reports_the_death, ROBUST | ON_COND | ALL_SHARING | ALL_FORMS);
    ADD(a_condvar_wait_reports_the_ruin, ROBUST | ON_COND | ALL_SHARING);
    ADD(the_death_of_a_process_is_reported, 0);
    return run_cases(argc, argv);
}
