#include "agent/explore/descriptors.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/explore/allocation.h"
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/signal_delivery.h"
#include "agent/explore/virtual_timers.h"
#include "agent/wrap/wait.h"

/*
 * A pipe or a socket is known by its inode, and so under any number that dup gives it. The other
 * kinds all share one inode, and are known by their number.
 */
struct known_file {
    struct file_key {
        uint64_t device, inode, number;
    } key;
    bool is_controlled;
};

struct awaited_descriptors {
    struct pollfd *descriptors;
    nfds_t count;
    int64_t next_expiry; /* of any timerfd, when the wait began */
    uint32_t calls;      /* scheduler_calls, when `is_ready` was found */
    bool is_ready;
    uint32_t signals; /* signals_sent, when the wait began */
};

static struct table files = {.row_size = sizeof(struct known_file),
                             .key_size = sizeof(struct file_key)};

static bool find_key(int descriptor, struct file_key *key)
{
    const int saved_errno = errno;
    struct stat status;
    const bool is_open = fstat(descriptor, &status) == 0;

    errno = saved_errno;
    if (is_open)
        *key = (struct file_key){status.st_dev, status.st_ino,
                                 S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)
                                     ? UINT64_MAX
                                     : (uint64_t)descriptor};
    return is_open;
}

static struct known_file *find_file(int descriptor)
{
    struct file_key key;
    const uint32_t row =
        files.count && find_key(descriptor, &key) ? table_find(&files, &key) : NO_ROW;

    return row == NO_ROW ? NULL : table_row(&files, row);
}

void descriptor_add(int descriptor)
{
    struct file_key key;

    footprint_write(STATE_OF_KERNEL, 1);
    if (!find_key(descriptor, &key))
        return;

    const bool was_busy = thread_enter_scheduler();
    ((struct known_file *)row_or_stop(&files, &key))->is_controlled = true;
    thread_set_in_scheduler(current_thread, was_busy);
}

void descriptor_remove(int descriptor)
{
    struct known_file *file = find_file(descriptor);

    if (file && file->key.number != UINT64_MAX)
        file->is_controlled = false;
}

/*
 * A child of posix_spawn or vfork runs no fork handler, so the kernel is asked. The caller may also
 * be that child, which shares the memory of the run and must not take a step in it.
 */
bool run_has_other_process(void)
{
    const int saved_errno = errno;

    if (!control_block->result.has_forked &&
        (getpid() != run_process() || REAL(syscall)(SYS_waitid, P_ALL, 0, &(siginfo_t){0},
                                                    WEXITED | WNOHANG | WNOWAIT, NULL) == 0))
        control_block->result.has_forked = true;
    errno = saved_errno;
    return control_block->result.has_forked;
}

bool descriptor_is_controlled(int descriptor)
{
    const struct known_file *file = find_file(descriptor);

    return file && file->is_controlled && !run_has_other_process();
}

bool descriptors_are_controlled(const struct pollfd *descriptors, nfds_t count)
{
    for (nfds_t i = 0; i < count; i++) {
        if (descriptors[i].fd >= 0 && !descriptor_is_controlled(descriptors[i].fd))
            return false;
    }
    return true;
}

void descriptors_release(void)
{
    footprint_write(STATE_OF_KERNEL, 1);
    hb_release(&files, false);
}

void descriptors_acquire(void)
{
    footprint_write(STATE_OF_KERNEL, 1);
    hb_acquire(&files, false);
}

/* Not poll(3), at which the thread that asks on behalf of a waiter could be cancelled. */
static bool are_ready(struct pollfd *descriptors, nfds_t count)
{
    const int saved_errno = errno;
    long ready;

    scheduler_calls += timers_expire();
    do
        ready = REAL(syscall)(SYS_ppoll, descriptors, count, &(struct timespec){0}, NULL, 0);
    while (ready < 0 && errno == EINTR);
    errno = saved_errno;
    return ready != 0;
}

/*
 * The waiter also runs if a timer has been changed, to work out its deadline again; and after any
 * signal, since only it can see those that are pending for it.
 */
static bool wait_is_over(const volatile void *address)
{
    struct awaited_descriptors *awaited = (struct awaited_descriptors *)address;

    if (awaited->calls != scheduler_calls)
        awaited->is_ready = are_ready(awaited->descriptors, awaited->count);
    awaited->calls = scheduler_calls;
    return awaited->is_ready || timers_next_expiry() != awaited->next_expiry ||
           signals_sent != awaited->signals;
}

static bool has_lost_control(const volatile void *address)
{
    const struct awaited_descriptors *awaited = (const void *)address;

    return !descriptors_are_controlled(awaited->descriptors, awaited->count);
}

int descriptors_await(struct pollfd *descriptors, nfds_t count, int64_t deadline,
                      const sigset_t *mask, bool never_restarts)
{
    for (;;) {
        REAL(pthread_testcancel)();
        if (are_ready(descriptors, count))
            return 0;
        if (mask && signals_deliver_unmasked(mask))
            return EINTR;
        if (virtual_now >= deadline)
            return ETIMEDOUT;

        struct awaited_descriptors awaited = {descriptors,     count, timers_next_expiry(),
                                              scheduler_calls, false, signals_sent};
        struct wait_condition condition = {&awaited,
                                           wait_is_over,
                                           awaited.next_expiry < deadline ? awaited.next_expiry
                                                                          : deadline,
                                           .cancellable = true,
                                           .never_restarts = never_restarts,
                                           .depends_on = STATE_OF_KERNEL,
                                           .is_open_to_others = has_lost_control};
        struct wait wait = {.object = {.address = &files, .kind = KIND_DESCRIPTOR},
                            .timed = deadline != NO_DEADLINE};

        wait_begins(&wait);
        if (wait_ends(&wait, CANCELLABLE(&wait, error_of_wake(scheduler_block(&condition)))) ==
            EINTR)
            return EINTR;
    }
}
