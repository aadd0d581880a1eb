/* Asks /proc about the threads and the mappings of this process. */
#include "agent/check/tasks.h"

#include <string.h>
#include <sys/stat.h>

#include "base/proc.h"

struct task_state task_state_of(int32_t id)
{
    struct proc_syscall call;
    char stat[128];

    if (proc_read_syscall(PROC_SELF, id, &call)) {
        if (!proc_syscall_is_futex(&call))
            return (struct task_state){CALL_OTHER, 0};
        return (struct task_state){proc_syscall_is_untimed_futex(&call) ? CALL_FUTEX
                                                                        : CALL_TIMED_FUTEX,
                                   (uintptr_t)call.arguments[0]};
    }

    /* Once the process has changed its user only root can read "syscall", but anyone "stat". */
    (void)proc_read_task_file(PROC_SELF, id, "stat", stat, sizeof stat);

    const char state = proc_parse_state(stat);
    return (struct task_state){!state ? CALL_UNKNOWN : state == 'S' ? CALL_UNNAMED : CALL_OTHER, 0};
}

uint64_t task_blocked_signals(int32_t id)
{
    char status[2048];

    (void)proc_read_task_file(PROC_SELF, id, "status", status, sizeof status);
    return proc_status_number(status, "SigBlk", 16);
}

enum answer task_count_is(uint32_t count)
{
    struct stat directory;

    /* A directory has two links, and one more for each subdirectory. */
    if (stat("/proc/self/task", &directory) != 0)
        return ANSWER_UNKNOWN;
    return directory.st_nlink == 2 + count ? ANSWER_YES : ANSWER_NO;
}

void task_read_name(struct thread_identity *who)
{
    char text[THREAD_NAME_SIZE + 1];
    const size_t length = proc_read_task_file(PROC_SELF, who->id, "comm", text, sizeof text);

    if (length > 0) {
        text[length - 1] = '\0'; /* its newline */
        memcpy(who->name, text, length);
    }
}

/* /proc/self/maps is empty once the main thread has exited. */
enum answer is_in_shared_mapping(const volatile void *address)
{
    struct proc_mapping mapping;

    if (!proc_find_mapping("/proc/thread-self/maps", (uintptr_t)address, &mapping))
        return ANSWER_UNKNOWN;
    return mapping.is_shared ? ANSWER_YES : ANSWER_NO;
}
