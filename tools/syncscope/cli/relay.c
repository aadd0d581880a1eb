#include "cli/relay.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include <sync/microlock.h>

#include "support/system.h"

/* Two calls of kill() that are so close are one request, even on a busy machine. */
#define SAME_REQUEST (50 * MILLISECOND)
#define REQUEST_SIGNAL SIGRTMIN

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static volatile sig_atomic_t listener_id, program_id_in_front;

static sync_microlock_t program_lock;
static pid_t program_id SYNC_GUARDED_BY(program_lock); /* or 0 */
static atomic_bool was_asked_to_stop;

void relay_add_signals(sigset_t *set)
{
    sigaddset(set, REQUEST_SIGNAL);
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

void relay_start_in_front(pid_t listener, pid_t program)
{
    const struct sigaction action = {.sa_sigaction = ask_listener,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};

    listener_id = listener;
    program_id_in_front = program;
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaction(passed_signals[i], &action, NULL);
}

static void note_signal(int number)
{
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        atomic_store_explicit(&was_asked_to_stop, true, memory_order_relaxed);
}

/* What the listener knows of one signal's last sending to the group. */
struct group_signal {
    int64_t time;
    bool is_passed_on; /* to a program that has left the group */
};

static void pass_on(int number, struct group_signal *last)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    if (now_ns() - last->time > SAME_REQUEST &&
        sigtimedwait(&only, NULL, &(struct timespec){0, SAME_REQUEST}) == number)
        *last = (struct group_signal){now_ns(), false};

    const bool group_had_it = now_ns() - last->time <= SAME_REQUEST;
    sync_microlock_lock(&program_lock);
    if (program_id && !(group_had_it && (last->is_passed_on || getpgid(program_id) == getpgrp())))
        (void)kill(program_id, number);
    sync_microlock_unlock(&program_lock);
    last->is_passed_on = true;
}

static void *serve_requests(void *unused)
{
    static struct group_signal last[NSIG];
    sigset_t awaited;
    siginfo_t info;

    sigemptyset(&awaited);
    relay_add_signals(&awaited);
    for (;;) {
        const int arrived = sigwaitinfo(&awaited, &info);
        const int number = arrived == REQUEST_SIGNAL ? info.si_value.sival_int : arrived;

        if (number <= 0 || number >= NSIG)
            continue;
        note_signal(number);
        if (arrived == REQUEST_SIGNAL)
            pass_on(number, &last[number]);
        else
            last[number] = (struct group_signal){now_ns(), false};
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
