/* Programs whose signal handlers end a wait, cause one, or stop threads. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "faults.h"

static void handle(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static void end_process(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

static void do_nothing(int number)
{
    (void)number;
}

NAMED void idle(void)
{
    lock(&third);
    for (;;)
        pthread_cond_wait(&condvar, &third);
}

static void idles_until_asked_to_stop(void)
{
    const pid_t server = getpid();

    handle(SIGTERM, end_process);
    if (fork() == 0) {
        linger();
        _exit(kill(server, SIGTERM));
    }
    run_thread("worker", idle);
}

static void idles_alone(void)
{
    (void)signal(SIGTERM, end_process);
    run_thread("worker", idle);
}

static pid_t start_idle_child(void)
{
    const pid_t child = fork();

    if (child == 0)
        run_thread("worker", idle);
    return child;
}

static void works_beside_idle_child(void)
{
    const pid_t child = start_idle_child();

    linger();
    linger();
    kill(child, SIGKILL);
    wait(NULL);
}

static void works_then_awaits_idle_child(void)
{
    (void)start_idle_child();
    linger();
    wait(NULL);
}

static void reads_from_idle_child(void)
{
    int ends[2];

    if (pipe(ends) != 0)
        abort();
    (void)start_idle_child();
    (void)!read(ends[0], &(char){0}, 1);
}

static void hang_in_exit(void)
{
    handle(SIGTERM, end_process);
    if (atexit(idle) != 0)
        abort();
}

static void child_hangs_in_exit(void)
{
    const pid_t child = fork();

    if (child == 0) {
        hang_in_exit();
        exit(EXIT_SUCCESS);
    }
    linger();
    linger();
    puts("the parent has finished");
    kill(child, SIGKILL);
}

static void start_timer(int number, void (*handler)(int))
{
    timer_t timer;

    handle(number, handler);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
}

static void awaits_timer(void)
{
    start_timer(SIGRTMIN, end_process);
    idle();
}

static void timer_does_not_help(void)
{
    start_timer(SIGRTMIN, do_nothing);
    idle();
}

/* The program gets out of its deadlock by itself, so the result is a note and the status 0. */
static void alarm_ends_deadlock(void)
{
    handle(SIGALRM, end_process);
    alarm(2);
    run_pair(first_then_second, second_then_first);
}

static void alarm_ends_relock(void)
{
    handle(SIGALRM, end_process);
    alarm(1);
    lock(&first);
    lock(&first);
}

static void alarm_does_not_end_deadlock(void)
{
    handle(SIGALRM, do_nothing);
    alarm(1);
    run_pair(first_then_second, second_then_first);
}

static void exits_with_deadlock(void)
{
    spawn("left", first_then_second);
    spawn("right", second_then_first);
    while (first.__data.__lock < 2 || second.__data.__lock < 2)
        sleep_ns(MILLISECOND);
}

static void exits_with_deadlock_before_alarm(void)
{
    handle(SIGALRM, end_process);
    alarm(1000);
    exits_with_deadlock();
    linger();
    alarm(0);
}

static void fail(int number)
{
    _exit(number);
}

static void watchdog_ends_hang(void)
{
    handle(SIGALRM, fail);
    alarm(1);
    idle();
}

static volatile sig_atomic_t requests;

static void count_request(int number)
{
    (void)number;
    requests++;
}

static void counts_requests_to_stop(void)
{
    handle(SIGTERM, count_request);
    puts("ready");
    (void)fflush(stdout);
    /* If it slept, two signals could arrive as one. */
    while (!requests) {
    }
    linger();
    exit(requests - 1);
}

static void alarm_is_blocked(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    handle(SIGALRM, end_process);
    alarm(1000);
    run_pair(first_then_second, second_then_first);
}

NAMED void relock_first(int number)
{
    (void)number;
    lock(&first);
    unlock(&first);
}

/* Nearly all of its time is spent inside the lock calls. */
NAMED void handler_relocks(void)
{
    handle(SIGALRM, relock_first);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (;;) {
        lock(&first);
        unlock(&first);
    }
}

static void handler_relocks_beside_thread(void)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    spawn("busy", keep_busy);
    sigprocmask(SIG_SETMASK, &old, NULL);
    init_mutex(&first, PTHREAD_MUTEX_ADAPTIVE_NP, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    handler_relocks();
}

