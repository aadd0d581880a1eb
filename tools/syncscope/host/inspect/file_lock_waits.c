/*
 * Waits in flock() and fcntl(). /proc/locks names only the process that took a lock, which may have
 * passed it on by fork. fdinfo shows the lock under every descriptor that can release it.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/inspect/calls.h"
#include "host/inspect/holders.h"
#include "host/inspect/live.h"
#include "host/inspect/memory.h"
#include "host/inspect/neighbours.h"
#include "host/inspect/waits.h"

enum {
    MAX_CONFLICTS = 256 /* Leaving a lock out loses a clause, and cannot give a false finding. */
};

struct file_lock {
    enum {
        LOCK_FLOCK,
        LOCK_POSIX,
        LOCK_OFD
    } type; /* the last two can conflict with each other */
    int32_t writes;
    int64_t first, last; /* bytes */
    int64_t taker;       /* the process that took it, or -1 for LOCK_OFD */
};

/* It does not ask a network file system's server, which may be what hangs. */
static bool identify(pid_t thread, int descriptor, struct statx *file)
{
    char path[PROC_PATH_SIZE];

    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, descriptor);
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_SIZE, file) == 0;
}

static bool read_request(struct task *task, const struct statx *file, struct file_lock *wanted)
{
    const uint64_t *arguments = task->state.call.arguments;
    struct flock request;

    *wanted = (struct file_lock){LOCK_FLOCK, (arguments[1] & LOCK_EX) != 0, .last = INT64_MAX};
    if (task->state.call.number == CALL_FLOCK)
        return true;
    if (!memory_read(task->target, arguments[2], &request, sizeof request))
        return false;

    const uint64_t base =
        request.l_whence == SEEK_END ? file->stx_size
        : request.l_whence == SEEK_CUR
            ? proc_status_number(descriptor_info(task->id, (int)arguments[0]), "pos", 10)
            : 0;
    const uint64_t start = base + (uint64_t)request.l_start;
    const uint64_t end = start + (uint64_t)request.l_len;
    wanted->type = (int)arguments[1] == F_OFD_SETLKW ? LOCK_OFD : LOCK_POSIX;
    wanted->writes = request.l_type == F_WRLCK;
    wanted->first = (int64_t)(request.l_len < 0 ? end : start);
    wanted->last = request.l_len ? (int64_t)((request.l_len < 0 ? start : end) - 1) : INT64_MAX;
    return true;
}

/* Parses the next "lock:\t1: FLOCK  ADVISORY  WRITE 12 fe:00:3456 0 EOF" in an fdinfo text. */
static bool next_lock(char **text, struct file_lock *lock)
{
    for (char *line; (line = strsep(text, "\n"));) {
        char *fields[9], *rest;
        size_t count = 0;

        while (count < 9 && (fields[count] = strtok_r(count ? NULL : line, " \t", &rest)))
            count++;
        if (count < 9 || strcmp(fields[0], "lock:") != 0 || strcmp(fields[3], "ADVISORY") != 0)
            continue;
        *lock = (struct file_lock){*fields[2] == 'F'   ? LOCK_FLOCK
                                   : *fields[2] == 'P' ? LOCK_POSIX
                                                       : LOCK_OFD,
                                   *fields[4] == 'W', strtoll(fields[7], NULL, 10),
                                   *fields[8] == 'E' ? INT64_MAX : strtoll(fields[8], NULL, 10),
                                   strtoll(fields[5], NULL, 10)};
        return true;
    }
    return false;
}

static bool conflict(const struct file_lock *one, const struct file_lock *other)
{
    return (one->type == LOCK_FLOCK) == (other->type == LOCK_FLOCK) &&
           (one->writes || other->writes) && one->first <= other->last && other->first <= one->last;
}

static bool has_lock(pid_t thread, int descriptor, const struct file_lock *lock)
{
    char *text = descriptor_info(thread, descriptor);

    for (struct file_lock held; next_lock(&text, &held);) {
        if (memcmp(&held, lock, sizeof held) == 0)
            return true;
    }
    return false;
}

static bool is_same_file(const struct open_file *open, const struct statx *file)
{
    struct statx other;

    return identify(open->thread, open->descriptor, &other) && other.stx_ino == file->stx_ino &&
           other.stx_dev_major == file->stx_dev_major && other.stx_dev_minor == file->stx_dev_minor;
}

