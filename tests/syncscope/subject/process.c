/* Ways for a process to begin and end. Each of them makes one wait, unless it says otherwise. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "subject.h"

static void contend(const char *unused)
{
    (void)unused;
    hold_against(wait_for_plain_mutex);
}

static void await_end_of_input(void)
{
    while (getchar() != EOF) {
    }
}

/* Also makes a second wait, which never ends. */
static void serve(const char *unused)
{
    struct waiter stuck = {wait_for_plain_mutex};

    contend(unused);
    pthread_mutex_lock(&plain_mutex);
    start_waiter(&stuck);
    printf("%d\n", getpid());
    (void)fflush(stdout);
    await_end_of_input();
}

/* Before its wait, it drops its descriptors, directory, environment and user, as a daemon does. */
static void withdraw(const char *unused)
{
    closefrom(0);
    if (chdir("/") != 0 || clearenv() != 0 || (getuid() == 0 && setuid(65534) != 0))
        abort();
    pthread_mutex_lock(&plain_mutex);
    WAIT_AND_TIME_OUT(&plain_mutex);
    _exit(unused ? EXIT_FAILURE : 7);
}

/* Makes one wait before the forks, and one in each child. */
static void fork_children(const char *count)
{
    contend(NULL);
    for (long left = strtol(count, NULL, 10); left > 0; left--) {
        if (start_child() == 0) {
            contend(NULL);
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
    }
}

/* Makes one wait before the exec, and one after. */
static void exec_self(const char *unused)
{
    contend(unused);
    execl("/nonexistent", "nonexistent", NULL);
    execl("/proc/self/exe", "second", "contend", NULL);
}

/* Makes no wait. */
static void exec_from_shell(const char *program)
{
    setenv("PROGRAM", program, true);
    if (system("exec $PROGRAM") != 0) /* NOLINT(cert-env33-c): it is what the case is about */
        abort();
}

static void leave_daemon(const char *unused)
{
    if (fork() == 0) {
        alarm(60);
        await_end_of_input();
        contend(unused);
    }
}

static void call_daemon(const char *unused)
{
    contend(unused);
    if (daemon(true, true) != 0)
        abort();
    contend(unused);
}

static void main_leaves_first(const char *unused)
{
    contend(unused);
    pthread_exit(NULL);
}

/* The waiter is another process, with one thread. */
static void across_processes(const char *unused)
{
    pthread_mutex_t *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;

    (void)unused;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);

    const pid_t child = start_child();
    if (child == 0) {
        pthread_mutex_lock(mutex);
        _exit(EXIT_SUCCESS);
    }
    await_asleep(child);
    pthread_mutex_unlock(mutex);
    wait(NULL);
}

const struct subject_case process_cases[] = {
    {"contend", contend},
    {"serve", serve},
    {"withdraw", withdraw},
    {"fork", fork_children},
    {"exec", exec_self},
    {"system", exec_from_shell},
    {"daemon", leave_daemon},
    {"main-leaves", main_leaves_first},
    {"across", across_processes},
    {"libc-daemon", call_daemon},
    {0},
};
