/* Programs that are healthy, or at least are in no deadlock. */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <sync/mutex.h>

#include "tests/syncscope/stuck/stuck.h"

static sem_t permits;

static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static _Atomic bool is_awaiting;

NAMED void await_condvar(void)
{
    pthread_mutex_lock(&first);
    is_awaiting = true;
    for (;;)
        pthread_cond_wait(&work, &first);
}

NAMED void await_semaphore(void)
{
    sem_wait(&permits);
}

NAMED void await_barrier(void)
{
    static pthread_barrier_t start;

    pthread_barrier_init(&start, NULL, 2);
    pthread_barrier_wait(&start);
}

static void idle_condvar(void)
{
    spawn("ticker", tick);
    await_condvar();
}

static void idle_semaphore(void)
{
    sem_init(&permits, 0, 0);
    spawn("ticker", tick);
    await_semaphore();
}

static void idle_barrier(void)
{
    spawn("ticker", tick);
    await_barrier();
}

static void all_blocked(void)
{
    sem_init(&permits, 0, 0);
    for (int i = 0; i < 16; i++)
        spawn("worker", await_condvar);
    spawn("left", await_semaphore);
    pthread_join(spawn("worker", await_condvar), NULL);
}

static void idle_until_stopped(void)
{
    MUST(signal(SIGTERM, _exit) != SIG_ERR);
    await_condvar();
}

NAMED void second_then_first_with_timeout(void)
{
    pthread_mutex_lock(&second);
    meet();
    pthread_mutex_timedlock(&first, &(struct timespec){time(NULL) + 1000, 0});
}

static void cycle_with_timeout(void)
{
    run_pair(first_then_second, second_then_first_with_timeout);
}

NAMED void lock_first(void)
{
    pthread_mutex_lock(&first);
}

NAMED void compute(void)
{
    for (volatile unsigned count = 0;; count++) {
    }
}

static void holder_computes(void)
{
    pthread_mutex_lock(&first);
    spawn("left", lock_first);
    spawn("left", lock_first);
    compute();
}

static void park_a_worker(void)
{
    spawn("left", lock_first);
    tick();
}

static void fork_again(void)
{
    pthread_mutex_lock(&first);
    fork_to(park_a_worker);
}

/* The mutex names a thread that has gone, but the daemon's main thread is that one's successor. */
static void daemon_holds_mutex(void)
{
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    const pid_t parent = fork_to(fork_again);
    while (waitpid(parent, NULL, WNOHANG) == 0)
        sleep_ns(MILLISECOND);
    sigwaitinfo(&(sigset_t){0}, NULL);
}

NAMED void retry(void)
{
    while (pthread_mutex_trylock(&first) != 0)
        usleep(100000);
}

static void retry_for_ever(void)
{
    lock_first();
    retry();
}

/* These take their locks in an order that looks circular if they are read at different moments. */
NAMED void churn(void)
{
    static sync_mutex_t third;
    static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

    for (;;) {
        pthread_mutex_lock(&first);
        sleep_ns(50 * MICROSECOND);
        pthread_mutex_unlock(&first);
        pthread_mutex_lock(&second);
        flockfile(stdout);
        sleep_ns(50 * MICROSECOND);
        funlockfile(stdout);
        pthread_mutex_unlock(&second);
        sync_mutex_lock(&third);
        sleep_ns(50 * MICROSECOND);
        sync_mutex_unlock(&third);
        pthread_rwlock_wrlock(&table);
        sleep_ns(50 * MICROSECOND);
        pthread_rwlock_unlock(&table);
    }
}

static void churn_briefly(void)
{
    pthread_mutex_lock(&first);
    sleep_ns(50 * MICROSECOND);
    pthread_mutex_unlock(&first);
    flockfile(stdout);
    sleep_ns(MILLISECOND);
    funlockfile(stdout);
}

static void pass_inheriting_mutex(void)
{
    for (;;) {
        pthread_mutex_lock(&first);
        pthread_mutex_unlock(&first);
    }
}

