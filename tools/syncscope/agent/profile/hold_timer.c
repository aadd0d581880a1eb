#include "agent/profile/hold_timer.h"

#include "agent/profile/event_log.h"
#include "agent/profile/recording.h"
#include "agent/profile/thread_clock.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"
#include "base/table.h"

enum {
    /*
     * Timing a hold takes 0.2 us, or 3 us once the program's own work has emptied the caches, and
     * many threads may share a processor. So a thread times one hold in this many nanoseconds, and
     * beyond that as many as its long holds pay for.
     */
    TIMING_INTERVAL = 2000000,
    PAYMENT_PER_HELD = 128,
    BURST = 200,
    /* Once it samples, it times one in this many. Each lengthens a short hold several times. */
    SAMPLING_INTERVAL = 4000000,
    /* The bounds on the mean number of holds from one that is timed to the next. */
    SHORTEST_STRIDE = 16,
    LONGEST_STRIDE = 1 << 14,
    MAX_TIMED_HOLDS = 6,
};

AGENT_THREAD_LOCAL struct hold_filter hold_filter;

static AGENT_THREAD_LOCAL struct {
    int64_t last_start;
    int64_t paid;    /* by the long holds since then */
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
    const int64_t income = elapsed + timer.paid;

    timer.debt = (timer.debt > income ? timer.debt - income : 0) + TIMING_INTERVAL;
    timer.samples = timer.samples ? interval + timer.paid < TIMING_INTERVAL
                                  : timer.debt > BURST * TIMING_INTERVAL;
    timer.stride = 1;
    if (timer.samples) {
        const int64_t wanted = SAMPLING_INTERVAL / (interval + 1);
        const int64_t mean = wanted < SHORTEST_STRIDE  ? SHORTEST_STRIDE
                             : wanted < LONGEST_STRIDE ? wanted
                                                       : LONGEST_STRIDE;

        timer.stride += (uint32_t)(hash_bytes(&now, sizeof now) >> 32) % (2 * (uint32_t)mean);
    }
    timer.paid = 0;
    timer.last_start = now;
    hold_filter.untimed_left = (int32_t)timer.stride - 1;
}

static bool take_hold(const volatile void *lock, struct timed_hold *hold)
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
    (void)take_hold(lock, &stale);
    if (timer.count == MAX_TIMED_HOLDS)
        remove_hold(0);

    /* A thread that is alone keeps the hold only in case it starts another before the unlock. */
    const bool is_cheap = is_sample || registry_thread_count() <= 1;
    struct timed_hold *hold = &timer.holds[timer.count++];
    *hold = (struct timed_hold){lock, (is_cheap ? thread_clock_peek : thread_clock_read)(now),
                                weight, mode.reads, is_sample};
    update_filter();
    hold->since.now = monotonic_now(); /* which leaves out our own work */
    guard_leave(&guard);
    return 0;
}

int64_t hold_timer_stop(const volatile void *lock, struct timed_hold *hold)
{
    if (!take_hold(lock, hold))
        return 0;

    const int64_t now = monotonic_now();
    int64_t held = now - hold->since.now;

    /* On a busy machine, the time for which short holds are preempted would pay for all others. */
    if (held >= LONG_EVENT)
        held -= thread_clock_read(now).preempted - hold->since.preempted;
    timer.paid += held > 0 ? PAYMENT_PER_HELD * held : 0;
    return now;
}

bool hold_timer_samples(void)
{
    return timer.samples;
}

void hold_timer_after_fork(void)
{
    timer.count = 0;
    update_filter();
}
