/* A trial's process, on a system that has fork. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress/runner.h"
#include "stress/trial_process.h"

static int status_file, output_file;
static pid_t child;
static int wait_status;

static int open_nameless_file(const char *name)
{
#ifdef MFD_CLOEXEC
    return memfd_create(name, 0);
#else
    FILE *file = tmpfile();
    const int descriptor = file ? dup(fileno(file)) : -1;

    (void)name;
    if (file)
        (void)fclose(file);
    return descriptor;
#endif
}

static int create_file(const char *name, size_t size)
{
    const int descriptor = open_nameless_file(name);

    if (descriptor < 0 || ftruncate(descriptor, (off_t)size) != 0)
        die(EXIT_FAILURE, "cannot create a trial's %s: %s", name, strerror(errno));
    return descriptor;
}

static void map_trial_status(int descriptor)
{
    trial_status =
        mmap(NULL, sizeof *trial_status, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (trial_status == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map a trial's status: %s", strerror(errno));
}

void prepare_trial(void)
{
    /* If it is inherited as ignored, the trial's exit status is thrown away. */
    (void)signal(SIGCHLD, SIG_DFL);
    status_file = create_file("status", sizeof *trial_status);
    output_file = create_file("output", 0);
    map_trial_status(status_file);
}

/*
 * Runs this program again, with the shared trial_status as its standard input. A fork alone will
 * not do: in the child jemalloc initializes its mutexes anew, and TSan goes on believing that they
 * are held.
 */
void start_trial(const char *program)
{
    child = start_child();
    if (child > 0)
        return;
    if (dup2(status_file, STDIN_FILENO) >= 0 && dup2(output_file, STDERR_FILENO) >= 0) {
#ifdef STRESS_MINIMAL /* which has no jemalloc, and may be under an emulator that cannot exec */
        be_trial();
#endif
        execl("/proc/self/exe", program, TRIAL_ARGUMENT, (char *)NULL);
    }
    die(EXIT_FAILURE, "cannot start a trial: %s", strerror(errno));
}

void join_runner(void)
{
    map_trial_status(STDIN_FILENO);
}

bool trial_has_ended(void)
{
    return waitpid(child, &wait_status, WNOHANG) == child;
}

void kill_trial(void)
{
    kill(child, SIGKILL);
}

char *read_trial_output(void)
{
    struct stat status;

    if (fstat(output_file, &status) != 0)
        die(EXIT_FAILURE, "fstat: %s", strerror(errno));
    char *text = allocate((size_t)status.st_size + 1, 1);
    if (pread(output_file, text, (size_t)status.st_size, 0) < 0)
        die(EXIT_FAILURE, "read: %s", strerror(errno));
    return text;
}

bool describe_crash(char *message, size_t size)
{
    if (WIFSIGNALED(wait_status))
        (void)snprintf(message, size, "killed by signal %d (%s)", WTERMSIG(wait_status),
                       strsignal(WTERMSIG(wait_status)));
    else if (WEXITSTATUS(wait_status) != 0)
        (void)snprintf(message, size, "exited with status %d", WEXITSTATUS(wait_status));
    return wait_status != 0;
}

void discard_trial(void)
{
    close(output_file);
    close(status_file);
    munmap(trial_status, sizeof *trial_status);
}
