#include "host/relay.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sync/microlock.h>

#include "support/system.h"

/* Two calls of kill() that are so close are one request, even on a busy machine. */
#define SAME_REQUEST (50 * MILLISECOND)

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static volatile sig_atomic_t listener_id, program_id_in_front;

static pid_t witness_id;

static sync_microlock_t program_lock;
static pid_t program_id SYNC_GUARDED_BY(program_lock); /* or 0 */
static atomic_bool was_asked_to_stop;

void relay_add_signals(sigset_t *set)
{
    sigaddset(set, REQUEST_SIGNAL);
    sigaddset(set, WITNESSED_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(set, passed_signals[i]);
}

/*
 * What the terminal sends has reached the program too, but for a hangup, which goes to the
 * session's leader alone. And what the program sends us is not for itself.
 */
static void ask_listener(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;

    (void)context;
    if (info->si_code <= 0 ? info->si_pid != program_id_in_front
                           : number == SIGHUP && getsid(0) == getpid())
        (void)sigqueue(listener_id, REQUEST_SIGNAL, (union sigval){.sival_int = number});
    errno = saved_errno;
}

static void tell_listener(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;

    (void)context;
    (void)sigqueue(listener_id, number, info->si_value);
    errno = saved_errno;
}

/* Without it, a signal for the group reaches the program twice. */
static void start_witness(const char *path)
{
    const pid_t front = getpid();

    witness_id = fork();
    if (witness_id != 0)
        return;
    (void)close_range(0, ~0U, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == front)
        (void)execle(path, "signal-witness", NULL, (char *[]){NULL});
    _exit(EXIT_FAILURE);
}

void relay_start_in_front(pid_t listener, pid_t program, const char *witness)
{
    struct sigaction action = {.sa_sigaction = ask_listener, .sa_flags = SA_SIGINFO | SA_RESTART};

    listener_id = listener;
    program_id_in_front = program;
    start_witness(witness);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaction(passed_signals[i], &action, NULL);
    action.sa_sigaction = tell_listener;
    sigaction(WITNESSED_SIGNAL, &action, NULL);
}

void relay_stop_in_front(void)
{
    if (witness_id > 0 && kill(witness_id, SIGKILL) == 0)
        (void)waitpid(witness_id, NULL, 0);
}

static void note_signal(int number)
{
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        atomic_store_explicit(&was_asked_to_stop, true, memory_order_relaxed);
}

/* What the listener knows of one signal. The times are 0 if there is none. */
static struct signal_state {
    int64_t requested; /* and not yet dealt with */
    int64_t sent_to_group;
    bool is_passed_on; /* since then, to a program that has left the group */
} states[NSIG];

static void pass_on(int number)
{
    struct signal_state *state = &states[number];
    const bool group_had_it = state->sent_to_group >= state->requested - SAME_REQUEST;

    sync_microlock_lock(&program_lock);
    if (program_id && !(group_had_it && (state->is_passed_on || getpgid(program_id) == getpgrp())))
        (void)kill(program_id, number);
    sync_microlock_unlock(&program_lock);
    state->is_passed_on = true;
    state->requested = 0;
}

/* Returns 0 if there is none. */
static int oldest_request(void)
{
    int oldest = 0;

    for (int number = 1; number < NSIG; number++) {
        if (states[number].requested &&
            (!oldest || states[number].requested < states[oldest].requested))
            oldest = number;
    }
    return oldest;
}

static void *serve_requests(void *unused)
{
    sigset_t awaited;
    siginfo_t info;

    sigemptyset(&awaited);
    relay_add_signals(&awaited);
    for (;;) {
        const int due = oldest_request();
        const int64_t left = states[due].requested + SAME_REQUEST - now_ns();
        const int arrived =
            sigtimedwait(&awaited, &info, due ? &(struct timespec){0, left > 0 ? left : 0} : NULL);
        const int number = arrived >= SIGRTMIN ? info.si_value.sival_int : arrived;

        if (arrived < 0 && errno == EAGAIN)
            pass_on(due);
        if (number <= 0 || number >= NSIG)
            continue;
        note_signal(number);
        if (arrived == WITNESSED_SIGNAL)
            states[number] = (struct signal_state){states[number].requested, now_ns(), false};
        else if (arrived == REQUEST_SIGNAL && !states[number].requested)
            states[number].requested = now_ns();
    }
    return unused;
}

void relay_start_in_listener(pid_t program)
{
    sync_microlock_lock(&program_lock);
    program_id = program;
    sync_microlock_unlock(&program_lock);
    (void)start_thread(serve_requests, NULL);
}

void relay_forget_program(void)
{
    sync_microlock_lock(&program_lock);
    program_id = 0;
    sync_microlock_unlock(&program_lock);
}

/* The thread may not have taken a signal yet that has already ended the program. */
bool relay_was_asked_to_stop(void)
{
    sigset_t pending;

    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++) {
        if (sigismember(&pending, passed_signals[i]))
            note_signal(passed_signals[i]);
    }
    return atomic_load_explicit(&was_asked_to_stop, memory_order_relaxed);
}