static void busy_inheriting(void)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    MUST(pthread_mutex_init(&first, &attributes) == 0);
    for (int i = 0; i < 3; i++)
        spawn("worker", pass_inheriting_mutex);
    pass_inheriting_mutex();
}

static pthread_mutex_t slots[4];

NAMED void lock_next_slot(void)
{
    static _Atomic size_t next;

    pthread_mutex_lock(&slots[next++]);
}

static void waits_at_one_line(void)
{
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        pthread_mutex_lock(&slots[i]);
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        spawn("worker", lock_next_slot);
    tick();
}

NAMED void destroy_awaited_condvar(void)
{
    spawn("ticker", tick);
    spawn("left", await_condvar);
    while (!is_awaiting || pthread_mutex_trylock(&first) != 0)
        sleep_ns(MILLISECOND);
    pthread_cond_destroy(&work);
}

static void busy(void)
{
    for (int i = 0; i < 8; i++)
        spawn("worker", churn);
    for (;;)
        pthread_join(spawn("brief", churn_briefly), NULL);
}

/* A debugger's attach would end each of these calls early. Their threads never return from them. */
static int ends[2];

static void fill_pipe(void)
{
    static char text[1 << 20];

    die(1, "write gave %zd", write(ends[1], text, sizeof text));
}

static void wait_in_epoll(void)
{
    die(1, "epoll_wait gave %d", epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1));
}

static void wait_for_signal(void)
{
    sigset_t none;

    sigemptyset(&none);
    die(1, "sigwaitinfo gave %d", sigwaitinfo(&none, NULL));
}

static void receive_with_timeout(void)
{
    int sockets[2];

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 &&
         setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1000, 0},
                    sizeof(struct timeval)) == 0);
    die(1, "recv gave %zd", recv(sockets[0], &(char){0}, 1, 0));
}

/* This one is running, in a call that any signal cuts short. */
static void read_zeros(void)
{
    static char zeros[1 << 24];
    const int file = open("/dev/zero", O_RDONLY);

    for (;;)
        MUST(read(file, zeros, sizeof zeros) == sizeof zeros);
}

static void fragile_calls(void)
{
    MUST(pipe(ends) == 0);
    spawn("writer", fill_pipe);
    spawn("epoll", wait_in_epoll);
    spawn("signals", wait_for_signal);
    spawn("socket", receive_with_timeout);
    read_zeros();
}

const struct stuck_case quiet_cases[] = {
    {"idle-condvar", 1, "clean", "csp", "waits for condvar work, in await_condvar", idle_condvar},
    {"idle-semaphore", 1, "clean", "csp", "waits for semaphore permits, in await_semaphore",
     idle_semaphore},
    {"idle-barrier", 1, "clean", "csp", "waits for barrier start, in await_barrier", idle_barrier},
    {"idle-until-stopped", 1, "clean", "", "No deadlock", idle_until_stopped},
    {"all-blocked", 19, "note:stuck-wait", "", "probably .*\"left\" waits on semaphore permits",
     all_blocked},
    {"cycle-with-timeout", 2, "note:stall", "csp", "waits for mutex", cycle_with_timeout},
    {"holder-computes", 2, "note:stall", "cs",
     "like 1 other thread, waits for mutex first, which the main thread holds; and the main thread "
     "is running",
     holder_computes},
    {"daemon-holds-mutex", 2, "note:stall", "s", "mutex first, .* since before a fork",
     daemon_holds_mutex},
    {"retry-for-ever", 0, "manual", "", "", retry_for_ever},
    {"busy", 0, "manual", "", "", busy},
    {"fragile-calls", 4, "manual", "", "", fragile_calls},
    {"busy-inheriting", 0, "manual", "", "", busy_inheriting},
    {"waits-at-one-line", 4, "note:stall", "", "mutex slots", waits_at_one_line},
    {"destroy-awaited-condvar", 2, "note:stall", "c", "waits to destroy condvar work",
     destroy_awaited_condvar},
    {0},
};
