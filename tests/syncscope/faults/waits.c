/* Waits that nothing can end, and others that only look that way. */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "faults.h"

static sem_t semaphore;
static bool done;

NAMED void wait_until_done(void)
{
    lock(&first);
    while (!done)
        pthread_cond_wait(&condvar, &first);
    unlock(&first);
}

static void say_done(void)
{
    lock(&first);
    done = true;
    pthread_cond_broadcast(&condvar);
    unlock(&first);
}

/* Three hangs of real runtimes. */

NAMED void schedule_holding_jobs(void)
{
    lock(&second);
    meet();
    wait_until_done();
}

NAMED void finish_job(void)
{
    meet();
    lock(&second);
    say_done();
}

static void scheduler_holds_second_mutex(void)
{
    spawn("job", finish_job);
    run_thread("scheduler", schedule_holding_jobs);
}

NAMED void await_free_memory(void)
{
    wait_until_done();
    sem_post(&semaphore);
}

NAMED void await_job(void)
{
    sem_wait(&semaphore);
    say_done();
}

static void scheduler_awaits_memory(void)
{
    sem_init(&semaphore, 0, 0);
    for (int i = 0; i < 4; i++)
        spawn("worker", await_job);
    run_thread("scheduler", await_free_memory);
}

static pthread_t pool_thread;

NAMED void join_pool(void)
{
    join_thread(pool_thread);
}

static void exit_handler_joins_pool(void)
{
    pool_thread = spawn("pool", wait_until_done);
    if (atexit(join_pool) != 0)
        abort();
}

NAMED void post_once(void)
{
    sem_post(&semaphore);
}

static void one_post_too_few(void)
{
    sem_init(&semaphore, 0, 0);
    run_thread("poster", post_once);
    sem_wait(&semaphore);
    sem_wait(&semaphore);
}

static void barrier_one_short(void)
{
    meet();
}

static void raw_futex(void)
{
    static uint32_t word;

    /* It is not marked private, but no other process can reach it. */
    syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
}

static void main_has_ended(void)
{
    spawn("worker", wait_until_done);
    pthread_exit(NULL);
}

static void post_in_handler(int number)
{
    (void)number;
    sem_post(&semaphore);
}

/* A signal handler may not signal a condvar, so having one does not turn this hang into a note. */
static void condvar_with_handler(void)
{
    (void)signal(SIGUSR1, post_in_handler);
    wait_until_done();
}

static void semaphore_with_handler(void)
{
    sem_init(&semaphore, 0, 0);
    (void)signal(SIGUSR1, post_in_handler);
    while (sem_wait(&semaphore) != 0 && errno == EINTR) {
    }
}

static void shared_semaphore(void)
{
    sem_t *shared = shared_memory(sizeof *shared);

    sem_init(shared, true, 0);
    if (fork() == 0) {
        linger();
        _exit(sem_post(shared));
    }
    sem_wait(shared);
    wait(NULL);
}

static void linger_then_say_done(void)
{
    linger();
    say_done();
}

static void another_is_in_a_system_call(void)
{
    run_pair(wait_until_done, linger_then_say_done);
}

static void on_timer(union sigval unused)
{
    (void)unused;
    say_done();
}

/* glibc starts that thread itself. */
static void woken_by_timer_thread(void)
{
    timer_t timer;

    timer_create(
        CLOCK_MONOTONIC,
        &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer},
        &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
    wait_until_done();
}

static void wait_has_deadline(void)
{
    sem_init(&semaphore, 0, 0);
    spawn("worker", wait_until_done);
    sem_timedwait(&semaphore, &(struct timespec){time(NULL) + 2, 0});
}

static void linger_and_end(int number)
{
    (void)number;
    linger();
    _exit(EXIT_SUCCESS);
}

static void interrupt_waiter(void)
{
    lock(&first);
    unlock(&first);
    pthread_kill(pool_thread, SIGUSR1);
}

static void handler_runs_inside_wait(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = linger_and_end}, NULL);
    pool_thread = pthread_self();
    lock(&first);
    spawn("interrupter", interrupt_waiter);
    for (;;)
        pthread_cond_wait(&condvar, &first);
}

NAMED void hold_for_long(void)
{
    lock(&first);
    meet();
    (void)!read(STDIN_FILENO, &(char){0}, 1);
    unlock(&first);
}

NAMED void wait_for_long(void)
{
    meet();
    lock(&first);
    unlock(&first);
}

static void slow_holder(void)
{
    run_pair(hold_for_long, wait_for_long);
}

