/* Reads and parses the text files of /proc. */
#include "base/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FUTEX_TIMEOUT_ARGUMENT = 3,
    SYSCALL_TEXT_SIZE = 192,  /* a number, six arguments and two registers */
    MAPPING_PREFIX_SIZE = 48, /* two addresses and the permissions */
};

/* Returns the new end of the text. snprintf() is not async-signal-safe. */
static char *append_id(char *end, pid_t id)
{
    char digits[12] = "";
    char *first = digits + sizeof digits - 1;
    uint32_t rest = (uint32_t)id;

    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    return stpcpy(end, first);
}

const char *proc_task_path(char path[PROC_PATH_SIZE], pid_t process, pid_t thread, const char *name)
{
    char *end = stpcpy(path, "/proc/");

    end = process == PROC_SELF ? stpcpy(end, "self") : append_id(end, process);
    end = append_id(stpcpy(end, "/task/"), thread);
    (void)stpcpy(stpcpy(end, "/"), name);
    return path;
}

/* This file makes raw system calls, because open(), read() and close() are cancellation points. */
static int open_file(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

size_t proc_read_task_file(pid_t process, pid_t thread, const char *name, char *text, size_t size)
{
    char path[PROC_PATH_SIZE];
    const int file = open_file(proc_task_path(path, process, thread, name));
    const long result = file < 0 ? 0 : syscall(SYS_read, file, text, size - 1);
    const size_t length = result < 0 ? 0 : (size_t)result;

    if (file >= 0)
        (void)syscall(SYS_close, file);
    text[length] = '\0';
    return length;
}

uint64_t proc_parse_number(const char **text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t number = 0;

    *text += strspn(*text, " ");
    *text += strncmp(*text, "0x", 2) == 0 ? 2 : 0;
    for (const char *digit; (digit = memchr(digits, **text, base)); ++*text)
        number = number * base + (uint64_t)(digit - digits);
    return number;
}

/* The text is "running", or "-1" and two registers, or the call's number and its arguments. */
struct proc_syscall proc_parse_syscall(const char *text)
{
    if (*text < '0' || *text > '9')
        return (struct proc_syscall){.number = PROC_NO_SYSCALL};

    struct proc_syscall call = {.number = (long)proc_parse_number(&text, 10)};
    for (size_t i = 0; i < sizeof call.arguments / sizeof *call.arguments; i++)
        call.arguments[i] = proc_parse_number(&text, 16);
    return call;
}

bool proc_read_syscall(pid_t process, pid_t thread, struct proc_syscall *call)
{
    char text[SYSCALL_TEXT_SIZE];
    const size_t length = proc_read_task_file(process, thread, "syscall", text, sizeof text);

    *call = proc_parse_syscall(text);
    return length > 0;
}

bool proc_syscall_is_futex(const struct proc_syscall *call)
{
    return call->number == SYS_futex;
}

bool proc_syscall_is_untimed_futex(const struct proc_syscall *call)
{
    return proc_syscall_is_futex(call) && !call->arguments[FUTEX_TIMEOUT_ARGUMENT];
}

/* A thread's name cannot pass for a field, because the kernel escapes the line breaks in it. */
const char *proc_status_field(const char *status, const char *name)
{
    const size_t length = strlen(name);

    for (const char *line = status; *line; line += *line == '\n') {
        if (strncmp(line, name, length) == 0 && strncmp(line + length, ":\t", 2) == 0)
            return line + length + 2;
        line += strcspn(line, "\n");
    }
    return "";
}

uint64_t proc_status_number(const char *status, const char *name, unsigned base)
{
    const char *value = proc_status_field(status, name);

    return proc_parse_number(&value, base);
}

uint64_t proc_count_filters(pid_t thread)
{
    char status[4096];

    if (!proc_read_task_file(PROC_SELF, thread, "status", status, sizeof status))
        return UNKNOWN_FILTERS;
    return proc_status_number(status, "Seccomp", 10) +
           proc_status_number(status, "Seccomp_filters", 10);
}

/* The text begins "ID (NAME) STATE", and the name may itself contain parentheses. */
char proc_parse_state(const char *stat)
{
    const char *name_end = strrchr(stat, ')');

    if (!name_end || name_end[1] != ' ')
        return '\0';
    return name_end[2];
}

bool proc_parse_mapping(const char *line, struct proc_mapping *mapping)
{
    static const char permissions[] = " rw-s";

    mapping->start = proc_parse_number(&line, 16);
    if (*line++ != '-')
        return false;
    mapping->end = proc_parse_number(&line, 16);
    if (strnlen(line, sizeof permissions) < strlen(permissions))
        return false;
    mapping->is_shared = line[strlen(permissions) - 1] == 's';
    return true;
}

/* The file can be megabytes long, so it is read in pieces, and only each line's start is kept. */
bool proc_find_mapping(const char *path, uint64_t address, struct proc_mapping *mapping)
{
    const int file = open_file(path);
    char bytes[512];
    char line[MAPPING_PREFIX_SIZE];
    size_t used = 0;
    bool found = false;

    if (file < 0)
        return false;
    for (long length; !found && (length = syscall(SYS_read, file, bytes, sizeof bytes)) > 0;) {
        for (long at = 0; !found && at < length; at++) {
            if (bytes[at] == '\n') {
                line[used] = '\0';
                used = 0;
                found = proc_parse_mapping(line, mapping) && mapping->start <= address &&
                        address < mapping->end;
            } else if (used < sizeof line - 1) {
                line[used++] = bytes[at];
            }
        }
    }
    (void)syscall(SYS_close, file);
    return found;
}