enum {
    MUTATORS = 3,
    COLLECTIONS = 300,
};

static sem_t stopped, resumed;
static atomic_bool is_finished;

static void stop_for_collection(int number)
{
    const int saved_errno = errno;

    (void)number;
    sem_post(&stopped);
    while (sem_wait(&resumed) != 0) {
    }
    sem_post(&stopped);
    errno = saved_errno;
}

/* New locks keep it inside the agent, under the agent's own locks. */
static void use_new_locks(void)
{
    pthread_mutex_t pair[2];

    for (size_t i = 0; i < COUNT_OF(pair); i++)
        pthread_mutex_init(&pair[i], NULL);
    nest(&pair[0], &pair[1]);
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        pthread_mutex_destroy(&pair[i]);
}

static void mutate(void)
{
    while (!is_finished)
        use_new_locks();
}

static void await_mutators(void)
{
    for (int i = 0; i < MUTATORS; i++)
        sem_wait(&stopped);
}

/*
 * If a mutator could be stopped while it held a lock of the agent's, there would be a `limit` note.
 */
static void collector_stops_threads(void)
{
    pthread_t mutators[MUTATORS];

    sem_init(&stopped, 0, 0);
    sem_init(&resumed, 0, 0);
    handle(SIGUSR1, stop_for_collection);
    for (int i = 0; i < MUTATORS; i++)
        mutators[i] = spawn("mutator", mutate);
    for (int round = 0; round < COLLECTIONS; round++) {
        for (int i = 0; i < MUTATORS; i++)
            pthread_kill(mutators[i], SIGUSR1);
        await_mutators();
        use_new_locks();
        for (int i = 0; i < MUTATORS; i++)
            sem_post(&resumed);
        await_mutators();
    }
    is_finished = true;
    for (int i = 0; i < MUTATORS; i++)
        join_thread(mutators[i]);
}

static sigjmp_buf restart;

static void jump_out(int number)
{
    siglongjmp(restart, number);
}

/* The action is reset each time, and the agent must neither lose it nor stay in its guard. */
static void handler_jumps_out(void)
{
    static volatile int jumps;
    static pthread_cond_t unused = PTHREAD_COND_INITIALIZER;

    (void)sigsetjmp(restart, true);
    if (jumps++ < 300) {
        sigaction(SIGALRM,
                  &(struct sigaction){.sa_handler = jump_out, .sa_flags = (int)SA_RESETHAND}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        for (;;)
            pthread_cond_signal(&unused);
    }
    unlock(&first);
}

static void save_slowly(int number)
{
    (void)signal(number, SIG_DFL);
    linger();
    end_process(number);
}

/* The sender has gone by the time that the handler is reset. */
static void saves_in_handler(void)
{
    const pid_t server = getpid();

    handle(SIGTERM, save_slowly);
    if (fork() == 0) {
        linger();
        _exit(kill(server, SIGTERM));
    }
    idle();
}

static void alarm_ends_wait_for_child(void)
{
    handle(SIGUSR1, end_process);

    const pid_t child = start_idle_child();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    alarm(2);
    wait(NULL);
    kill(child, SIGUSR1);
    wait(NULL);
}

static void fork_briefly(void)
{
    if (fork() == 0)
        _exit(EXIT_SUCCESS);
    wait(NULL);
}

static void fork_in_handler(int number)
{
    (void)number;
    fork_briefly();
}

/* Most of its time is spent in fork, which is where the signals then land. */
static void handler_interrupts_fork(void)
{
    handle(SIGALRM, fork_in_handler);
    for (int round = 0; round < 100; round++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + round}, NULL);
        fork_briefly();
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    handle(SIGALRM, relock_first);
    lock(&first);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
    for (;;)
        fork_briefly();
}

enum {
    QUEUED_SIGNALS = 20000
};

static atomic_int received;

static void expect_in_order(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_value.sival_int != received++)
        abort();
}

static sem_t delivered;

static void expect_in_order_and_post(int number, siginfo_t *info, void *context)
{
    expect_in_order(number, info, context);
    sem_post(&delivered);
}

