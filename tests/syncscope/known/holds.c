/* Usage: holds CASE. Programs whose holders spend their time in known ways. See check-holds. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/system.h"

/* The empty statement keeps the function on the stack until it returns. */
#define NAMED(name, body)                               \
    static __attribute__((noinline)) void name(void)    \
    {                                                   \
        body;                                           \
        __asm__ volatile("" : : "r"(#name) : "memory"); \
    }

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

static void *pass_through(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

/* Runs `work` with the mutex held, while that many other threads wait for it. */
static inline __attribute__((always_inline)) void hold_against(pthread_mutex_t *mutex, int waiters,
                                                               void (*work)(void))
{
    pthread_t threads[8];

    pthread_mutex_lock(mutex);
    for (int i = 0; i < waiters; i++)
        threads[i] = start_thread(pass_through, mutex);
    work();
    pthread_mutex_unlock(mutex);
    for (int i = 0; i < waiters; i++)
        join_thread(threads[i]);
}

static inline __attribute__((always_inline)) void spin_for(int64_t duration)
{
    const int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration;

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
}

NAMED(slow_read, sleep_ns(90 * MILLISECOND))
NAMED(quick_read, sleep_ns(10 * MILLISECOND))
NAMED(crunch, spin_for(50 * MILLISECOND))
NAMED(read_and_crunch, quick_read(); slow_read(); crunch())
NAMED(refill, hold_against(&outer, 1, read_and_crunch))
NAMED(inside, for (int i = 0; i < 6; i++) refill())

NAMED(root_cause, sem_post(&is_held); sleep_ns(400 * MILLISECOND))
NAMED(hold_inner, hold_against(&inner, 0, root_cause))
NAMED(wait_for_inner, pass_through(&inner))
NAMED(hold_outer, hold_against(&outer, 2, wait_for_inner))

static void *run_hold_inner(void *unused)
{
    hold_inner();
    return unused;
}

static void chain(void)
{
    const pthread_t thread = start_thread(run_hold_inner, NULL);

    sem_wait(&is_held);
    hold_outer();
    join_thread(thread);
}

/* A signal, or a stop by a debugger, would make each of these fail. */
static void make_fragile_calls(void)
{
    const struct timespec moment = {.tv_nsec = MILLISECOND};
    const int events = epoll_create1(0);
    sigset_t signals;

    sigemptyset(&signals);
    for (int i = 0; i < 80; i++) {
        if (epoll_wait(events, &(struct epoll_event){0}, 1, 1) != 0 || poll(NULL, 0, 1) != 0 ||
            nanosleep(&moment, NULL) != 0 ||
            (sigtimedwait(&signals, NULL, &moment) < 0 && errno != EAGAIN))
            die(1, "a call failed: %s", strerror(errno));
        spin_for(MILLISECOND);
    }
}

NAMED(fragile, hold_against(&outer, 1, make_fragile_calls))

static _Atomic bool is_over;

static void *keep_busy(void *unused)
{
    while (!atomic_load_explicit(&is_over, memory_order_relaxed)) {
    }
    return unused;
}

NAMED(sleep_long, sleep_ns(600 * MILLISECOND))
NAMED(hold_while_busy, hold_against(&outer, 6, sleep_long))
NAMED(hold_while_idle, hold_against(&inner, 1, sleep_long))

static void ranking(void)
{
    pthread_t *threads = allocate((size_t)core_count(), sizeof *threads);

    hold_while_idle();
    for (int i = 0; i < core_count(); i++)
        threads[i] = start_thread(keep_busy, NULL);
    hold_while_busy();
    atomic_store_explicit(&is_over, true, memory_order_relaxed);
    for (int i = 0; i < core_count(); i++)
        join_thread(threads[i]);
}

NAMED(studied_hold, pthread_mutex_lock(&outer); sleep_ns(5 * MILLISECOND);
      pthread_mutex_unlock(&outer))

static void *take_turns(void *unused)
{
    for (int i = 0; i < 30; i++) {
        studied_hold();
        sleep_ns(MILLISECOND);
    }
    return unused;
}

static void saturated(void)
{
    const pthread_t threads[] = {start_thread(take_turns, NULL), start_thread(take_turns, NULL)};

    take_turns(NULL);
    join_thread(threads[0]);
    join_thread(threads[1]);
}

static void *print_nothing(void *unused)
{
    flockfile(stdout);
    funlockfile(stdout);
    return unused;
}

static void stream(void)
{
    flockfile(stdout);

    const pthread_t thread = start_thread(print_nothing, NULL);
    sleep_long();
    funlockfile(stdout);
    join_thread(thread);
}

NAMED(hold_early, hold_against(&inner, 1, quick_read))
NAMED(hold_across, hold_against(&outer, 1, sleep_long))

/* It prints the times, since the Unix epoch, at which each of the two holds had ended. */
static void warm_up(void)
{
    hold_early();

    const int64_t early = clock_ns(CLOCK_REALTIME);
    hold_across();
    printf("[%lld, %lld]\n", (long long)early, (long long)clock_ns(CLOCK_REALTIME));
}

static void *keep_outer(void *unused)
{
    pthread_mutex_lock(&outer);
    sem_post(&is_held);
    pause();
    return unused;
}

static void never_unlocks(void)
{
    start_thread(keep_outer, NULL);
    sem_wait(&is_held);
    pass_through(&outer);
}

static void install_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) !=
            0)
        die(1, "no filter: %s", strerror(errno));
}

NAMED(sandboxed, install_filter(); refill())

static void launcher(void)
{
    install_filter();
    execl("/proc/self/exe", "holds", "refill", NULL);
    die(1, "no exec: %s", strerror(errno));
}

/* Its futex and its stack point to each other as those of a waiter in Abseil do. */
static void lookalike(void)
{
    static _Alignas(256) volatile uintptr_t record[9] = {12345};
    static uintptr_t mutex = 0x1004;
    volatile uintptr_t frame[6] = {(uintptr_t)&mutex, [5] = (uintptr_t)record};

    record[4] = (uintptr_t)&frame[1];
    (void)syscall(SYS_futex, &record[8], FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 1});
    record[4] = 0;
}

NAMED(brief_hold, hold_against(&outer, 1, quick_read))

static void processes(void)
{
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            brief_hold();
            exit(0);
        }
        (void)wait(NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"inside", inside},       {"chain", chain},
                 {"fragile", fragile},     {"ranking", ranking},
                 {"saturated", saturated}, {"stream", stream},
                 {"warm-up", warm_up},     {"never-unlocks", never_unlocks},
                 {"sandboxed", sandboxed}, {"launcher", launcher},
                 {"refill", refill},       {"lookalike", lookalike},
                 {"processes", processes}};

    sem_init(&is_held, 0, 0);
    for (size_t i = 0; argc == 2 && i < COUNT_OF(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    die(2, "no such case");
}
