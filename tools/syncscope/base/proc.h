/*
 * Reads and parses the text files of /proc, for both the agent and the command.
 *
 * Every function is async-signal-safe, allocates nothing and is not a cancellation point. The
 * parsers take any NUL-terminated text, including an empty or truncated one.
 */
#ifndef SYNCSCOPE_BASE_PROC_H
#define SYNCSCOPE_BASE_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PROC_SELF = 0, /* in place of a process id: the calling process */
    PROC_PATH_SIZE = 96,
};

/* Writes "/proc/PROCESS/task/THREAD/NAME" and returns `path`. `name` has at most 48 characters. */
const char *proc_task_path(char path[PROC_PATH_SIZE], pid_t process, pid_t thread,
                           const char *name);

/*
 * Reads the start of that file into `text`, adds a NUL, and returns the length. If the file cannot
 * be read, the text is empty. It may change errno, as may the two other functions that read.
 */
size_t proc_read_task_file(pid_t process, pid_t thread, const char *name, char *text, size_t size);

/*
 * Parses an unsigned number in base 10 or 16, after any spaces and "0x", and moves `*text` past it.
 * Returns 0 if there is no digit. strtoull() would not do: it is not async-signal-safe, and a
 * program that is built to call its C23 form does not load on glibc 2.36.
 */
uint64_t proc_parse_number(const char **text, unsigned base);

/* The file "syscall": the system call that a thread is blocked in. */

enum {
    PROC_NO_SYSCALL = -1, /* the thread is running, or is blocked outside any system call */
};

struct proc_syscall {
    long number;
    uint64_t arguments[6];
};

struct proc_syscall proc_parse_syscall(const char *text);

/*
 * Returns false, and gives PROC_NO_SYSCALL, if the file cannot be read. That takes the right to
 * trace the thread, which a process loses even over itself when it changes its user.
 */
bool proc_read_syscall(pid_t process, pid_t thread, struct proc_syscall *call);

bool proc_syscall_is_futex(const struct proc_syscall *call);

/* Whether it is a futex call with no timeout. */
bool proc_syscall_is_untimed_futex(const struct proc_syscall *call);

/* The file "status", which has a line "Name:\tvalue" for each field. */

/* The text from the field's value on, or "" if there is no such field. `name` has no colon. */
const char *proc_status_field(const char *status, const char *name);

/* 0 if there is no such field. */
uint64_t proc_status_number(const char *status, const char *name, unsigned base);

#define UNKNOWN_FILTERS UINT64_MAX

/*
 * A number that grows with each seccomp filter of one of the caller's own threads. Before Linux 5.9
 * only the first counts.
 */
uint64_t proc_count_filters(pid_t thread);

/*
 * The file "stat". Returns the letter of the thread's state, such as 'S', or '\0' if it has none.
 */
char proc_parse_state(const char *stat);

/* The file "maps", which has a line for each mapping. */

struct proc_mapping {
    uint64_t start, end;
    bool is_shared;
};

/* Returns false unless the line begins as "7f00-7f20 rw-s" does. */
bool proc_parse_mapping(const char *line, struct proc_mapping *mapping);

/* Finds the mapping that has `address`, in the maps file at `path`. Returns whether it did. */
bool proc_find_mapping(const char *path, uint64_t address, struct proc_mapping *mapping);

#endif