/* The sender sleeps between bursts. On a busy machine a yield would cost a time slice each time. */
static void queued_signals_keep_order(void)
{
    sem_init(&delivered, 0, 0);
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = expect_in_order_and_post, .sa_flags = SA_SIGINFO},
              NULL);

    const pthread_t mutator = spawn("mutator", mutate);
    for (int sent = 0; sent < QUEUED_SIGNALS;) {
        for (int burst = 0; burst < 4; burst++)
            sent += pthread_sigqueue(mutator, SIGRTMIN, (union sigval){.sival_int = sent}) == 0;
        while (received < sent)
            sem_wait(&delivered);
    }
    is_finished = true;
    join_thread(mutator);
}

/* The signal comes while the child is still inside fork. */
static void new_child_gets_queued_signal(void)
{
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = expect_in_order, .sa_flags = SA_SIGINFO}, NULL);
    for (int round = 0, status; round < 30; round++) {
        const pid_t child = fork();

        while (child == 0 && !received)
            sched_yield();
        if (child == 0)
            _exit(EXIT_SUCCESS);
        sigqueue(child, SIGRTMIN, (union sigval){.sival_int = 0});
        if (wait(&status) < 0 || status != 0)
            abort();
    }
}

static void fork_and_order(void)
{
    for (int round = 0; round < 200; round++) {
        if (fork() == 0) {
            use_new_locks();
            _exit(EXIT_SUCCESS);
        }
    }
}

/* If a child inherited a lock of the agent's that was held, there would be a `limit` note. */
static void signals_come_during_two_forks(void)
{
    handle(SIGCHLD, do_nothing);
    run_pair(fork_and_order, fork_and_order);
    while (wait(NULL) > 0) {
    }
}

static void crash(int number)
{
    (void)number;
    abort();
}

static int replace_handler(void *unused)
{
    (void)unused;
    return sigaction(SIGUSR1, &(struct sigaction){.sa_handler = crash}, NULL);
}

/* The child shares our memory as one of vfork does, but has its own handlers. */
static void child_sets_own_handler(void)
{
    static _Alignas(16) char stack[1 << 16];

    handle(SIGUSR1, do_nothing);
    clone(replace_handler, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    wait(NULL);
    (void)raise(SIGUSR1);
}

const struct fault signal_faults[] = {
    {"idles-until-asked-to-stop", "clean", idles_until_asked_to_stop},
    {"idles-alone", "manual", idles_alone},
    {"works-beside-idle-child", "note:cut-short", works_beside_idle_child},
    {"works-then-awaits-idle-child", "stuck-wait", works_then_awaits_idle_child},
    {"reads-from-idle-child", "stuck-wait", reads_from_idle_child},
    {"hang-in-exit", "stuck-wait", hang_in_exit},
    {"child-hangs-in-exit", "stuck-wait", child_hangs_in_exit},
    {"saves-in-handler", "clean", saves_in_handler},
    {"alarm-ends-wait-for-child", "clean", alarm_ends_wait_for_child},
    {"handler-interrupts-fork", "self-deadlock", handler_interrupts_fork},
    {"queued-signals-keep-order", "clean", queued_signals_keep_order},
    {"new-child-gets-queued-signal", "clean", new_child_gets_queued_signal},
    {"signals-come-during-two-forks", "clean", signals_come_during_two_forks},
    {"child-sets-own-handler", "clean", child_sets_own_handler},
    {"awaits-timer", "clean", awaits_timer},
    {"timer-does-not-help", "stuck-wait", timer_does_not_help},
    {"alarm-ends-deadlock", "note:deadlock", alarm_ends_deadlock},
    {"alarm-ends-relock", "note:self-deadlock", alarm_ends_relock},
    {"alarm-does-not-end-deadlock", "deadlock", alarm_does_not_end_deadlock},
    {"exits-with-deadlock", "deadlock", exits_with_deadlock},
    {"exits-with-deadlock-before-alarm", "deadlock", exits_with_deadlock_before_alarm},
    {"watchdog-ends-hang", "manual", watchdog_ends_hang},
    {"counts-requests-to-stop", "manual", counts_requests_to_stop},
    {"alarm-is-blocked", "deadlock", alarm_is_blocked},
    {"handler-relocks", "self-deadlock", handler_relocks},
    {"handler-relocks-beside-thread", "self-deadlock", handler_relocks_beside_thread},
    {"collector-stops-threads", "clean", collector_stops_threads},
    {"handler-jumps-out", "bad-unlock", handler_jumps_out},
    {0},
};
