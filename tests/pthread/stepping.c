/* Signal handlers that run after each instruction of a call in turn, by x86-64's trap flag. */
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

#include "tests/pthread/harness/objects.h"

#define TRAP_FLAG 0x100ULL

/* A child's exit status, if one of its unlocks ended before the step that it was to stop at. */
enum {
    FIRST_ENDED = 10,
    SECOND_ENDED,
};

static int first_step, second_step;
static int second_result;

static _Thread_local volatile sig_atomic_t steps_left;
static _Thread_local bool is_first;

/* Returns whether the handler took its hold. */
static bool read_with_interrupted_unlock(int step)
{
    OK(pthread_rwlock_rdlock(rwlock));
    steps_left = step;
    __writeeflags(__readeflags() | TRAP_FLAG);

    const int error = pthread_rwlock_unlock(rwlock);
    __writeeflags(__readeflags() & ~TRAP_FLAG);
    OK(error);
    return steps_left <= 0;
}

static int read_as_second(void)
{
    return read_with_interrupted_unlock(second_step) ? 0 : SECOND_ENDED;
}

/* It can start a thread, since the call that it interrupts holds no lock of libc's. */
static void read_at_chosen_step(int signal, siginfo_t *info, void *interrupted)
{
    (void)signal, (void)info;
    if (--steps_left != 0)
        return;
    ((ucontext_t *)interrupted)->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    OK(pthread_rwlock_rdlock(rwlock));
    if (is_first)
        second_result = in_other_thread(read_as_second);
    EXPECT(EBUSY, try_write());
    OK(pthread_rwlock_unlock(rwlock));
}

static int read_as_first(void)
{
    is_first = true;
    if (!read_with_interrupted_unlock(first_step))
        return FIRST_ENDED;
    OK(try_write());
    return second_result;
}

/* Each pair of steps has a process, since one pair could put libsync on slower paths for good. */
static void handlers_may_read_inside_two_read_unlocks(void)
{
    int result = SECOND_ENDED;

    become_multithreaded();
    read_in_streak();
    OK(sigaction(SIGTRAP,
                 &(struct sigaction){.sa_sigaction = read_at_chosen_step,
                                     .sa_flags = SA_SIGINFO | SA_NODEFER},
                 NULL));

    /* There are thousands of pairs, so the case's time limit is for each first step. */
    const unsigned time_limit = alarm(0);
    for (first_step = 1; result == SECOND_ENDED; first_step++) {
        (void)alarm(time_limit);
        for (second_step = 1; (result = finish_process(start_process(read_as_first))) == 0;)
            second_step++;
    }
    EXPECT(FIRST_ENDED, result);
    CHECK(first_step > 10);
}

int main(int argc, char **argv)
{
    ADD(handlers_may_read_inside_two_read_unlocks, PREFER_READER);
    return run_cases(argc, argv);
}
