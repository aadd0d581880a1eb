/* Programs that an agent could crash, hang or lose sight of. Most make one wait on plain_mutex. */
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <urcu/urcu-bp.h>

#include "subject.h"

static void wake_null(const char *unused)
{
    syscall(SYS_futex, unused, FUTEX_WAKE_PRIVATE, 1);
    hold_against(wait_for_plain_mutex);
}

static void exit_as_rcu_reader(const char *unused)
{
    (void)unused;
    urcu_bp_read_lock();
    hold_against(wait_for_plain_mutex);
    _exit(EXIT_SUCCESS);
}

static void leave_by_system_call(const char *unused)
{
    (void)unused;
    hold_against(wait_for_plain_mutex);
    syscall(SYS_exit, EXIT_SUCCESS);
}

static void await_only_program_thread(void)
{
    struct waiter waiter = {wait_for_plain_mutex};

    pthread_mutex_lock(&plain_mutex);
    start_waiter(&waiter);
    pthread_mutex_unlock(&plain_mutex);
    join_thread(waiter.thread);
    while (tgkill(getpid(), waiter.id, 0) == 0)
        sched_yield();
}

/* unshare(CLONE_VM) does nothing in a single-threaded process, and fails in any other. */
static void unshare_alone(const char *unused)
{
    (void)unused;
    await_only_program_thread();
    if (unshare(CLONE_VM) != 0)
        abort();
}

static void change_user_alone(const char *unused)
{
    (void)unused;
    await_only_program_thread();
    if (setuid(getuid()) != 0 || syscall(SYS_unshare, CLONE_VM) != 0)
        abort();
}

static void change_group_alone(const char *unused)
{
    (void)unused;
    await_only_program_thread();
    if (setgid(getgid()) != 0 || syscall(SYS_unshare, CLONE_VM) != 0)
        abort();
}

/* _Fork() runs no fork handler to tell the agent that the thread has a new id. */
static void lock_after_bare_fork(const char *unused)
{
    pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    int status;

    (void)unused;
    hold_against(wait_for_plain_mutex);
    if (_Fork() == 0)
        _exit(pthread_mutex_lock(&checking) || pthread_mutex_unlock(&checking));
    if (wait(&status) < 0 || status != 0)
        abort();
}

static void vanish_after_failed_exec(const char *unused)
{
    (void)unused;
    execl("/nonexistent", "nonexistent", NULL);
    syscall(SYS_exit_group, EXIT_SUCCESS);
}

static pthread_cond_t condvar = PTHREAD_COND_INITIALIZER;

static void free_mutex_and_signal(void *mutex)
{
    pthread_mutex_unlock(mutex);
    munmap(mutex, sizeof(pthread_mutex_t));
    pthread_cond_broadcast(&condvar);
}

static void wait_with_own_mutex(void)
{
    void *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    pthread_mutex_lock(mutex);
    pthread_cleanup_push(free_mutex_and_signal, mutex);
    for (;;)
        pthread_cond_wait(&condvar, mutex);
    pthread_cleanup_pop(false);
}

static void cancel_and_free(const char *unused)
{
    struct waiter waiter = {wait_with_own_mutex};

    (void)unused;
    start_waiter(&waiter);
    pthread_cancel(waiter.thread);
    join_thread(waiter.thread);
    hold_against(wait_for_plain_mutex);
}

static pthread_key_t key;
static sem_t empty;

static void wait_in_second_round(void *round)
{
    if (round == &key)
        pthread_setspecific(key, &empty);
    else
        sem_timedwait(&empty, &(struct timespec){0});
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, &key);
    return unused;
}

static void wait_in_destructors(const char *unused)
{
    (void)unused;
    sem_init(&empty, 0, 0);
    pthread_key_create(&key, wait_in_second_round);
    for (int i = 0; i < 5000; i++)
        join_thread(start_thread(set_key, NULL));
    hold_against(wait_for_plain_mutex);
}

/* This lock is glibc's. fork() takes it after the fork handlers have run, as it does malloc's. */
void lock_stream_list(void) __asm__("_IO_list_lock");

static void just_fork(void)
{
    if (fork() == 0)
        _exit(EXIT_SUCCESS);
}

static void exit_while_fork_waits(const char *unused)
{
    struct waiter forker = {just_fork};

    (void)unused;
    lock_stream_list();
    start_waiter(&forker);
    _exit(EXIT_SUCCESS);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

/* The thread is inside the agent most of the time, so some jump will leave from there. */
static void jump_at_random(const char *unused)
{
    (void)unused;
    sem_init(&empty, 0, 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_out}, NULL);
    for (volatile int i = 0; i < 500; i++) {
        if (sigsetjmp(escape, true))
            continue;
        ualarm(100, 0);
        for (;;)
            sem_timedwait(&empty, &(struct timespec){-1, 0});
    }
    pthread_mutex_lock(&plain_mutex);
    WAIT_AND_TIME_OUT(&plain_mutex);
}

static void open_nothing(const char *unused)
{
    (void)unused;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0});
    pthread_mutex_lock(&plain_mutex);
    WAIT_AND_TIME_OUT(&plain_mutex);
}

const struct subject_case awkward_cases[] = {
    {"wake-null", wake_null},
    {"rcu-reader", exit_as_rcu_reader},
    {"raw-exit", leave_by_system_call},
    {"unshare", unshare_alone},
    {"setuid", change_user_alone},
    {"setgid", change_group_alone},
    {"bare-fork", lock_after_bare_fork},
    {"failed-exec", vanish_after_failed_exec},
    {"cancel-and-free", cancel_and_free},
    {"destructors", wait_in_destructors},
    {"exit-in-fork", exit_while_fork_waits},
    {"jumps", jump_at_random},
    {"no-descriptors", open_nothing},
    {0},
};
