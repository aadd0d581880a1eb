/* Kills an explored run whose count of steps has stopped changing. */
#include "host/watchdog.h"

#include <signal.h>
#include <sys/types.h>

#include "base/proc.h"
#include "support/system.h"

#define LONGEST_SYSTEM_CALL (2 * SECOND)
#define LONGEST_STEP (30 * SECOND)

enum {
    /* The agent's timer takes a thread out of its call for a moment, so one sample can miss it. */
    SAMPLES = 8
};

void watchdog_reset(struct watchdog *watchdog)
{
    watchdog->last_steps = 0;
    watchdog->last_progress = watchdog->last_running = now_ns();
}

static long system_call_of(pid_t process, pid_t thread)
{
    struct proc_syscall call = {.number = PROC_NO_SYSCALL};

    for (int i = 0; i < SAMPLES && call.number == PROC_NO_SYSCALL; i++)
        (void)proc_read_syscall(process, thread, &call);
    return call.number;
}

void watchdog_poll(struct watchdog *watchdog, struct control_block *control)
{
    struct result *result = &control->result;
    const uint32_t steps = atomic_load_explicit(&result->steps, memory_order_relaxed);
    const pid_t process = atomic_load_explicit(&result->process, memory_order_relaxed);
    const int64_t now = now_ns();

    if (steps != watchdog->last_steps || process <= 0) {
        watchdog->last_steps = steps;
        watchdog->last_progress = watchdog->last_running = now;
        return;
    }

    const pid_t running_thread =
        atomic_load_explicit(&result->running_thread, memory_order_relaxed);
    watchdog->system_call = system_call_of(process, running_thread);
    if (watchdog->system_call == PROC_NO_SYSCALL)
        watchdog->last_running = now;
    if (now - watchdog->last_running > LONGEST_SYSTEM_CALL ||
        now - watchdog->last_progress > LONGEST_STEP) {
        result->ending =
            watchdog->system_call == PROC_NO_SYSCALL ? STOPS_FOR_TIME : STOPS_FOR_SYSTEM_CALL;
        /* A replay gets SIGABRT first, so that the agent's handler can send the thread's stack. */
        (void)tgkill(process, running_thread,
                     control->request.reports && !watchdog->has_fired ? SIGABRT : SIGKILL);
        watchdog->has_fired = true;
    }
}