/* A cleanup handler runs with the mutex locked again, so this adds a lock-order edge. */
static void unlock_first(void *unused)
{
    (void)unused;
    lock(&second);
    unlock(&second);
    unlock(&first);
}

static void wait_until_cancelled(void)
{
    lock(&first);
    pthread_cleanup_push(unlock_first, NULL);
    meet();
    for (;;)
        pthread_cond_wait(&condvar, &first);
    pthread_cleanup_pop(false);
}

static void cancelled_in_wait(void)
{
    const pthread_t waiter = spawn("waiter", wait_until_cancelled);

    meet();
    pthread_cancel(waiter);
    join_thread(waiter);
    nest(&second, &first);
}

static void end_process(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

static void alarm_is_pending(void)
{
    (void)signal(SIGALRM, end_process);
    alarm(1);
    wait_until_done();
}

static void meet_and_wait(void)
{
    lock(&first);
    meet();
    for (;;)
        pthread_cond_wait(&condvar, &first);
}

static void destroy_with_waiter(void)
{
    spawn("waiter", meet_and_wait);
    meet();
    lock(&first);
    unlock(&first);
    pthread_cond_destroy(&condvar);
}

static pid_t waiter_id;

static void linger_in_cleanup(void *unused)
{
    (void)unused;
    linger();
}

static void wait_on_semaphore_until_cancelled(void)
{
    pthread_cleanup_push(linger_in_cleanup, NULL);
    waiter_id = gettid();
    meet();
    sem_wait(&semaphore);
    pthread_cleanup_pop(false);
}

/* As anyone but root, the checker can then see only that a thread sleeps, and not where. */
static void cancelled_and_slow_to_end(void)
{
    if (getuid() == 0 && setuid(65534) != 0)
        abort();
    prctl(PR_SET_DUMPABLE, 0);
    sem_init(&semaphore, 0, 0);

    const pthread_t waiter = spawn("waiter", wait_on_semaphore_until_cancelled);
    meet();
    await_sleep(waiter_id);
    pthread_cancel(waiter);
    join_thread(waiter);
}

static pthread_mutex_t *shared_mutex;
static sem_t *child_has_it;

static void signal_once_child_has_mutex(void)
{
    sem_wait(child_has_it);
    pthread_cond_signal(&condvar);
}

static void condvars_mutex_is_shared(void)
{
    shared_mutex = shared_memory(sizeof(pthread_mutex_t));
    child_has_it = shared_memory(sizeof(sem_t));
    sem_init(child_has_it, true, 0);
    init_mutex(shared_mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_SHARED);
    lock(shared_mutex);
    if (fork() == 0) {
        lock(shared_mutex);
        sem_post(child_has_it);
        linger();
        unlock(shared_mutex);
        _exit(EXIT_SUCCESS);
    }
    spawn("signaller", signal_once_child_has_mutex);
    pthread_cond_wait(&condvar, shared_mutex);
    unlock(shared_mutex);
}

const struct fault wait_faults[] = {
    {"scheduler-holds-second-mutex", "deadlock", scheduler_holds_second_mutex},
    {"scheduler-awaits-memory", "stuck-wait", scheduler_awaits_memory},
    {"exit-handler-joins-pool", "stuck-wait", exit_handler_joins_pool},
    {"one-post-too-few", "stuck-wait", one_post_too_few},
    {"barrier-one-short", "stuck-wait", barrier_one_short},
    {"raw-futex", "stuck-wait", raw_futex},
    {"main-has-ended", "stuck-wait", main_has_ended},
    {"condvar-with-handler", "stuck-wait", condvar_with_handler},
    {"semaphore-with-handler", "manual", semaphore_with_handler},
    {"shared-semaphore", "clean", shared_semaphore},
    {"another-is-in-a-system-call", "clean", another_is_in_a_system_call},
    {"woken-by-timer-thread", "clean", woken_by_timer_thread},
    {"wait-has-deadline", "clean", wait_has_deadline},
    {"handler-runs-inside-wait", "clean", handler_runs_inside_wait},
    {"slow-holder", "manual", slow_holder},
    {"cancelled-in-wait", "lock-order", cancelled_in_wait},
    {"alarm-is-pending", "clean", alarm_is_pending},
    {"destroy-with-waiter", "stuck-wait", destroy_with_waiter},
    {"cancelled-and-slow-to-end", "clean", cancelled_and_slow_to_end},
    {"condvars-mutex-is-shared", "clean", condvars_mutex_is_shared},
    {0},
};
