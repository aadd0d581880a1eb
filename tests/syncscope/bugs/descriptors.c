/* Threads that wait for one another through pipes, sockets, eventfds and timerfds. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "bugs.h"

enum {
    LARGE = 1 << 19 /* more than a pipe or a socket holds */
};

static int ends[2], bell, queued, handled;

static void post_one(void)
{
    LOCKED(&mutex, queued++);
    REQUIRE(eventfd_write(bell, 1) == 0);
}

static void post_two(void)
{
    post_one();
    post_one();
}

/* If the bell is cleared after the queue is emptied, a ring between the two is lost. */
static void serve(void)
{
    const int set = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};

    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, bell, &event) == 0);
    while (handled < 2) {
        REQUIRE(epoll_wait(set, &event, 1, -1) == 1);
        if (is_fixed)
            REQUIRE(eventfd_read(bell, &(eventfd_t){0}) == 0);
        LOCKED(&mutex, handled = queued);
        if (!is_fixed)
            REQUIRE(eventfd_read(bell, &(eventfd_t){0}) == 0);
    }
}

static void bell_cleared_late(void)
{
    bell = eventfd(0, EFD_CLOEXEC);
    RUN(post_two, serve);
}

static char sent[LARGE], received[LARGE];

static void send_large(void)
{
    memset(sent, 'x', LARGE);
    REQUIRE(write(ends[1], sent, LARGE) == LARGE);
    handled = 1;
    REQUIRE(close(ends[1]) == 0);
}

static void read_to_the_end(void)
{
    size_t total = 0;

    for (ssize_t done; (done = read(ends[0], received, LARGE)) != 0; total += (size_t)done)
        REQUIRE(done > 0);
    REQUIRE(total == LARGE && handled == 1);
}

static void fills_a_pipe(void)
{
    REQUIRE(pipe(ends) == 0);
    RUN(send_large, read_to_the_end);
}

static void receive_all(void)
{
    REQUIRE(recv(ends[0], received, LARGE, MSG_WAITALL) == LARGE);
    REQUIRE(memcmp(sent, received, LARGE) == 0);
}

static void fills_a_socket(void)
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    RUN(send_large, receive_all);
}

static void shut_down(void)
{
    handled = 1;
    REQUIRE(shutdown(ends[1], SHUT_WR) == 0);
}

static void await_the_end(void)
{
    REQUIRE(recv(ends[0], received, 1, 0) == 0 && handled == 1);
}

static void ordered_by_shutdown(void)
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    RUN(await_the_end, shut_down);
}

static int64_t seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void await_timer(void)
{
    uint64_t total = 0;

    for (uint64_t count; total < 3; total += count) {
        REQUIRE(poll(&(struct pollfd){bell, .events = POLLIN}, 1, -1) == 1);
        REQUIRE(read(bell, &count, sizeof count) == sizeof count);
    }
}

static void arm_timer(void)
{
    REQUIRE(timerfd_settime(bell, 0, &(struct itimerspec){{3600, 0}, {3600, 0}}, NULL) == 0);
}

/* It takes five hours, so it can pass only on virtual time. */
static void descriptors_time_out(void)
{
    const int64_t began = seconds_now();
    struct timeval hour = {3600, 0};
    fd_set set;

    bell = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    RUN(await_timer, arm_timer);
    REQUIRE(close(bell) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour) == 0);
    REQUIRE(recv(ends[0], received, 1, 0) < 0 && errno == EAGAIN);
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    REQUIRE(select(ends[0] + 1, &set, NULL, NULL, &hour) == 0 && hour.tv_sec == 0);
    REQUIRE((seconds_now() - began) / 3600 == 5);
}

static void write_byte(int unused)
{
    (void)unused;
    REQUIRE(write(ends[1], "", 1) == 1);
}

static void read_byte(void)
{
    REQUIRE(read(ends[0], received, 1) == 1);
}

static void signal_the_process(void)
{
    REQUIRE(kill(getpid(), SIGUSR1) == 0);
}

static void signal_writes_to_pipe(void)
{
    REQUIRE(pipe(ends) == 0 && signal(SIGUSR1, write_byte) != SIG_ERR);
    RUN(read_byte, signal_the_process);
}

static void cancelled_in_read(void)
{
    REQUIRE(pipe(ends) == 0);

    const pthread_t reader = spawn(read_byte);
    REQUIRE(pthread_cancel(reader) == 0);
    join(reader);
}

static void draw(void)
{
    uint8_t bytes[8];

    REQUIRE(getrandom(bytes, sizeof bytes, 0) == sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) {
        for (int round = 0; round < bytes[i] % 8; round++)
            LOCKED(&mutex, queued = 0);
    }
}

/* Unless the bytes are the same in the replay, it takes another number of steps. */
static void depends_on_getrandom(void)
{
    draw();
    bell_cleared_late();
}

static void start_writer(void)
{
    if (fork() == 0) {
        sleep(1);
        write_byte(0);
        _exit(0);
    }
}

static void child_inherits_pipe(void)
{
    REQUIRE(pipe(ends) == 0);
    RUN(read_byte, start_writer);
}

const struct bug descriptor_bugs[] = {
    {"bell-cleared-late", "stuck-wait", bell_cleared_late},
    {"depends-on-getrandom", "stuck-wait", depends_on_getrandom},
    {"fills-a-pipe", "clean", fills_a_pipe},
    {"fills-a-socket", "clean", fills_a_socket},
    {"ordered-by-shutdown", "clean", ordered_by_shutdown},
    {"descriptors-time-out", "clean", descriptors_time_out},
    {"signal-writes-to-pipe", "clean", signal_writes_to_pipe},
    {"cancelled-in-read", "clean", cancelled_in_read},
    {"child-inherits-pipe", "stop", child_inherits_pipe},
    {0},
};
