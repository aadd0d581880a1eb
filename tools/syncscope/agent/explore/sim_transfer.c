/* The simulated calls that make, read, write and close descriptors. */
#include <fcntl.h>

#include "agent/explore/descriptors.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/virtual_timers.h"
#include "agent/real.h"

/* Returns `result`, which is negative if the call that was to make the descriptors has failed. */
static int note_made(int result, const int *descriptors, size_t count)
{
    for (size_t i = 0; i < count && result >= 0 && descriptors_are_simulated(); i++)
        descriptor_add(descriptors[i]);
    return result;
}

WRAPPER int pipe2(int pipedes[2], int flags)
{
    return note_made(REAL(pipe2)(pipedes, flags), pipedes, 2);
}

WRAPPER int pipe(int pipedes[2])
{
    return pipe2(pipedes, 0);
}

WRAPPER int socketpair(int domain, int type, int protocol, int fds[2])
{
    return note_made(REAL(socketpair)(domain, type, protocol, fds), fds, 2);
}

WRAPPER int eventfd(unsigned count, int flags)
{
    const int descriptor = REAL(eventfd)(count, flags);

    return note_made(descriptor, &descriptor, 1);
}

WRAPPER int epoll_create1(int flags)
{
    const int descriptor = REAL(epoll_create1)(flags);

    return note_made(descriptor, &descriptor, 1);
}

WRAPPER int epoll_create(int size)
{
    return size > 0 ? epoll_create1(0) : (int)syscall_failure(EINVAL);
}

/* The other end is about to see the end of the file. */
static void note_ending(int descriptor)
{
    if (descriptor_is_controlled(descriptor))
        scheduler_point_in_kernel(OP_WAKE, NULL);
    descriptors_release();
}

WRAPPER int shutdown(int fd, int how)
{
    if (descriptors_are_simulated())
        note_ending(fd);
    return REAL(shutdown)(fd, how);
}

static void note_closing(int descriptor)
{
    if (descriptors_are_simulated()) {
        note_ending(descriptor);
        descriptor_remove(descriptor);
        timers_close(descriptor);
    }
}

WRAPPER int close(int fd)
{
    note_closing(fd);
    return REAL(close)(fd);
}

WRAPPER int dup2(int fd, int fd2)
{
    if (fd != fd2)
        note_closing(fd2);
    return REAL(dup2)(fd, fd2);
}

WRAPPER int dup3(int fd, int fd2, int flags)
{
    if (fd != fd2)
        note_closing(fd2);
    return REAL(dup3)(fd, fd2, flags);
}

struct transfer {
    int descriptor;
    bool writes;
    struct msghdr *message; /* only its parts matter unless `is_socket_call` is set */
    bool is_socket_call;
    int flags;
};

static ssize_t transfer_really(const struct transfer *call)
{
    const int count = (int)call->message->msg_iovlen;

    if (call->is_socket_call)
        return call->writes ? REAL(sendmsg)(call->descriptor, call->message, call->flags)
                            : REAL(recvmsg)(call->descriptor, call->message, call->flags);
    return call->writes ? REAL(writev)(call->descriptor, call->message->msg_iov, count)
                        : REAL(readv)(call->descriptor, call->message->msg_iov, count);
}

/* No other thread runs meanwhile, so none can see that O_NONBLOCK is set. */
static ssize_t attempt(const struct transfer *call, int status_flags)
{
    int cancel_state;

    scheduler_calls += timers_expire();
    if (call->writes)
        descriptors_release();
    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (void)fcntl(call->descriptor, F_SETFL, status_flags | O_NONBLOCK);

    const ssize_t done = transfer_really(call);
    (void)fcntl(call->descriptor, F_SETFL, status_flags);
    (void)pthread_setcancelstate(cancel_state, NULL);
    if (done >= 0 && !call->writes)
        descriptors_acquire();
    if (done > 0)
        polling_note_progress();
    return done;
}

static int64_t socket_deadline(const struct transfer *call)
{
    struct timeval limit = {0};
    int64_t deadline = NO_DEADLINE;

    if (getsockopt(call->descriptor, SOL_SOCKET, call->writes ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
                   &(socklen_t){sizeof limit}) == 0 &&
        timerisset(&limit))
        (void)deadline_after(&(struct timespec){limit.tv_sec, limit.tv_usec * 1000}, &deadline);
    return deadline;
}

/* Blocks until some of it is done. */
static ssize_t transfer_some(const struct transfer *call, int status_flags, int64_t deadline)
{
    struct pollfd awaited = {call->descriptor, .events = call->writes ? POLLOUT : POLLIN};
    ssize_t done;

    while ((done = attempt(call, status_flags)) < 0 && errno == EAGAIN) {
        const int error = descriptors_await(&awaited, 1, deadline, NULL, deadline != NO_DEADLINE);

        if (error)
            return syscall_failure(error == EINTR ? EINTR : EAGAIN);
    }
    return done;
}

