/* The foreground process, and the pipe through which the supervisor directs it. */
#include "host/foreground.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/require.h"
#include "host/signal_relay.h"
#include "host/spawn.h"

struct ending {
    int status; /* as from wait(2) */
    int supervisor_goes_on;
};

/* Exits with the same code, or dies of the same signal, as a process that had this wait status. */
static __attribute__((noreturn)) void exit_like(int status)
{
    sigset_t none;

    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* a core dump of this process would replace the program's */
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

/* The supervisor writes the program's id to the pipe, and later a `struct ending`. */
static __attribute__((noreturn)) void run_foreground(pid_t supervisor, int pipe,
                                                     const char *witness)
{
    pid_t program;
    int status;

    if (read(pipe, &program, sizeof program) == sizeof program) {
        relay_start_in_foreground(supervisor, program, witness);
        restore_signal_mask();

        struct ending ending;
        const bool has_ended = read(pipe, &ending, sizeof ending) == sizeof ending;
        relay_stop_in_foreground();
        if (has_ended && !ending.supervisor_goes_on)
            (void)waitpid(supervisor, NULL, 0);
        if (has_ended)
            exit_like(ending.status);
    }
    if (waitpid(supervisor, &status, 0) == supervisor && WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    die(EXIT_SYNCSCOPE_FAILED,
        "the process that records was killed; the program may still be running");
}

static void redirect_to_null(int stream)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (nothing >= 0) {
        dup2(nothing, stream);
        close(nothing);
    }
}

/*
 * The other end of an inherited pipe must see it close when the program closes it, so the command
 * keeps no copy. The command's own descriptors are those with FD_CLOEXEC.
 */
static void close_inherited_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);

        if (descriptor > STDERR_FILENO && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            close(descriptor);
    }
    if (folder)
        closedir(folder);
    redirect_to_null(STDIN_FILENO);
    redirect_to_null(STDOUT_FILENO);
}

struct foreground foreground_fork(void)
{
    sigset_t signals;
    int ends[2];
    char witness[PATH_MAX];

    find_installed_file(witness, "signal-witness");
    /* The supervisor never unblocks these, since it still has results to write after a Ctrl-C. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    relay_add_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    require_success(pipe2(ends, O_CLOEXEC) == 0, "pipe");

    const pid_t supervisor = fork();
    require_success(supervisor >= 0, "fork");
    if (supervisor) {
        close(ends[1]);
        close_inherited_descriptors();
        run_foreground(supervisor, ends[0], witness);
    }
    close(ends[0]);
    return (struct foreground){ends[1]};
}

void foreground_set_program(struct foreground foreground, pid_t program)
{
    close_inherited_descriptors();
    relay_start_in_supervisor(program);
    (void)!write(foreground.pipe, &program, sizeof program);
}

void foreground_exit(struct foreground foreground, int status, bool goes_on)
{
    const struct ending ending = {status, goes_on};
    struct stat errors;

    (void)fflush(stderr);
    if (fstat(STDERR_FILENO, &errors) != 0 || S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode))
        redirect_to_null(STDERR_FILENO);
    (void)!write(foreground.pipe, &ending, sizeof ending);
    close(foreground.pipe);
}
