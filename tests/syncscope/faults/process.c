/* Forks, crashes and signals. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "faults.h"

static pthread_mutex_t *held = &first;

static void hold_across_fork(void)
{
    lock(held);
    meet();
    meet();
    unlock(held);
}

static void fork_while_held(void (*in_child)(void))
{
    const pthread_t holder = spawn("holder", hold_across_fork);
    int status;

    meet();
    if (fork() == 0) {
        in_child();
        _exit(EXIT_SUCCESS);
    }
    linger();
    meet();
    join_thread(holder);
    if (wait(&status) < 0 || status != 0)
        abort();
}

static void take_held(void)
{
    lock(held);
    unlock(held);
}

static void take_on_new_thread(void)
{
    spawn("busy", keep_busy);
    run_thread("newcomer", take_held);
}

static void childs_thread_wants_it(void)
{
    fork_while_held(take_on_new_thread);
}

static void use_second(void)
{
    nest(&second, &third);
}

static void child_does_not_want_it(void)
{
    fork_while_held(use_second);
}

static void renew_and_contend(void)
{
    memset(&first, 0, sizeof first);
    lock(&first);

    const pthread_t newcomer = spawn("newcomer", take_held);
    linger();
    unlock(&first);
    join_thread(newcomer);
}

static void child_makes_it_anew(void)
{
    fork_while_held(renew_and_contend);
}

static void shared_with_parent(void)
{
    held = shared_memory(sizeof(pthread_mutex_t));
    init_mutex(held, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_SHARED);
    fork_while_held(take_held);
}

static void lock_second(void)
{
    lock(&second);
}

static void unlock_second(void)
{
    unlock(&second);
}

static void with_fork_handlers(void)
{
    pthread_atfork(lock_second, unlock_second, unlock_second);
    fork_while_held(use_second);
}

/* The grandchild hangs, and its ancestors would run for ever. Each prints its process id. */
static void grandchild_hangs(void)
{
    for (int generation = 0; generation < 2; generation++) {
        printf("%d\n", getpid());
        (void)fflush(stdout);
        if (fork() != 0)
            keep_busy();
        (void)setsid();
    }
    printf("%d\n", getpid());
    (void)fflush(stdout);
    lock(&first);
    lock(&first);
}

static void same_in_three_children(void)
{
    for (volatile int i = 0; i < 3; i++) {
        if (fork() == 0) {
            unlock(&first);
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
    }
}

static void closes_everything(void)
{
    spawn("busy", keep_busy);
    close_range(0, ~0U, 0);
    (void)!chdir("/");
    lock(&first);
    lock(&first);
}

static void forbid_core(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

NAMED void write_to_nowhere(void)
{
    lock(&first);
    *(volatile char *)shared_memory(0) = 1;
}

static void segfault(void)
{
    forbid_core();
    run_thread("crasher", write_to_nowhere);
}

static volatile bool goes_deeper = true;

NAMED void recurse(void) /* NOLINT(misc-no-recursion) */
{
    volatile char frame[4000];

    frame[0] = 0;
    if (goes_deeper)
        recurse();
    frame[1] = frame[0];
}

static void overflow(void)
{
    forbid_core();
    run_thread("crasher", recurse);
}

static void give_up(int number)
{
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void abort_through_own_handler(void)
{
    struct sigaction old;

    forbid_core();
    if (sigaction(SIGABRT, NULL, &old) != 0 || old.sa_handler != SIG_DFL ||
        signal(SIGABRT, give_up) != SIG_DFL)
        return;
    abort();
}

static atomic_int interruptions;

static void lock_in_handler(int number)
{
    (void)number;
    if (pthread_mutex_trylock(&third) == 0)
        unlock(&third);
    interruptions++;
}

static void handler_locks_all_the_time(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = lock_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (interruptions < 2000)
        nest(&first, &second);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void renew_second(void)
{
    memset(&second, 0, sizeof second);
}

static void take_third_then_second(void)
{
    nest(&third, &second);
}

static void fork_on_thread(void)
{
    if (fork() == 0) {
        lock(&third);
        unlock(&third);
        return;
    }
    wait(NULL);
}

static void child_handler_assigns(void)
{
    take_third_then_second();
    pthread_atfork(lock_second, unlock_second, renew_second);
    run_thread("forker", fork_on_thread);
}

static pthread_spinlock_t *shared_spinlock;

static void spin_through(void)
{
    pthread_spin_lock(shared_spinlock);
    pthread_spin_unlock(shared_spinlock);
}

static void parent_keeps_shared_spinlock(void)
{
    shared_spinlock = shared_memory(sizeof *shared_spinlock);
    pthread_spin_init(shared_spinlock, PTHREAD_PROCESS_SHARED);
    pthread_spin_lock(shared_spinlock);
    if (fork() == 0) {
        run_thread("spinner", spin_through);
        _exit(EXIT_SUCCESS);
    }
    linger();
    pthread_spin_unlock(shared_spinlock);
    wait(NULL);
}

static void (*in_early_handler)(void);

static void early_handler(void)
{
    if (in_early_handler)
        in_early_handler();
}

static void register_early(void)
{
    pthread_atfork(early_handler, NULL, NULL);
}

/* It runs before the agent's constructor, as that of a library would. */
__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(void) = register_early;

static void relock_in_early_fork_handler(void)
{
    in_early_handler = lock_second;
    lock_second();
    (void)fork();
}

NAMED void inversion_alone(void)
{
    nest(&first, &second);
    nest(&second, &first);
}

static void inversion_then_thread(void)
{
    inversion_alone();
    run_thread("latecomer", use_second);
}

const struct fault process_faults[] = {
    {"childs-thread-wants-it", "fork-held-lock", childs_thread_wants_it},
    {"child-does-not-want-it", "clean", child_does_not_want_it},
    {"child-makes-it-anew", "clean", child_makes_it_anew},
    {"shared-with-parent", "clean", shared_with_parent},
    {"with-fork-handlers", "clean", with_fork_handlers},
    {"grandchild-hangs", "self-deadlock", grandchild_hangs},
    {"same-in-three-children", "bad-unlock", same_in_three_children},
    {"closes-everything", "self-deadlock", closes_everything},
    {"inversion-alone", "note:lock-order", inversion_alone},
    {"inversion-then-thread", "lock-order", inversion_then_thread},
    {"segfault", "note:crash", segfault},
    {"overflow", "note:crash", overflow},
    {"abort-through-own-handler", "note:crash", abort_through_own_handler},
    {"handler-locks-all-the-time", "clean", handler_locks_all_the_time},
    {"child-handler-assigns", "clean", child_handler_assigns},
    {"parent-keeps-shared-spinlock", "clean", parent_keeps_shared_spinlock},
    {"relock-in-early-fork-handler", "self-deadlock", relock_in_early_fork_handler},
    {0},
};
