#include "host/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/cli.h"
#include "model/message.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

enum {
    PATH_SIZE = 96,
    TEXT_SIZE = 1 << 14,
};

struct pipe_row {
    struct pipe_key {
        uint64_t inode;
    } key;
};

static struct table inherited_pipes;

static const char *path_of(char path[PATH_SIZE], pid_t process, pid_t thread, const char *name)
{
    (void)snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", process, thread, name);
    return path;
}

/* Returns "" if it cannot be read. The text lasts until the next call. */
static const char *read_text(pid_t process, pid_t thread, const char *name)
{
    static char text[TEXT_SIZE];
    char path[PATH_SIZE];
    const int file = open(path_of(path, process, thread, name), O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);

    if (file >= 0)
        close(file);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

/* `name` has the line break before it, and the colon and tab after it. */
static const char *status_field(const char *status, const char *name)
{
    const char *line = strstr(status, name);

    return line ? line + strlen(name) : "";
}

static uint64_t status_number(const char *status, const char *name, int base)
{
    return strtoull(status_field(status, name), NULL, base);
}

/* Returns 0 after the last entry whose name is a number above 0. */
static pid_t next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        if (id > 0)
            return id;
    }
    if (folder)
        closedir(folder);
    return 0;
}

static struct descendant *list_all_processes(size_t *count)
{
    struct descendant *all = NULL;
    size_t size = 0;
    FILE *list = open_memstream((char **)&all, &size);
    DIR *folder = opendir("/proc");

    require_memory(list);
    for (pid_t id; (id = next_id(folder));) {
        const char *status = read_text(id, id, "status");
        /* A main thread that has ended is a zombie too, while the others run on. */
        const struct descendant process = {id, (pid_t)status_number(status, "\nPPid:\t", 10),
                                           *status_field(status, "\nState:\t") == 'Z' &&
                                               status_number(status, "\nThreads:\t", 10) <= 1};

        require_memory(fwrite(&process, sizeof process, 1, list) == 1);
    }
    require_memory(fclose(list) == 0);
    *count = size / sizeof *all;
    return all;
}

struct descendant *list_descendants(size_t *count)
{
    size_t total;
    struct descendant *all = list_all_processes(&total);

    *count = 0;
    for (size_t searched = 0; searched <= *count; searched++) {
        const pid_t parent = searched ? all[searched - 1].id : getpid();

        for (size_t at = *count; at < total; at++) {
            const struct descendant process = all[at];

            if (process.parent == parent) {
                all[at] = all[*count];
                all[(*count)++] = process;
            }
        }
    }
    return all;
}

/* NSpid has its number in each namespace, from ours to its own. Returns 0 if those are the same. */
static pid_t inner_id(pid_t process)
{
    const char *ids = status_field(read_text(process, process, "status"), "\nNSpid:\t");
    const char *last = memrchr(ids, '\t', strcspn(ids, "\n"));

    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

pid_t descendant_in_namespace(uint64_t pid_namespace, pid_t id)
{
    size_t count;
    struct descendant *all = list_descendants(&count);
    pid_t found = 0;

    for (size_t at = 0; at < count && !found; at++) {
        char path[PATH_SIZE];
        const uint64_t its = pid_namespace_at(path_of(path, all[at].id, all[at].id, "ns/pid"));

        /* Either side may be unable to read the namespace's link. */
        if (inner_id(all[at].id) == id &&
            (its == pid_namespace || !its || pid_namespace == UINT64_MAX))
            found = all[at].id;
    }
    free(all);
    return found;
}

static bool is_shell(pid_t process)
{
    char path[PATH_SIZE];
    bool found = false;

    (void)path_of(path, process, process, "exe");
    setusershell();
    for (const char *shell; !found && (shell = getusershell());)
        found = are_one_file(shell, path);
    endusershell();
    return found;
}

/* Signal N has bit N. */
static uint64_t caught_signals(pid_t process)
{
    return status_number(read_text(process, process, "status"), "\nSigCgt:\t", 16) << 1;
}

/* The file of timers is not in the folders of the threads. */
bool may_await_timer(pid_t process)
{
    return (caught_signals(process) & 1U << SIGALRM) ||
           *read_text(process, process, "../../timers");
}

/* A shell catches SIGINT while it waits for a command, only to end as that command does. */
bool handles_stop_signal(pid_t process)
{
    const uint64_t caught = caught_signals(process);

    return (caught & (1U << SIGHUP | 1U << SIGQUIT | 1U << SIGTERM)) ||
           ((caught & 1U << SIGINT) && !is_shell(process));
}

/* Returns 0 unless the descriptor is a pipe with no name. */
static uint64_t pipe_at(pid_t process, pid_t thread, uint64_t descriptor)
{
    char name[32];
    char path[PATH_SIZE];
    char target[32] = "";

    (void)snprintf(name, sizeof name, "fd/%" PRIu64, descriptor);
    (void)!readlink(path_of(path, process, thread, name), target, sizeof target - 1);
    return starts_with(target, "pipe:[") ? strtoull(target + strlen("pipe:["), NULL, 10) : 0;
}

void note_inherited_pipes(void)
{
    DIR *folder = opendir("/proc/self/fd");
    pid_t descriptor = STDIN_FILENO;

    inherited_pipes = TABLE_OF(struct pipe_row);
    do
        (void)row_of(&inherited_pipes,
                     &(struct pipe_key){pipe_at(getpid(), getpid(), (uint64_t)descriptor)});
    while ((descriptor = next_id(folder)));
}

static bool is_blocked(pid_t process, pid_t thread, bool in_futex)
{
    /* It says "running", or has the call's number and then its arguments. */
    const char *text = read_text(process, thread, "syscall");
    char *rest;
    const long call = strtol(text, &rest, 10);
    uint64_t arguments[4];

    if (rest == text)
        return false;
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(rest, &rest, 16);
    if (in_futex)
        return call == SYS_futex && !arguments[3];
    if (call != SYS_read)
        return call == SYS_wait4 || call == SYS_waitid;

    const struct pipe_key pipe = {pipe_at(process, thread, arguments[0])};
    return pipe.inode && table_find(&inherited_pipes, &pipe) == NO_ROW;
}

bool threads_are_blocked(pid_t process, bool in_futexes, uint64_t *switches)
{
    char path[PATH_SIZE];
    bool blocked = true;

    (void)snprintf(path, sizeof path, "/proc/%d/task", process);

    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (pid_t thread; (thread = next_id(folder));) {
        const char *status = blocked ? read_text(process, thread, "status") : "";

        if (!blocked || starts_with(status, "Name:\t" AGENT_THREAD_NAME "\n") ||
            *status_field(status, "\nState:\t") == 'Z')
            continue;
        *switches += (uint64_t)thread + status_number(status, "\nvoluntary_ctxt_switches:\t", 10);
        blocked = is_blocked(process, thread, in_futexes);
    }
    return blocked;
}
