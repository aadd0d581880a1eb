/* Forks and execs a program, with the environment that loads an agent into it. */
#include "host/spawn.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/attachable.h"
#include "host/require.h"
#include "model/alloc.h"

enum {
    SETTING_WIDTH = 17 /* 16 hexadecimal digits and a colon */
};

/* The signal state that the command started with. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
} inherited;

/*
 * Opens /dev/null on each standard stream that is closed, so that no file of the command's takes
 * its number. With O_CLOEXEC, the program still finds it closed.
 */
static void reserve_standard_streams(void)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            require_success(open("/dev/null", O_RDWR | O_CLOEXEC) == stream, "/dev/null");
    }
}

void spawn_prepare(const char *program)
{
    const char *reason = why_not_attachable(program);

    if (reason)
        die(EXIT_SYNCSCOPE_FAILED, "cannot attach to %s: %s", program, reason);
    reserve_standard_streams();
    sigprocmask(SIG_BLOCK, NULL, &inherited.mask);
    /* If SIGCHLD stayed ignored, the kernel would discard the children's exit statuses. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
}

void restore_signal_mask(void)
{
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

void find_installed_file(char path[PATH_MAX], const char *name)
{
    char self[PATH_MAX];
    char *unresolved;

    require_success(realpath("/proc/self/exe", self), "/proc/self/exe");
    *strrchr(self, '/') = '\0';
    require_memory(asprintf(&unresolved, "%s/%s/%s", self, AGENTS_FROM_BINDIR, name) > 0);
    if (!realpath(unresolved, path) || access(path, R_OK) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "cannot find its agent, %s: %s", unresolved, strerror(errno));
    free(unresolved);
}

/*
 * The loader splits LD_PRELOAD at spaces and colons, expands `$`, and has no quoting. So a path
 * with one of those is replaced by the /proc link of a descriptor that the command keeps open.
 */
static void make_preloadable(char agent[PATH_MAX])
{
    if (!strpbrk(agent, " :$"))
        return;

    const int descriptor = open(agent, O_RDONLY | O_CLOEXEC);
    require_success(descriptor >= 0, agent);
    (void)snprintf(agent, PATH_MAX, "/proc/%d/fd/%d", getpid(), descriptor);
}

void append_to_variable(const char *name, const char *entry)
{
    const char *old = getenv(name);
    char *value;

    require_memory(asprintf(&value, "%s%s%s", old ? old : "", old && *old ? ":" : "", entry) > 0 &&
                   setenv(name, value, true) == 0);
    free(value);
}

/* If exec fails, its errno is written to `errors`. */
static __attribute__((noreturn)) void exec_program(const struct spawn_options *options,
                                                   const char *agent, int errors)
{
    const char *others = getenv("LD_PRELOAD");
    char text[SETTING_COUNT * SETTING_WIDTH + 1];
    char *preload;

    /* A fixed width keeps the environment's size, and so the stack's address, the same each run. */
    for (size_t i = 0; i < SETTING_COUNT; i++)
        (void)snprintf(text + SETTING_WIDTH * i, sizeof text - SETTING_WIDTH * i, "%016" PRIx64 ":",
                       options->settings[i]);
    require_memory(setenv(SETTINGS_VARIABLE, text, true) == 0);
    /* The agent comes first, so that it sees the calls of free() that go to another allocator. */
    require_memory(
        asprintf(&preload, "%s%s%s", agent, others ? ":" : "", others ? others : "") > 0 &&
        setenv(options->is_debugger ? PRELOAD_VARIABLE : "LD_PRELOAD", preload, true) == 0);
    /* ASan insists on being first only so that its malloc is used. The agent defines no malloc. */
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (options->prepare)
        options->prepare(options->context);
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    restore_signal_mask();
    execvp(options->command[0], options->command);
    (void)!write(errors, &errno, sizeof errno);
    _exit(EXIT_CANNOT_RUN);
}

pid_t spawn(const struct spawn_options *options)
{
    char agent[PATH_MAX];
    int errors[2];
    int error;

    find_installed_file(agent, options->agent_name);
    make_preloadable(agent);
    require_success(pipe2(errors, O_CLOEXEC) == 0, "pipe");

    const pid_t program = fork();
    require_success(program >= 0, "fork");
    if (program == 0)
        exec_program(options, agent, errors[1]);
    close(errors[1]);
    if (read(errors[0], &error, sizeof error) == sizeof error) {
        (void)waitpid(program, NULL, 0);
        die(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
            options->command[0], strerror(error));
    }
    close(errors[0]);
    return program;
}
