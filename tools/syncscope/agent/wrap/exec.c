/*
 * Wrappers for the calls that start another program.
 *
 * An exec first sends this program's last report. The command is told of each new program, so that
 * it notices one that never loads the agent. These may run in a child of vfork, and so must write
 * only to their own stack.
 */
#include <alloca.h>
#include <stdarg.h>

#include "agent/channel.h"
#include "agent/collector.h"
#include "agent/wrap/wrap.h"

static void before_exec(const char *name)
{
    collector_flush();
    channel_announce(MESSAGE_EXEC, getpid(), name);
}

static int exec_failed(int result)
{
    channel_announce(MESSAGE_EXEC_FAILED, getpid(), NULL);
    return result;
}

WRAPPER int execve(const char *path, char *const argv[], char *const envp[])
{
    before_exec(path);
    return exec_failed(NEXT(execve)(path, argv, envp));
}

WRAPPER int execvpe(const char *file, char *const argv[], char *const envp[])
{
    before_exec(file);
    return exec_failed(NEXT(execvpe)(file, argv, envp));
}

WRAPPER int fexecve(int fd, char *const argv[], char *const envp[])
{
    before_exec("a program given by descriptor");
    return exec_failed(NEXT(fexecve)(fd, argv, envp));
}

WRAPPER int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    before_exec(path);
    return exec_failed(NEXT(execveat)(fd, path, argv, envp, flags));
}

WRAPPER int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

WRAPPER int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* Gathers the arguments of execl and its kin into an array, and calls `exec` with it. */
static int exec_list(__typeof__(execve) *exec, const char *name, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counting;

    va_copy(counting, rest);
    while (va_arg(counting, char *))
        count++;
    va_end(counting);

    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(name, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_LIST(name, path, exec, has_environment)                          \
    WRAPPER int name(const char *path, const char *arg, ...)                  \
    {                                                                         \
        va_list rest;                                                         \
                                                                              \
        va_start(rest, arg);                                                  \
        const int result = exec_list(exec, path, arg, rest, has_environment); \
        va_end(rest);                                                         \
        return result;                                                        \
    }

WRAP_LIST(execl, path, execve, false)
WRAP_LIST(execle, path, execve, true)
WRAP_LIST(execlp, file, execvpe, false)

#define WRAP_SPAWN(name, path)                                                                     \
    WRAPPER int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions, \
                     const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])       \
    {                                                                                              \
        pid_t own;                                                                                 \
        pid_t *child = pid ? pid : &own;                                                           \
        const int error = NEXT(name)(child, path, file_actions, attrp, argv, envp);                \
                                                                                                   \
        if (error == 0)                                                                            \
            channel_announce(MESSAGE_SPAWNED, *child, path);                                       \
        return error;                                                                              \
    }

WRAP_SPAWN(posix_spawn, path)
WRAP_SPAWN(posix_spawnp, file)
