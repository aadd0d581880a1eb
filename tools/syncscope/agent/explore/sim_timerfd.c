/* The simulated timerfd calls. */
#include "agent/explore/descriptors.h"
#include "agent/explore/footprint.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/virtual_timers.h"
#include "agent/real.h"

WRAPPER int timerfd_create(clockid_t clock_id, int flags)
{
    const int real = REAL(timerfd_create)(clock_id, flags);

    if (real < 0 || !descriptors_are_simulated())
        return real;
    /* The kernel has judged the arguments, and the flags of the two calls have the same values. */
    (void)REAL(close)(real);

    const int descriptor = eventfd(0, flags);
    if (descriptor >= 0)
        timers_add(descriptor, clock_id);
    return descriptor;
}

static struct itimerspec setting_of(const struct timer *timer)
{
    if (thread_is_controlled()) {
        footprint_order(STATE_OF_KERNEL);
        footprint_read(STATE_OF_TIME, 1);
    }
    scheduler_calls += timers_expire();
    return (struct itimerspec){
        timespec_of(timer->interval),
        timespec_of(timer->expiry == NO_DEADLINE ? 0 : timer->expiry - virtual_now)};
}

WRAPPER int timerfd_gettime(int ufd, struct itimerspec *otmr)
{
    const struct timer *timer = timers_find(ufd);

    if (!timer)
        return REAL(timerfd_gettime)(ufd, otmr);
    *otmr = setting_of(timer);
    return 0;
}

WRAPPER int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr,
                            struct itimerspec *otmr)
{
    struct timer *timer = timers_find(ufd);
    int64_t expiry;
    int64_t interval_end;

    if (!timer)
        return REAL(timerfd_settime)(ufd, flags, utmr, otmr);
    if (descriptors_are_simulated()) {
        scheduler_point_in_kernel(OP_WAKE, NULL);
        descriptors_release();
        polling_note_progress();
    }
    if (!deadline_after(&utmr->it_interval, &interval_end) ||
        !(flags & TFD_TIMER_ABSTIME ? deadline_at_any_clock(timer->clock, &utmr->it_value, &expiry)
                                    : deadline_after(&utmr->it_value, &expiry)))
        return (int)syscall_failure(EINVAL);

    const struct itimerspec old = setting_of(timer);
    /* Setting a timer discards the expirations that have not been read. */
    if (REAL(poll)(&(struct pollfd){ufd, .events = POLLIN}, 1, 0) == 1)
        (void)REAL(syscall)(SYS_read, ufd, &(uint64_t){0}, sizeof(uint64_t));
    timer->expiry = utmr->it_value.tv_sec || utmr->it_value.tv_nsec ? expiry : NO_DEADLINE;
    timer->interval = interval_end == NO_DEADLINE ? 0 : interval_end - virtual_now;
    if (otmr)
        *otmr = old;
    return 0;
}
