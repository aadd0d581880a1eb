#include "host/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/attachable.h"
#include "host/descendants.h"
#include "host/relay.h"
#include "model/status.h"
#include "report/rows.h"
#include "support/system.h"

/* What the program must inherit as we did. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
} inheritance;

static void require(bool done, const char *what)
{
    if (!done)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", what, strerror(errno));
}

static void find_agent(char agent[PATH_MAX], const char *name)
{
    char self[PATH_MAX];
    char *path;

    require(realpath("/proc/self/exe", self), "/proc/self/exe");
    *strrchr(self, '/') = '\0';
    require_memory(asprintf(&path, "%s/%s/%s", self, AGENTS_FROM_BINDIR, name) > 0);
    if (!realpath(path, agent) || access(agent, R_OK) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "cannot find its agent, %s: %s", path, strerror(errno));
    free(path);
}

/* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
static void respell_for_loader(char agent[PATH_MAX])
{
    if (!strpbrk(agent, " :$"))
        return;

    const int descriptor = open(agent, O_RDONLY | O_CLOEXEC);
    require(descriptor >= 0, agent);
    (void)snprintf(agent, PATH_MAX, "/proc/%d/fd/%d", getpid(), descriptor);
}

void extend_variable(const char *name, const char *addition)
{
    const char *old = getenv(name);
    char *value;

    require_memory(asprintf(&value, "%s%s%s", old ? old : "", old && *old ? ":" : "", addition) >
                       0 &&
                   setenv(name, value, true) == 0);
    free(value);
}

static __attribute__((noreturn)) void become_program(const struct child *child, const char *agent,
                                                     int errors)
{
    const char *others = getenv("LD_PRELOAD");
    char text[SETTING_COUNT * 17 + 1];
    char *preload;

    /* Of one length, so that the program's stack is at the same address each time. */
    for (size_t i = 0; i < SETTING_COUNT; i++)
        (void)snprintf(text + 17 * i, sizeof text - 17 * i, "%016" PRIx64 ":", child->settings[i]);
    require_memory(setenv(SETTINGS_VARIABLE, text, true) == 0);
    /* The agent comes first, so that it sees the calls of free() that go to another allocator. */
    require_memory(
        asprintf(&preload, "%s%s%s", agent, others ? ":" : "", others ? others : "") > 0 &&
        setenv(child->is_debugger ? PRELOAD_VARIABLE : "LD_PRELOAD", preload, true) == 0);
    /* ASan wants to come first only so as to own malloc, which the agent does not define. */
    extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (child->prepare)
        child->prepare(child->context);
    sigaction(SIGCHLD, &inheritance.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance.mask, NULL);
    execvp(child->command[0], child->command);
    (void)!write(errors, &errno, sizeof errno);
    _exit(EXIT_CANNOT_RUN);
}

pid_t launch_child(const struct child *child)
{
    char agent[PATH_MAX];
    int errors[2];
    int error;

    find_agent(agent, child->agent_name);
    respell_for_loader(agent);
    require(pipe2(errors, O_CLOEXEC) == 0, "pipe");

    const pid_t program = fork();
    require(program >= 0, "fork");
    if (program == 0)
        become_program(child, agent, errors[1]);
    close(errors[1]);
    if (read(errors[0], &error, sizeof error) == sizeof error) {
        (void)waitpid(program, NULL, 0);
        die(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
            child->command[0], strerror(error));
    }
    close(errors[0]);
    return program;
}

static __attribute__((noreturn)) void end_like(int status)
{
    sigset_t none;

    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* our core would take the place of the program's */
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

static __attribute__((noreturn)) void stand_in_front(pid_t listener, int from_listener,
                                                     const char *witness)
{
    int number;

    if (read(from_listener, &number, sizeof number) == sizeof number) {
        relay_start_in_front(listener, number, witness);
        sigprocmask(SIG_SETMASK, &inheritance.mask, NULL);

        const bool has_status = read(from_listener, &number, sizeof number) == sizeof number;
        relay_stop_in_front();
        if (has_status)
            end_like(number);
    }
    if (waitpid(listener, &number, 0) == listener && WIFEXITED(number))
        _exit(WEXITSTATUS(number));
    die(EXIT_SYNCSCOPE_FAILED,
        "the process that records was killed; the program may still be running");
}

static void close_stream(int stream)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (nothing >= 0) {
        dup2(nothing, stream);
        close(nothing);
    }
}