/* Lists the distinct locks that are in the way. */
static size_t list_conflicts(struct task *task, const struct open_file *open,
                             const struct statx *file, const struct file_lock *wanted,
                             struct file_lock *conflicts)
{
    size_t count = 0;

    for (; open; open = open->next) {
        char *text =
            is_same_file(open, file) ? descriptor_info(open->thread, open->descriptor) : NULL;

        for (struct file_lock held; count < MAX_CONFLICTS && next_lock(&text, &held);) {
            size_t known = 0;

            while (known < count && memcmp(&conflicts[known], &held, sizeof held) != 0)
                known++;
            if (known == count && conflict(&held, wanted) &&
                (wanted->type != LOCK_POSIX || held.type != LOCK_POSIX ||
                 open->process->id != task->target->id))
                conflicts[count++] = held;
        }
    }
    return count;
}

/* The process that took the lock goes first, and the waiter's own last, as the reports go by that.
 */
static void order_clause(struct holder *first, struct holder *last, const struct task *waiter,
                         int64_t taker)
{
    for (struct holder *holder = first; holder <= last; holder++) {
        const struct holder self = *holder;

        if (self.target == waiter->target) {
            *holder = *last;
            *last = self;
        }
        if (holder->target->id == taker && holder->target != waiter->target) {
            const struct holder took = *holder;

            *holder = *first;
            *first = took;
        }
    }
}

static void add_holders(struct holders *holders, struct task *task, const struct statx *file,
                        const struct file_lock *wanted)
{
    struct inspection *inspection = task->target->inspection;
    const struct open_file *all = neighbours_with_file_lock(inspection, file->stx_ino);
    struct file_lock conflicts[MAX_CONFLICTS];
    const size_t count = list_conflicts(task, all, file, wanted, conflicts);

    for (uint32_t clause = 0; clause < count; clause++) {
        const struct neighbour *last = NULL;
        const size_t first = holders->count;

        /* The waiter's own open file does not conflict with itself. */
        if (conflicts[clause].type == wanted->type &&
            has_lock(task->id, (int)task->state.call.arguments[0], &conflicts[clause]))
            continue;
        for (const struct open_file *open = all; open; open = open->next) {
            if (open->process == last || !is_same_file(open, file) ||
                !has_lock(open->thread, open->descriptor, &conflicts[clause]))
                continue;
            last = open->process;
            holders_add(holders, (struct holder){live_target(inspection, last->id), NULL, clause});
            for (const struct neighbour *child = last->first_child; child;
                 child = child->next_sibling)
                holders->is_inferred |= child->hides_files;
        }
        if (last)
            order_clause(&holders->list[first], &holders->list[holders->count - 1], task,
                         conflicts[clause].taker);
        /* A process that we cannot see may have passed the descriptor on, and kept it too. */
        holders->is_inferred |= neighbour_is_hidden((pid_t)conflicts[clause].taker);
    }
}

void read_file_lock_wait(struct task *task)
{
    const struct proc_syscall *call = &task->state.call;
    const int descriptor = (int)call->arguments[0];
    const int command = (int)call->arguments[1];
    struct inspection *inspection = task->target->inspection;
    struct statx file;
    struct file_lock wanted;
    char path[PATH_MAX];
    bool is_new;

    if ((call->number != CALL_FLOCK &&
         (call->number != CALL_FCNTL || (command != F_SETLKW && command != F_OFD_SETLKW))) ||
        !identify(task->id, descriptor, &file) || !read_request(task, &file, &wanted))
        return;

    const struct holders_key key = {KIND_FILE_LOCK, (uint64_t)descriptor,
                                    hash_bytes(&wanted, sizeof wanted), (uint64_t)task->target->id};
    struct holders *holders = holders_shared(inspection, key, &is_new);
    if (is_new)
        add_holders(holders, task, &file, &wanted);
    task->wait = (struct task_wait){
        true,
        KIND_FILE_LOCK,
        file.stx_ino,
        .name = region_format(&inspection->report_memory, "%s",
                              descriptor_link(task->id, descriptor, path, sizeof path)),
        .reads = !wanted.writes,
        .is_shared = true,
        .holders = holders->count ? holders : NULL};
}
