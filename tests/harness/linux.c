/* What the harness asks of Linux about threads, and does with signals. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/harness/harness.h"

pid_t own_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

bool is_entry_of(const sync_parked_thread_t *entry, const struct task *task)
{
    return pthread_equal(entry->thread, task->thread);
}

bool kernel_says_asleep(pid_t id)
{
    char text[256] = "";

    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
    const int file = open(text, O_RDONLY);
    const ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
    close(file);
    if (length < 0)
        return false;
    text[length] = '\0';
    return strstr(text, ") S ") != NULL;
}

static void ignore(int signal)
{
    (void)signal;
}

void interrupt(struct task *task)
{
    const struct sigaction action = {.sa_handler = ignore};

    await_asleep(task);
    const unsigned sleeps = task->sleeps;
    sigaction(SIGUSR1, &action, NULL);
    pthread_kill(task->thread, SIGUSR1);
    while (task->sleeps == sleeps)
        sched_yield();
}

static void stop_in_handler(int signal)
{
    (void)signal;
    stop_here();
}

void hold_in_handler(struct task *task)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = stop_in_handler}, NULL);
    pthread_kill(task->thread, SIGUSR2);
    await_stopped(task);
}