/* A closed one must stay closed in the program, and no file of ours may take its number. */
static void hold_standard_streams(void)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            require(open("/dev/null", O_RDWR | O_CLOEXEC) == stream, "/dev/null");
    }
}

/* A pipe that we were handed must close when the program closes it. All of ours close on exec. */
static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);

        if (descriptor > STDERR_FILENO && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            close(descriptor);
    }
    if (folder)
        closedir(folder);
    close_stream(STDIN_FILENO);
    close_stream(STDOUT_FILENO);
}

void launch_prepare(const char *name)
{
    const char *reason = why_not_attachable(name);

    if (reason)
        die(EXIT_SYNCSCOPE_FAILED, "cannot attach to %s: %s", name, reason);
    hold_standard_streams();
    note_inherited_pipes();
    sigprocmask(SIG_BLOCK, NULL, &inheritance.mask);
    /* While it is ignored, the kernel throws away the statuses of our children. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance.on_child);
}

void launch_program(struct launch *launch, const char *agent_name, char **command,
                    const uint64_t settings[SETTING_COUNT])
{
    sigset_t signals;
    int to_front[2];
    char witness[PATH_MAX];

    find_agent(witness, "signal-witness");
    /* The listener keeps them blocked: it has the last of the file to write after a Ctrl-C. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    relay_add_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    require(pipe2(to_front, O_CLOEXEC) == 0, "pipe");

    const pid_t listener = fork();
    require(listener >= 0, "fork");
    close(to_front[listener ? 1 : 0]);
    if (listener) {
        close_inherited();
        stand_in_front(listener, to_front[0], witness);
    }

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    *launch = (struct launch){
        .child_events = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
        .to_front = to_front[1],
        .any_left = true,
    };
    require(launch->child_events >= 0, "signalfd");
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "prctl");
    launch->program = launch_child(&(struct child){command, agent_name, .settings = settings});
    close_inherited();
    relay_start_in_listener(launch->program);
    (void)!write(launch->to_front, &launch->program, sizeof launch->program);
}

void launch_reap(struct launch *launch)
{
    struct signalfd_siginfo event;
    siginfo_t child;

    (void)!read(launch->child_events, &event, sizeof event);
    for (;;) {
        child.si_pid = 0;
        launch->any_left = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
        if (!child.si_pid)
            return;

        const bool is_program = child.si_pid == launch->program && !launch->ended;
        if (is_program)
            relay_forget_program();
        (void)waitpid(child.si_pid, is_program ? &launch->status : NULL, 0);
        launch->ended |= is_program;
    }
}

/* A child's id cannot pass to a stranger until we reap it. Its own children then become ours. */
void launch_kill_all(struct launch *launch)
{
    launch->was_killed = true;
    for (bool any = true; any;) {
        size_t count;
        struct descendant *all = list_descendants(&count);

        any = false;
        for (size_t at = 0; at < count; at++)
            any |= all[at].parent == getpid() && kill(all[at].id, SIGKILL) == 0;
        free(all);
        if (any)
            (void)poll(&(struct pollfd){launch->child_events, POLLIN, 0}, 1, -1);
        launch_reap(launch);
    }
}

void launch_finish(struct launch *launch, int status)
{
    struct stat errors;

    if (WIFSIGNALED(launch->status) && WTERMSIG(launch->status) == SIGSYS)
        (void)fputs("syncscope: the program died of SIGSYS. If it has a seccomp filter, that must "
                    "allow the agent's calls, which the manual page lists.\n",
                    stderr);
    (void)fflush(stderr);
    if (fstat(STDERR_FILENO, &errors) != 0 || S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode))
        close_stream(STDERR_FILENO);
    (void)!write(launch->to_front, &status, sizeof status);
    close(launch->to_front);
    launch->to_front = -1;
}
