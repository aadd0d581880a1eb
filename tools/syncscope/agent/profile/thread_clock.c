#include "agent/profile/thread_clock.h"

#include <sys/resource.h>

#include "agent/guard.h"
#include "agent/sandbox.h"

enum {
    /* An update takes up to 0.6 us. */
    UPDATE_INTERVAL = 50000
};

static AGENT_THREAD_LOCAL struct {
    struct thread_time time; /* at the last update. `now` is 0 before the first */
    int64_t processor_time;
    int64_t assumed; /* the part of `time.blocked` that has been added since, with no update */
    long blocks, preemptions;
} last;

static int64_t read_processor_time(void)
{
    struct timespec used = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

/*
 * To read its CPU clock makes the kernel check whether the thread's time slice is over, which would
 * move preemptions into holds. So that is done only if the thread has been switched out meanwhile.
 */
static void update(int64_t now)
{
    struct rusage usage;

    if (sandbox_is_on() || getrusage(RUSAGE_THREAD, &usage) != 0)
        return;

    const bool has_blocked = usage.ru_nvcsw > last.blocks;
    const bool was_preempted = usage.ru_nivcsw != last.preemptions;
    const int64_t if_running = last.processor_time + (now - last.time.now) - last.assumed;
    last.processor_time = !last.time.now || last.assumed || has_blocked || was_preempted
                              ? read_processor_time()
                              : if_running;
    if (last.time.now && if_running > last.processor_time)
        *(has_blocked || !was_preempted ? &last.time.blocked : &last.time.preempted) +=
            if_running - last.processor_time;
    last.time.now = now;
    last.assumed = 0;
    last.blocks = usage.ru_nvcsw;
    last.preemptions = usage.ru_nivcsw;
}

struct thread_time thread_clock_peek(int64_t now)
{
    return (struct thread_time){now, last.time.blocked, last.time.preempted};
}

struct thread_time thread_clock_read(int64_t now)
{
    if (now - last.time.now >= UPDATE_INTERVAL)
        update(now);
    return thread_clock_peek(now);
}

struct thread_time thread_clock_assume_blocked(int64_t since, int64_t now)
{
    const int64_t blocked = now - (since > last.time.now ? since : last.time.now);

    if (last.time.now && blocked > 0) {
        last.time.blocked += blocked;
        last.assumed += blocked;
        last.blocks++;
    }
    return thread_clock_peek(now);
}

void thread_clock_after_fork(void)
{
    last.time = (struct thread_time){0};
    last.assumed = 0;
}
