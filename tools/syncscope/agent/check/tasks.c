#include "agent/check/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/number.h"

static int open_file(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/* Returns the length of the text, which is cut to fit, or else minus an errno value. */
static long read_task_file(int32_t id, const char *name, char *text, size_t size)
{
    char path[64] = "/proc/self/task/";
    char digits[12] = "";
    char *first = digits + sizeof digits - 1;

    for (uint32_t rest = (uint32_t)id; rest; rest /= 10)
        *--first = (char)('0' + rest % 10);
    (void)stpcpy(stpcpy(stpcpy(strchr(path, '\0'), first), "/"), name);

    const int file = open_file(path);
    if (file < 0)
        return -errno;

    const long length = syscall(SYS_read, file, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    (void)syscall(SYS_close, file);
    return length < 0 ? -EIO : length;
}

struct task_state task_state_of(int32_t id)
{
    char text[128];

    /* It says "running", or has the call's number and then its arguments. */
    if (read_task_file(id, "syscall", text, sizeof text) > 0) {
        uint64_t arguments[4];
        const char *rest = text;

        if (read_number(&rest, 10) != SYS_futex)
            return (struct task_state){CALL_OTHER, 0};
        for (size_t i = 0; i < 4; i++)
            arguments[i] = read_number(&rest, 16);
        return (struct task_state){arguments[3] ? CALL_TIMED_FUTEX : CALL_FUTEX,
                                   (uintptr_t)arguments[0]};
    }

    /* That file is root's once the process has changed its user. */
    const char *name_end =
        read_task_file(id, "stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    return (struct task_state){!name_end                          ? CALL_UNKNOWN
                               : strncmp(name_end, ") S", 3) == 0 ? CALL_UNNAMED
                                                                  : CALL_OTHER,
                               0};
}

uint64_t task_blocked_signals(int32_t id)
{
    static const char field[] = "\nSigBlk:\t";
    char text[2048];
    const char *line =
        read_task_file(id, "status", text, sizeof text) > 0 ? strstr(text, field) : NULL;

    return line ? read_number(&(const char *){line + sizeof field - 1}, 16) : 0;
}

enum answer tasks_number(uint32_t count)
{
    struct stat folder;

    /* A folder has two links, and one for each folder in it. */
    if (stat("/proc/self/task", &folder) != 0)
        return ANSWER_UNKNOWN;
    return folder.st_nlink == 2 + count ? ANSWER_YES : ANSWER_NO;
}

void task_read_name(struct thread_identity *who)
{
    char text[THREAD_NAME_SIZE + 1];
    const long length = read_task_file(who->id, "comm", text, sizeof text);

    if (length > 0) {
        text[length - 1] = '\0'; /* its newline */
        memcpy(who->name, text, (size_t)length);
    }
}

/* Each line begins as "7f00-7f20 rw-s". */
static enum answer judge_mapping(const char *line, uintptr_t address)
{
    const char *rest = line;
    const uint64_t start = read_number(&rest, 16);

    rest++;

    const uint64_t end = read_number(&rest, 16);

    if (address < start || address >= end)
        return ANSWER_UNKNOWN;
    return rest[4] == 's' ? ANSWER_YES : ANSWER_NO;
}

enum answer is_in_shared_mapping(const volatile void *address)
{
    const int file = open_file("/proc/thread-self/maps");
    enum answer answer = ANSWER_UNKNOWN;
    char bytes[512];
    char line[48] = "";
    size_t used = 0;

    for (long length;
         answer == ANSWER_UNKNOWN && (length = syscall(SYS_read, file, bytes, sizeof bytes)) > 0;) {
        for (long at = 0; answer == ANSWER_UNKNOWN && at < length; at++) {
            if (bytes[at] == '\n') {
                answer = judge_mapping(line, (uintptr_t)address);
                used = 0;
            } else if (used < sizeof line - 1) {
                line[used++] = bytes[at];
            }
        }
    }
    if (file >= 0)
        (void)syscall(SYS_close, file);
    return answer;
}
