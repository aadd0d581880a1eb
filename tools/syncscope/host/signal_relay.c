/* The signal handlers of the foreground process, and the supervisor's thread that forwards. */
#include "host/signal_relay.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sync/microlock.h>

#include "support/system.h"

/* The same signal twice within this time is one request. It allows for a busy machine. */
#define MERGE_WINDOW (50 * MILLISECOND)

static const int forwarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                        SIGUSR1, SIGUSR2, SIGALRM};

/* Used in the foreground process. */
static volatile sig_atomic_t supervisor_id, program_id_in_foreground;
static pid_t witness_id;

/* Used in the supervisor. */
static sync_microlock_t program_lock;
static pid_t program_id SYNC_GUARDED_BY(program_lock); /* 0 once it is about to be reaped */
static atomic_bool was_asked_to_stop;

void relay_add_signals(sigset_t *set)
{
    sigaddset(set, FORWARD_SIGNAL);
    sigaddset(set, GROUP_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        sigaddset(set, forwarded_signals[i]);
}

/*
 * Signals from the kernel are not forwarded, since the terminal sends them to the program too. The
 * exception is a hangup, which only the session leader gets. A signal that the program itself sent
 * to the command is not sent back to it.
 */
static void on_own_signal(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;

    (void)context;
    if (info->si_code <= 0 ? info->si_pid != program_id_in_foreground
                           : number == SIGHUP && getsid(0) == getpid())
        (void)sigqueue(supervisor_id, FORWARD_SIGNAL, (union sigval){.sival_int = number});
    errno = saved_errno;
}

static void on_witness_report(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;

    (void)context;
    (void)sigqueue(supervisor_id, number, info->si_value);
    errno = saved_errno;
}

/* If this fails, the only harm is that a signal to the group reaches the program twice. */
static void start_witness(const char *path)
{
    const pid_t parent = getpid();

    witness_id = fork();
    if (witness_id != 0)
        return;
    (void)close_range(0, ~0U, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        (void)execle(path, "signal-witness", NULL, (char *[]){NULL});
    _exit(EXIT_FAILURE);
}

void relay_start_in_foreground(pid_t supervisor, pid_t program, const char *witness)
{
    struct sigaction action = {.sa_sigaction = on_own_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    supervisor_id = supervisor;
    program_id_in_foreground = program;
    start_witness(witness);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        sigaction(forwarded_signals[i], &action, NULL);
    action.sa_sigaction = on_witness_report;
    sigaction(GROUP_SIGNAL, &action, NULL);
}

void relay_stop_in_foreground(void)
{
    if (witness_id > 0 && kill(witness_id, SIGKILL) == 0)
        (void)waitpid(witness_id, NULL, 0);
}

static void note_signal(int number)
{
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        atomic_store_explicit(&was_asked_to_stop, true, memory_order_relaxed);
}

/* What the supervisor knows about each signal. A time is 0 if that has not happened. */
static struct signal_state {
    int64_t requested;     /* when the foreground process got it, if that is still to be handled */
    int64_t sent_to_group; /* when signal-witness last got it */
    bool is_forwarded;     /* since then. A program that has left the group needs it once. */
} states[NSIG];

static void forward(int number)
{
    struct signal_state *state = &states[number];
    const bool group_had_it = state->sent_to_group >= state->requested - MERGE_WINDOW;

    sync_microlock_lock(&program_lock);
    if (program_id && !(group_had_it && (state->is_forwarded || getpgid(program_id) == getpgrp())))
        (void)kill(program_id, number);
    sync_microlock_unlock(&program_lock);
    state->is_forwarded = true;
    state->requested = 0;
}

/* The signal whose request has waited longest, or 0 if none is waiting. */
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

/* Each request waits for MERGE_WINDOW, in case signal-witness reports the same signal. */
static void *serve_requests(void *unused)
{
    sigset_t awaited;
    siginfo_t info;

    sigemptyset(&awaited);
    relay_add_signals(&awaited);
    for (;;) {
        const int due = oldest_request();
        const int64_t left = states[due].requested + MERGE_WINDOW - now_ns();
        const int arrived =
            sigtimedwait(&awaited, &info, due ? &(struct timespec){0, left > 0 ? left : 0} : NULL);
        const int number = arrived >= SIGRTMIN ? info.si_value.sival_int : arrived;

        if (arrived < 0 && errno == EAGAIN)
            forward(due);
        if (number <= 0 || number >= NSIG)
            continue;
        note_signal(number);
        if (arrived == GROUP_SIGNAL)
            states[number] = (struct signal_state){states[number].requested, now_ns(), false};
        else if (arrived == FORWARD_SIGNAL && !states[number].requested)
            states[number].requested = now_ns();
    }
    return unused;
}

void relay_start_in_supervisor(pid_t program)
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

/* A signal to the group can end the program before the relay's thread has dequeued it. */
bool relay_was_asked_to_stop(void)
{
    sigset_t pending;

    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++) {
        if (sigismember(&pending, forwarded_signals[i]))
            note_signal(forwarded_signals[i]);
    }
    return atomic_load_explicit(&was_asked_to_stop, memory_order_relaxed);
}
