#include "agent/profile/hold_timer.h"

#include "agent/profile/recording.h"
#include "agent/profile/thread_clock.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"
#include "base/table.h"

enum {
    /* Timing a hold takes 100 to 300 ns. Holds that come closer together than this are sampled. */
    TIMING_INTERVAL = 20000,
    BURST = 500,
    MEAN_STRIDE = 64,
    /* A thread that is much faster than the interval gets a longer stride, up to this. */
    LONGEST_STRIDE = 8192,
    MAX_TIMED_HOLDS = 6,
};

AGENT_THREAD_LOCAL struct hold_filter hold_filter;

static AGENT_THREAD_LOCAL struct {
    int64_t last_start;
    int64_t debt;    /* a token bucket: each timed hold adds an interval, and time pays it off */
    uint32_t stride; /* the number of holds since the last one that was timed, counting this one */
    bool samples;
    unsigned count;
    struct timed_hold holds[MAX_TIMED_HOLDS]; /* the oldest first */
} timer;

static void update_filter(void)
{
    hold_filter.timed = 0;
    for (unsigned i = 0; i < timer.count; i++)
        hold_filter.timed |= UINT64_C(1) << sync_impl_hash(timer.holds[i].lock, 6);
}

static void remove_hold(unsigned at)
{
    for (timer.count--; at < timer.count; at++)
        timer.holds[at] = timer.holds[at + 1];
}

/* The stride is random, so that the sample cannot fall into step with the program. */
static void choose_stride(int64_t now)
{
    const int64_t elapsed = now - timer.last_start;
    const int64_t interval = elapsed / (timer.stride ? timer.stride : 1);

    timer.debt = (timer.debt > elapsed ? timer.debt - elapsed : 0) + TIMING_INTERVAL;
    timer.samples =
        timer.samples ? interval < TIMING_INTERVAL : timer.debt > BURST * TIMING_INTERVAL;
    timer.stride = 1;
    if (timer.samples) {
        const int64_t wanted = 4 * TIMING_INTERVAL / (interval + 1);
        const int64_t mean = wanted < MEAN_STRIDE      ? MEAN_STRIDE
                             : wanted < LONGEST_STRIDE ? wanted
                                                       : LONGEST_STRIDE;

        timer.stride += (uint32_t)(hash_bytes(&now, sizeof now) >> 32) % (2 * (uint32_t)mean);
    }
    timer.last_start = now;
    hold_filter.untimed_left = (int32_t)timer.stride - 1;
}

int hold_timer_start(const volatile void *lock, struct lock_mode mode)
{
    struct timed_hold stale;
    struct guard guard;

    hold_filter.untimed_left = 0;
    if (!profiler_enter(&guard))
        return 0;

    const int64_t now = monotonic_now();
    const uint32_t weight = timer.stride ? timer.stride : 1;
    const bool is_sample = timer.samples;
    choose_stride(now);
    (void)hold_timer_stop(lock, &stale);
    /* With one thread there is nobody to hold up, and no collector to send the trace. */
    if (registry_thread_count() > 1) {
        if (timer.count == MAX_TIMED_HOLDS)
            remove_hold(0);

        struct timed_hold *hold = &timer.holds[timer.count++];
        *hold = (struct timed_hold){lock, thread_clock_read(now), weight, mode.reads, is_sample};
        update_filter();
        hold->since.now = monotonic_now(); /* which leaves out our own work */
    }
    guard_leave(&guard);
    return 0;
}

bool hold_timer_stop(const volatile void *lock, struct timed_hold *hold)
{
    for (unsigned at = timer.count; at-- > 0;) {
        if (timer.holds[at].lock == lock) {
            *hold = timer.holds[at];
            remove_hold(at);
            update_filter();
            return true;
        }
    }
    return false;
}

void hold_timer_after_fork(void)
{
    timer.count = 0;
    update_filter();
}
