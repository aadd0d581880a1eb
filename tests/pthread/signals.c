/* Signal handlers that interrupt a blocked call, and then return, stay, leave or lock. */
#include <setjmp.h>
#include <signal.h>

#include "tests/pthread/harness/objects.h"

static int handled;
static int may_return;

static void count_signal(int signal)
{
    (void)signal;
    count_up(&handled);
}

static void interrupt(struct task *task)
{
    const int before = count_of(&handled);

    OK(pthread_kill(task->thread, SIGUSR1));
    await_count(&handled, before + 1);
}

static int pass_and_check_state(void)
{
    sigset_t mask;

    OK(sigemptyset(&mask));
    OK(sigaddset(&mask, SIGUSR2));
    OK(pthread_sigmask(SIG_SETMASK, &mask, NULL));
    errno = EDOM;
    OK(pass());
    EXPECT(EDOM, errno);
    OK(pthread_sigmask(SIG_SETMASK, NULL, &mask));
    CHECK(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
    return 0;
}

static void check_wait_goes_on(int flags)
{
    set_handler(SIGUSR1, count_signal, flags);
    obstruct();

    struct task *waiter = start_blocked(pass_and_check_state);
    for (int i = 0; i < 3; i++) {
        interrupt(waiter);
        await_blocked(waiter);
    }
    errno = ERANGE;
    release();
    EXPECT(ERANGE, errno);
    OK(finish(waiter));
}

/* POSIX would allow a condvar wait to return 0 here, but glibc's does not. */
static void a_wait_goes_on_and_keeps_errno(void)
{
    check_wait_goes_on(0);
}

static void a_semaphore_wait_is_restarted_on_request(void)
{
    check_wait_goes_on(SA_RESTART);
}

/* The kernel never restarts a futex wait that has a timeout. */
static void a_semaphore_wait_is_interrupted(void)
{
    set_handler(SIGUSR1, count_signal, variant_is(UNTIMED) ? 0 : SA_RESTART);

    struct task *waiter = start_blocked(pass);
    interrupt(waiter);
    EXPECT(EINTR, finish(waiter));
    check_blocks_until_released();
}

static void stay_in_handler(int signal)
{
    count_signal(signal);
    await_count(&may_return, 1);
}

static struct task *start_stopped_waiter(void)
{
    set_handler(SIGUSR1, stay_in_handler, SA_RESTART);

    struct task *waiter = start_blocked(pass);
    interrupt(waiter);
    return waiter;
}

/* A garbage collector stops threads like this, wherever they are. */
static void a_stopped_waiter_holds_up_nobody(void)
{
    obstruct();

    struct task *stopped = start_stopped_waiter();
    struct task *other = start_blocked(pass);
    release();
    OK(finish(other));
    count_up(&may_return);
    if (variant_is(ON_COND | ON_SEMAPHORE))
        release();
    OK(finish(stopped));
}

static void a_stopped_waiter_is_not_given_the_mutex(void)
{
    OK(lock());

    struct task *stopped = start_stopped_waiter();
    for (int i = 0; i < 1000; i++) {
        OK(unlock());
        OK(pthread_mutex_trylock(mutex));
    }
    OK(unlock());
    count_up(&may_return);
    OK(finish(stopped));
}

static void a_waiter_that_is_released_in_a_handler_returns(void)
{
    obstruct();

    struct task *stopped = start_stopped_waiter();
    release();
    count_up(&may_return);
    OK(finish(stopped));
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    count_signal(signal);
    siglongjmp(escape, 1);
}

/* glibc runs a condvar wait's own cleanup on the way out, which locks the mutex. */
static int pass_or_jump(void)
{
    if (!sigsetjmp(escape, true))
        return pass();
    if (variant_is(ON_COND))
        unlock_held();
    return EINTR;
}

static void exit_thread(int signal)
{
    count_signal(signal);
    pthread_exit(NULL);
}

static void unlock_after_wait(void *unused)
{
    (void)unused;
    if (variant_is(ON_COND))
        unlock_held();
}

static int pass_or_exit(void)
{
    pthread_cleanup_push(unlock_after_wait, NULL);
    OK(pass());
    pthread_cleanup_pop(false);
    return 0;
}

/* glibc leaves an rwlock unusable by this, and counts the thread as having come to a barrier. */
static void check_waiter_can_leave(void (*handler)(int), int (*function)(void), int result)
{
    set_handler(SIGUSR1, handler, 0);
    obstruct();

    struct task *waiter = start_blocked(function);
    struct task *next = variant_is(ON_RWLOCK | ON_BARRIER) ? NULL : start_blocked(pass);
    interrupt(waiter);
    EXPECT(result, finish(waiter));
    release();
    if (next)
        OK(finish(next));
    if (variant_is(ON_RWLOCK))
        init_rwlock(rwlock);
    check_blocks_until_released();
}

static void a_handler_may_jump_out_of_a_wait(void)
{
    check_waiter_can_leave(jump_out, pass_or_jump, EINTR);
}

static void a_handler_may_end_the_waiting_thread(void)
{
    check_waiter_can_leave(exit_thread, pass_or_exit, EXITED);
}

static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_in_handler(int signal)
{
    count_signal(signal);
    OK(pthread_mutex_lock(&log_mutex));
    OK(pthread_mutex_unlock(&log_mutex));
}

/* No lock call is async-signal-safe, but handlers that write to a log make them all the same. */
static void a_handler_may_wait_for_another_mutex(void)
{
    set_handler(SIGUSR1, lock_in_handler, SA_RESTART);
    OK(pthread_mutex_lock(&log_mutex));
    obstruct();

    struct task *waiter = start_blocked(pass);
    interrupt(waiter);
    await_blocked(waiter);
    release();
    OK(pthread_mutex_unlock(&log_mutex));
    OK(finish(waiter));
}

static void release_in_handler(int signal)
{
    release();
    count_signal(signal);
}

/* A handler for SIGTERM often wakes the main thread so, and may be running on that thread. */
static void a_handler_may_release_its_own_thread(void)
{
    set_handler(SIGUSR1, release_in_handler, SA_RESTART);
    obstruct();

    struct task *waiter = start_blocked(pass);
    interrupt(waiter);
    OK(finish(waiter));
}

static int obstruct_and_pass(void)
{
    obstruct();
    return pass();
}

/* The process has no other thread, so its unlocks may take the path that expects no waiter. */
static void a_handler_may_release_the_only_thread(void)
{
    set_handler(SIGUSR1, release_in_handler, SA_RESTART);

    const pid_t child = start_process(obstruct_and_pass);
    await_process_blocked(child);
    OK(kill(child, SIGUSR1));
    OK(finish_process(child));
}

static void lock_then_count(int signal)
{
    OK(pthread_mutex_lock(&log_mutex));
    OK(pthread_mutex_unlock(&log_mutex));
    count_signal(signal);
}

static int lock_until_told(void)
{
    take_in_streak(&log_mutex);
    count_up(&handled);
    while (!count_of(&may_return))
        OK(lock_and_unlock());
    return 0;
}

static void a_handler_may_lock_between_any_two_instructions(void)
{
    set_handler(SIGUSR1, lock_then_count, 0);

    struct task *worker = start(lock_until_told);
    await_count(&handled, 1);
    for (int i = 0; i < 200; i++) {
        interrupt(worker);
        if (i % 50 == 49)
            OK(lock_and_unlock());
    }
    count_up(&may_return);
    OK(finish(worker));
    OK(try_mutex());
    OK(pthread_mutex_destroy(&log_mutex));
}

int main(int argc, char **argv)
{
    const unsigned waits = ON_ANYTHING | ORDINARY | ALL_SHARING;

    ADD(a_wait_goes_on_and_keeps_errno, (waits ^ ON_SEMAPHORE) | ALL_FORMS);
    ADD(a_semaphore_wait_is_restarted_on_request, ON_SEMAPHORE | ALL_SHARING);
    ADD(a_semaphore_wait_is_interrupted, ON_SEMAPHORE | ALL_SHARING | ALL_FORMS);
    /* glibc does hand an rwlock to a writer that is stopped. */
    ADD(a_stopped_waiter_holds_up_nobody, ON_MUTEX | ON_COND | ON_READ | ON_SEMAPHORE | ORDINARY);
    ADD(a_stopped_waiter_is_not_given_the_mutex, ON_MUTEX | ORDINARY);
    ADD(a_waiter_that_is_released_in_a_handler_returns, waits);
    ADD(a_handler_may_jump_out_of_a_wait, waits | UNTIMED | TIMED);
    ADD(a_handler_may_end_the_waiting_thread, waits | UNTIMED | TIMED);
    ADD(a_handler_may_wait_for_another_mutex, waits);
    ADD(a_handler_may_release_its_own_thread,
        ON_MUTEX | ON_COND | ON_SEMAPHORE | ORDINARY | ALL_SHARING);
    ADD(a_handler_may_release_the_only_thread, ON_MUTEX | ON_COND | ON_SEMAPHORE | ALL_SHARING);
    ADD(a_handler_may_lock_between_any_two_instructions, NORMAL | RECURSIVE);
    return run_cases(argc, argv);
}
