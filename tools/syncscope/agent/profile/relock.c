/* Tracks the one mutex that the calling thread holds against a condvar's woken waiters. */
#include "agent/profile/relock.h"

#include "agent/profile/recording.h"
#include "agent/profile/release_filter.h"
#include "agent/profile/thread_clock.h"
#include "agent/timed_lock.h"

/* A woken thread takes about half of this to start running, so a shorter hold is no delay. */
enum {
    SHORTEST_DELAY = 100000
};

/* Who wants `wanted_mutex`, and since when. */
static AGENT_THREAD_LOCAL struct {
    struct contention_record *condvar;
    int64_t since;
} wanted;

static void set_wanted_mutex(const volatile void *mutex)
{
    if (!mutex != !wanted_mutex)
        waiter_count_add(profiler_waiters, own_thread_id(), mutex ? 1 : -1);
    wanted_mutex = mutex;
}

static void set_wanted(struct contention_record *condvar, const volatile void *mutex, int64_t since)
{
    set_wanted_mutex(mutex);
    wanted.condvar = condvar;
    wanted.since = since;
}

void relock_note_return(struct contention_record *condvar, const volatile void *mutex, int64_t now)
{
    set_wanted(condvar, mutex, now);
}

/* After several signals in one hold, `since` is the mean of the times of those wakes. */
void relock_note_signal(struct contention_record *condvar, const struct release_result *result)
{
    int64_t since = result->time;

    if (is_wanted_mutex(result->wanted_mutex) && wanted.condvar == condvar)
        since -= (since - wanted.since) / result->woken * result->woken_before;
    set_wanted(condvar, result->wanted_mutex, since);
}

struct attribution relock_note_unlock(const struct release *release, int64_t *since)
{
    const volatile void *mutex = release->object.address;
    const int64_t now = monotonic_now();
    struct attribution blame = {0};

    set_wanted_mutex(NULL);
    *since = wanted.since;
    if (now - wanted.since < SHORTEST_DELAY)
        return blame;
    blame.metrics = contention_delay_woken(wanted.condvar, mutex, wanted.since, now);
    blame.holder = stack_capture(release->taken_at);
    if (blame.holder && blame.metrics.total)
        blame.lock = lock_identify_mutex(mutex, blame.holder);
    return blame;
}

void relock_after_fork(void)
{
    wanted_mutex = NULL;
}
