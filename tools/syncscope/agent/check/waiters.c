/* Works out from the counts of signals and arrivals whether a waiter has been woken. */
#include "agent/check/waiters.h"

#include "agent/check/objects.h"
#include "agent/timed_lock.h"

static bool may_have_timed_out(const struct open_wait *wait)
{
    struct timespec now;

    return wait->mode.may_fail &&
           (clock_gettime(wait->clock, &now) != 0 || now.tv_sec > wait->deadline.tv_sec ||
            (now.tv_sec == wait->deadline.tv_sec && now.tv_nsec >= wait->deadline.tv_nsec));
}

/*
 * Whether the thread waits on the object, and only a signal or an arrival that we count can end
 * that. Another process may have woken the waiters of a shared object.
 */
static bool is_waiting_on(struct checked_thread *thread, const struct known_object *object,
                          struct open_wait *wait)
{
    if (record_state(thread) != RECORD_ALIVE || !lock_with_timeout(&thread->lock))
        return false;

    const struct open_wait *innermost = thread_innermost_wait(thread);
    *wait = innermost && !thread->is_cancelled ? *innermost : (struct open_wait){0};
    sync_microlock_unlock(&thread->lock);
    return wait->counted_in == object && wait->serial == object_serial(object) && !wait->shared &&
           wait->event_count != UNKNOWN_COUNT && !may_have_timed_out(wait);
}

/*
 * A woken thread stays in its wait for a while, and a correct program may destroy the condvar
 * meanwhile. So a waiter is known to be unwoken only if no signal has come since the latest wait
 * began, or there have been fewer signals than waiters. A barrier wakes its waiters only when a
 * round is complete.
 */
struct checked_thread *find_unwoken_waiter(const struct known_object *object, enum kind kind,
                                           struct open_wait *wait)
{
    const volatile void *address = object_address(object);
    struct checked_thread *latest = NULL;
    uint64_t oldest_count = UINT64_MAX;
    uint64_t waiters = 0;

    if ((kind != KIND_CONDVAR && kind != KIND_BARRIER) ||
        !atomic_load_explicit(&object->waiter_count, memory_order_relaxed))
        return NULL;
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        struct open_wait its;

        if (!is_waiting_on(thread, object, &its))
            continue;
        waiters++;
        oldest_count = its.event_count < oldest_count ? its.event_count : oldest_count;
        if (!latest || its.event_count > wait->event_count) {
            latest = thread;
            *wait = its;
        }
    }

    const uint64_t count = object_details(address, (uint16_t)kind).event_count;
    if (latest && kind == KIND_BARRIER)
        return wait->barrier_size && count % wait->barrier_size ? latest : NULL;
    return latest && (count == wait->event_count || count - oldest_count < waiters) ? latest : NULL;
}
