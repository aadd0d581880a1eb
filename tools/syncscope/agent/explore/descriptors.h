/*
 * The descriptors through which the program's threads talk only to one another: the pipes, socket
 * pairs, eventfds, timerfds, signalfds and epoll sets that this run has made. They are
 * *controlled*, and a wait for one is simulated. Their state stays in the kernel, on which only
 * calls that cannot block are made. A wait for any other descriptor is real, and holds up every
 * thread.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_DESCRIPTORS_H
#define SYNCSCOPE_AGENT_EXPLORE_DESCRIPTORS_H

#include <poll.h>

#include "agent/explore/thread_table.h"

/* A schedule of version 1 has no steps for these calls. */
static inline bool descriptors_are_simulated(void)
{
    return thread_is_controlled() && !run_is_of_version_1();
}

/* The run has made the descriptor; or it has closed it, or it is no longer controlled. */
void descriptor_add(int descriptor);
void descriptor_remove(int descriptor);

/* Whether the run has started another process, or the caller is one. */
bool run_has_other_process(void);

/* It is false for all of them once there is another process, which may have inherited them. */
bool descriptor_is_controlled(int descriptor);

/* Whether all of them are. As in poll(2), a negative number is passed over. */
bool descriptors_are_controlled(const struct pollfd *descriptors, nfds_t count);

/* What a thread did before it wrote to any descriptor happens before what follows a read of any. */
void descriptors_release(void);
void descriptors_acquire(void);

/*
 * Blocks until poll(2) would report an event. Returns 0, ETIMEDOUT or EINTR. It is a cancellation
 * point, and may overwrite each `revents`. `mask` is as for ppoll(2).
 */
int descriptors_await(struct pollfd *descriptors, nfds_t count, int64_t deadline,
                      const sigset_t *mask, bool never_restarts);

/* The check of _FORTIFY_SOURCE, which aborts with glibc's usual message. */
static inline void require_room(size_t needed, size_t room)
{
    extern void __chk_fail(void) __attribute__((noreturn));

    if (needed > room)
        __chk_fail();
}

#endif
