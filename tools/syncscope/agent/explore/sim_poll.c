/* The simulated poll, select and epoll. Each waits until its real call would not block. */
#include "agent/explore/descriptors.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/signal_delivery.h"
#include "agent/explore/spins.h"
#include "agent/real.h"

/* await() returns the address of one of these once it has simulated a wait. */
static const struct timespec no_time, interrupted;

/* A negative timeout is none. */
static const struct timespec *from_milliseconds(int timeout, struct timespec *time)
{
    *time = (struct timespec){timeout / 1000, timeout % 1000 * 1000000L};
    return timeout < 0 ? NULL : time;
}

/* Returns the timeout for the real call, which must not be made if a handler has `interrupted`. */
static const struct timespec *await(struct pollfd *descriptors, nfds_t count,
                                    const struct timespec *timeout, const sigset_t *mask)
{
    sigset_t old_mask;
    int64_t deadline;

    if (descriptors_are_simulated() && descriptors_are_controlled(descriptors, count) &&
        deadline_after(timeout, &deadline)) {
        scheduler_point_in_kernel(OP_WAIT, NULL);
        if (mask)
            signals_begin_wait(mask, ~signal_bits(mask), &old_mask);
        timeout = descriptors_await(descriptors, count, deadline, mask, true) == EINTR
                      ? &interrupted
                      : &no_time;
        if (mask)
            signals_end_wait(&old_mask);
    }
    if (thread_is_controlled())
        spins_spare_call();
    return timeout;
}

static int fail_as_interrupted(void)
{
    return (int)syscall_failure(EINTR);
}

static int note_ready(int count)
{
    if (count > 0 && descriptors_are_simulated())
        descriptors_acquire();
    return count;
}

WRAPPER int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
                  const sigset_t *ss)
{
    timeout = await(fds, nfds, timeout, ss);
    return timeout == &interrupted ? fail_as_interrupted()
                                   : note_ready(REAL(ppoll)(fds, nfds, timeout, ss));
}

WRAPPER int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    return ppoll(fds, nfds, from_milliseconds(timeout, &(struct timespec){0}), NULL);
}

WRAPPER int __poll_chk(struct pollfd *fds, nfds_t nfds, int timeout, size_t fdslen)
{
    require_room(nfds, fdslen / sizeof *fds);
    return poll(fds, nfds, timeout);
}

/* Sets that are larger than an fd_set get a real wait. */
static const struct timespec *await_sets(int limit, fd_set *const sets[3],
                                         const struct timespec *timeout, const sigset_t *mask)
{
    static const short events[] = {POLLIN, POLLOUT, POLLPRI};

    if (limit < 0 || limit > FD_SETSIZE)
        return timeout;

    struct pollfd descriptors[limit + 1];
    nfds_t count = 0;
    for (int descriptor = 0; descriptor < limit; descriptor++) {
        descriptors[count] = (struct pollfd){.fd = descriptor};
        for (size_t i = 0; i < 3; i++) {
            if (sets[i] && FD_ISSET(descriptor, sets[i]))
                descriptors[count].events = (short)(descriptors[count].events | events[i]);
        }
        count += descriptors[count].events != 0;
    }
    return await(descriptors, count, timeout, mask);
}

WRAPPER int pselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
                    const struct timespec *timeout, const sigset_t *sigmask)
{
    timeout = await_sets(nfds, (fd_set *const[]){readfds, writefds, exceptfds}, timeout, sigmask);
    if (timeout == &interrupted)
        return fail_as_interrupted();
    return note_ready(REAL(pselect)(nfds, readfds, writefds, exceptfds, timeout, sigmask));
}

/* Linux leaves in `timeout` the time that was not slept. */
WRAPPER int select(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
                   struct timeval *timeout)
{
    const int64_t began = virtual_now;
    struct timespec time = {0};
    struct timeval zero = {0};

    if (timeout)
        TIMEVAL_TO_TIMESPEC(timeout, &time);

    const struct timespec *outcome = await_sets(
        nfds, (fd_set *const[]){readfds, writefds, exceptfds}, timeout ? &time : NULL, NULL);
    if (outcome != &no_time && outcome != &interrupted)
        return note_ready(REAL(select)(nfds, readfds, writefds, exceptfds, timeout));
    if (timeout) {
        const int64_t microseconds = (virtual_now - began) / 1000;
        const struct timeval slept = {microseconds / 1000000, microseconds % 1000000};

        timersub(timeout, &slept, timeout);
        if (timeout->tv_sec < 0)
            timerclear(timeout);
    }
    if (outcome == &interrupted)
        return fail_as_interrupted();
    return note_ready(REAL(select)(nfds, readfds, writefds, exceptfds, &zero));
}

WRAPPER int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    const int result = REAL(epoll_ctl)(epfd, op, fd, event);

    if (result == 0 && op != EPOLL_CTL_DEL && descriptors_are_simulated()) {
        descriptors_release();
        if (!descriptor_is_controlled(fd))
            descriptor_remove(epfd);
    }
    return result;
}

WRAPPER int epoll_pwait(int epfd, struct epoll_event *events, int maxevents, int timeout,
                        const sigset_t *ss)
{
    const struct timespec *outcome = await(&(struct pollfd){epfd, .events = POLLIN}, 1,
                                           from_milliseconds(timeout, &(struct timespec){0}), ss);

    if (outcome == &interrupted)
        return fail_as_interrupted();
    return note_ready(
        REAL(epoll_pwait)(epfd, events, maxevents, outcome == &no_time ? 0 : timeout, ss));
}

WRAPPER int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}
