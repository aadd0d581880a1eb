/* Starts a thread, and watches it from outside until it is blocked. */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include "subject.h"

static bool is_in_futex(pid_t id)
{
    char text[64];

    (void)snprintf(text, sizeof text, "/proc/%d/syscall", id);

    const int file = open(text, O_RDONLY);
    const ssize_t length = read(file, text, sizeof text - 1);
    if (length <= 0)
        die(EXIT_FAILURE, "thread %d ended without blocking", id);
    close(file);
    text[length] = '\0';
    return strtol(text, NULL, 10) == SYS_futex;
}

/* No other thread of ours is running, so the futex cannot be a contended lock of the agent's. */
void await_asleep(pid_t id)
{
    while (!is_in_futex(id))
        sched_yield();
}

/* 20 ms of CPU time is far more than the agent uses before the thread starts to spin. */
static void await_spinning(pthread_t thread)
{
    clockid_t clock;

    pthread_getcpuclockid(thread, &clock);
    for (const int64_t start = clock_ns(clock); clock_ns(clock) - start < 20 * MILLISECOND;)
        sleep_ns(MILLISECOND);
}

static NAMED void *run_waiter(void *argument)
{
    struct waiter *waiter = argument;

    __atomic_store_n(&waiter->id, gettid(), __ATOMIC_SEQ_CST);
    waiter->wait();
    return NULL;
}

void start_waiter(struct waiter *waiter)
{
    waiter->id = 0;
    waiter->thread = start_thread(run_waiter, waiter);
    while (!__atomic_load_n(&waiter->id, __ATOMIC_SEQ_CST))
        sched_yield();
    if (waiter->spins)
        await_spinning(waiter->thread);
    else
        await_asleep(waiter->id);
}
