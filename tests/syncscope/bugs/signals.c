/* Programs whose threads send one another signals. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "bugs.h"

static atomic_int handled;
static int payload;
static sem_t stopped;

static void count_signal(int number)
{
    (void)number;
    handled++;
}

static void handle(int number, void (*handler)(int), int flags)
{
    REQUIRE(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags},
                      NULL) == 0);
}

/* Returns the set of that one signal. */
static sigset_t block(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

static sigset_t no_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    return set;
}

static void signal_and_join(void (*function)(void))
{
    const pthread_t thread = spawn(function);

    payload = 1;
    REQUIRE(pthread_kill(thread, SIGUSR1) == 0);
    join(thread);
}

/* The signal may come between the test and the wait. */
static void pause_for_signal(void)
{
    const sigset_t none = no_signals();

    if (is_fixed)
        (void)block(SIGUSR1);
    while (!handled)
        (void)(is_fixed ? sigsuspend(&none) : pause());
    REQUIRE(payload == 1);
}

static void signal_before_pause(void)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    signal_and_join(pause_for_signal);
}

static void poll_for_signal(void)
{
    const sigset_t none = no_signals();

    if (is_fixed)
        (void)block(SIGUSR1);
    while (!handled)
        REQUIRE(ppoll(NULL, 0, NULL, &none) == -1 && errno == EINTR);
}

static void signal_before_poll(void)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    signal_and_join(poll_for_signal);
}

static int ends[2];

static void read_byte(void)
{
    REQUIRE(read(ends[0], &(char){0}, 1) == 1);
}

static void interrupted_read(void)
{
    handle(SIGUSR1, count_signal, is_fixed ? SA_RESTART : 0);
    REQUIRE(pipe(ends) == 0);

    const pthread_t reader = spawn(read_byte);
    REQUIRE(pthread_kill(reader, SIGUSR1) == 0 && write(ends[1], "x", 1) == 1);
    join(reader);
}

static void sleep_in_full(void)
{
    struct timespec left = {5, 0};

    while (nanosleep(&left, &left) != 0)
        REQUIRE(is_fixed && errno == EINTR && left.tv_sec >= 4);
}

static void interrupted_sleep(void)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    signal_and_join(sleep_in_full);
}

static void take_two(void)
{
    const sigset_t set = block(is_fixed ? SIGRTMIN : SIGUSR1);
    int number;

    for (int i = 0; i < 2; i++)
        REQUIRE(sigwait(&set, &number) == 0 && sigismember(&set, number) && payload == 1);
}

/* Two standard signals that are pending together count as one. */
static void merged_signals(void)
{
    const int number = is_fixed ? SIGRTMIN : SIGUSR1;

    (void)block(number);

    const pthread_t taker = spawn(take_two);
    payload = 1;
    REQUIRE(kill(getpid(), number) == 0);
    usleep(1000);
    REQUIRE(kill(getpid(), number) == 0);
    join(taker);
}

static void read_signal(void)
{
    const sigset_t set = block(SIGUSR1);
    const int descriptor = signalfd(-1, &set, 0);
    struct signalfd_siginfo info;

    REQUIRE(read(descriptor, &info, sizeof info) == sizeof info && info.ssi_signo == SIGUSR1);
}

static void signal_descriptor(void)
{
    (void)block(SIGUSR1);
    signal_and_join(read_signal);
}

static void stop_until_resumed(int number)
{
    const sigset_t none = no_signals();

    (void)number;
    sem_post(&stopped);
    while (!handled)
        sigsuspend(&none);
}

static void lock_once(void)
{
    LOCKED(&mutex, payload++);
    while (!handled)
        usleep(1000);
}

/* A collector stops a thread, which may hold the lock that the collector then needs. */
static void stops_holder(void)
{
    handle(SIGUSR1, stop_until_resumed, SA_RESTART);
    handle(SIGUSR2, count_signal, SA_RESTART);
    sem_init(&stopped, 0, 0);
    (void)block(SIGUSR2);

    const pthread_t mutator = spawn(lock_once);
    if (is_fixed)
        pthread_mutex_lock(&mutex);
    REQUIRE(pthread_kill(mutator, SIGUSR1) == 0 && sem_wait(&stopped) == 0);
    if (!is_fixed)
        pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    REQUIRE(pthread_kill(mutator, SIGUSR2) == 0);
    join(mutator);
}

static void ask_to_stop(void)
{
    sleep(1);
    REQUIRE(kill(getpid(), SIGUSR1) == 0);
}

/* Linux gives a signal for the process to the main thread, if that will take it. */
static void main_pauses(void)
{
    handle(SIGUSR1, count_signal, 0);

    const pthread_t sender = spawn(ask_to_stop);
    pause();
    join(sender);
}

static void main_waits(void)
{
    handle(SIGUSR1, count_signal, 0);

    const pthread_t sender = spawn(ask_to_stop);
    const sigset_t set = block(SIGUSR1);
    REQUIRE(sigwaitinfo(&set, NULL) == SIGUSR1 && !handled);
    join(sender);
}

static void poll_with_signal_masked(void)
{
    sigset_t set = no_signals();

    sigaddset(&set, SIGUSR1);
    REQUIRE(ppoll(&(struct pollfd){ends[0], .events = POLLIN}, 1, NULL, &set) == 1 && handled == 1);
}

static void masked_poll(void)
{
    handle(SIGUSR1, count_signal, 0);
    REQUIRE(pipe(ends) == 0);

    const pthread_t poller = spawn(poll_with_signal_masked);
    sleep(1);
    REQUIRE(pthread_kill(poller, SIGUSR1) == 0);
    sleep(1);
    REQUIRE(!handled && write(ends[1], "x", 1) == 1);
    join(poller);
}

static void do_nothing(void)
{
}

/* The timer is real, so this is no hang, and cannot be explored. */
static void waits_for_alarm(void)
{
    const sigset_t set = block(SIGALRM);

    join(spawn(do_nothing));
    alarm(100);
    (void)sigwaitinfo(&set, NULL);
}

static volatile sig_atomic_t is_busy;

static void require_idle(int number)
{
    (void)number;
    REQUIRE(!is_busy);
}

static void work_with_signal_blocked(void)
{
    is_busy = !is_fixed;
    (void)block(SIGUSR1);
    is_busy = true;
}

static void masks_too_late(void)
{
    handle(SIGUSR1, require_idle, 0);
    signal_and_join(work_with_signal_blocked);
}

const struct bug signal_bugs[] = {
    {"main-pauses", "clean", main_pauses},
    {"main-waits", "clean", main_waits},
    {"masked-poll", "clean", masked_poll},
    {"waits-for-alarm", "stop", waits_for_alarm},
    {"masks-too-late", "crash", masks_too_late},
    {"signal-before-poll", "stuck-wait", signal_before_poll},
    {"interrupted-read", "crash", interrupted_read},
    {"interrupted-sleep", "crash", interrupted_sleep},
    {"merged-signals", "stuck-wait", merged_signals},
    {"stops-holder", "stuck-wait", stops_holder},
    {"signal-descriptor", "clean", signal_descriptor},
    {"signal-before-pause", "stuck-wait", signal_before_pause},
    {0},
};