static bool is_stream_socket(int descriptor)
{
    int type = 0;

    (void)getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

/* A blocking write returns only once all of it is done, and so does a read with MSG_WAITALL. */
static ssize_t transfer_blocking(const struct transfer *call, int status_flags)
{
    const int64_t deadline = socket_deadline(call);
    ssize_t total = transfer_some(call, status_flags, deadline);
    size_t end = 0;

    if (total <= 0 || (!call->writes && ((call->flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL ||
                                         !is_stream_socket(call->descriptor))))
        return total;
    for (size_t i = 0; i < call->message->msg_iovlen; i++) {
        const struct iovec *part = &call->message->msg_iov[i];

        for (end += part->iov_len; (size_t)total < end;) {
            const size_t left = end - (size_t)total;
            struct iovec rest = {(char *)part->iov_base + part->iov_len - left, left};
            struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
            struct transfer next = *call;

            next.message = &message;

            const ssize_t done = transfer_some(&next, status_flags, deadline);
            if (done <= 0)
                return total;
            total += done;
        }
    }
    return total;
}

static ssize_t transfer(struct transfer call)
{
    const int saved_errno = errno;

    scheduler_point_in_kernel(call.writes ? OP_WAKE : OP_WAIT, NULL);
    REAL(pthread_testcancel)();

    const int status_flags = fcntl(call.descriptor, F_GETFL);
    const ssize_t done = status_flags & O_NONBLOCK || call.flags & MSG_DONTWAIT
                             ? attempt(&call, status_flags)
                             : transfer_blocking(&call, status_flags);
    if (done >= 0)
        errno = saved_errno;
    if (call.writes)
        scheduler_point(OP_AFTER, NULL);
    return done;
}

/* Two threads may also talk through a descriptor that is not controlled, and that orders them. */
static bool begin(int descriptor, bool writes)
{
    if (!descriptors_are_simulated())
        return false;
    if (writes)
        descriptors_release();
    return descriptor_is_controlled(descriptor);
}

static ssize_t end_read(ssize_t result)
{
    if (result >= 0 && descriptors_are_simulated())
        descriptors_acquire();
    return result;
}

static ssize_t transfer_parts(int descriptor, bool writes, const struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = (size_t)count};

    return transfer((struct transfer){descriptor, writes, .message = &message});
}

WRAPPER ssize_t readv(int fd, const struct iovec *iovec, int count)
{
    return begin(fd, false) ? transfer_parts(fd, false, iovec, count)
                            : end_read(REAL(readv)(fd, iovec, count));
}

WRAPPER ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    return begin(fd, true) ? transfer_parts(fd, true, iovec, count)
                           : REAL(writev)(fd, iovec, count);
}

WRAPPER ssize_t read(int fd, void *buf, size_t nbytes)
{
    return begin(fd, false) ? transfer_parts(fd, false, &(struct iovec){buf, nbytes}, 1)
                            : end_read(REAL(read)(fd, buf, nbytes));
}

WRAPPER ssize_t write(int fd, const void *buf, size_t n)
{
    return begin(fd, true) ? transfer_parts(fd, true, &(struct iovec){(void *)buf, n}, 1)
                           : REAL(write)(fd, buf, n);
}

WRAPPER ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    return begin(fd, false) ? transfer((struct transfer){fd, false, message, true, flags})
                            : end_read(REAL(recvmsg)(fd, message, flags));
}

WRAPPER ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    return begin(fd, true)
               ? transfer((struct transfer){fd, true, (struct msghdr *)message, true, flags})
               : REAL(sendmsg)(fd, message, flags);
}

WRAPPER ssize_t recvfrom(int fd, void *buf, size_t n, int flags, __SOCKADDR_ARG addr,
                         socklen_t *addr_len)
{
    struct msghdr message = {addr_len ? addr.__sockaddr__ : NULL, addr_len ? *addr_len : 0,
                             &(struct iovec){buf, n}, .msg_iovlen = 1};

    if (!begin(fd, false))
        return end_read(REAL(recvfrom)(fd, buf, n, flags, addr, addr_len));

    const ssize_t done = transfer((struct transfer){fd, false, &message, true, flags});
    if (done >= 0 && addr_len && addr.__sockaddr__)
        *addr_len = message.msg_namelen;
    return done;
}

WRAPPER ssize_t sendto(int fd, const void *buf, size_t n, int flags, __CONST_SOCKADDR_ARG addr,
                       socklen_t addr_len)
{
    struct msghdr message = {(void *)addr.__sockaddr__, addr_len, &(struct iovec){(void *)buf, n},
                             .msg_iovlen = 1};

    return begin(fd, true) ? transfer((struct transfer){fd, true, &message, true, flags})
                           : REAL(sendto)(fd, buf, n, flags, addr, addr_len);
}

WRAPPER ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    return recvfrom(fd, buf, n, flags, (__SOCKADDR_ARG){NULL}, NULL);
}

WRAPPER ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    return sendto(fd, buf, n, flags, (__CONST_SOCKADDR_ARG){NULL}, 0);
}

WRAPPER int eventfd_read(int fd, eventfd_t *value)
{
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

WRAPPER int eventfd_write(int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}

/* A program that is built with _FORTIFY_SOURCE calls these. */

WRAPPER ssize_t __read_chk(int fd, void *buf, size_t nbytes, size_t buflen)
{
    require_room(nbytes, buflen);
    return read(fd, buf, nbytes);
}

WRAPPER ssize_t __recv_chk(int fd, void *buf, size_t n, size_t buflen, int flags)
{
    require_room(n, buflen);
    return recv(fd, buf, n, flags);
}
