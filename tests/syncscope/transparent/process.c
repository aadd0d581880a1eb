/* Descriptors, fork, exec, and other ways in which a process could notice the agent. */
#include "transcript.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

extern const struct call timedtake, rdlock, rwunlock;

static void show_free_descriptors(void)
{
    int files[8];

    note("open gives");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        note(" %d", files[i] = open("/dev/null", O_RDONLY));
    note("\n");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        close(files[i]);
}

static void descriptor_numbers(void)
{
    show_free_descriptors();
    contend(NULL);
    show_free_descriptors();
    close(STDIN_FILENO);
    contend(NULL);
    show_free_descriptors();
    SHOW(waitpid(-1, NULL, WNOHANG | __WALL));
}

/*
 * Makes every low descriptor, and every one that was open, a duplicate of `file`. Then causes
 * contention, and counts how many of them the agent has closed.
 */
static void reuse_descriptors(int file)
{
    int numbers[256], count = 0, lost = 0;
    const int low = 64;

    contend(NULL);
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        die(EXIT_FAILURE, "/proc/self/fd: %s", strerror(errno));
    for (; count < low; count++)
        numbers[count] = 3 + count;
    for (struct dirent *entry; count < (int)COUNT_OF(numbers) && (entry = readdir(open_files));) {
        numbers[count] = (int)strtol(entry->d_name, NULL, 10);
        count += numbers[count] >= 3 + low;
    }
    closedir(open_files);
    dup2(file, STDIN_FILENO);
    closefrom(3);
    for (int i = 0; i < count; i++)
        dup2(STDIN_FILENO, numbers[i]);
    SHOW(chdir("/"));
    contend(NULL);
    for (int i = 0; i < count; i++)
        lost += fcntl(numbers[i], F_GETFD) != 0;
    note("%d descriptors lost\n", lost);
}

/* The parent inspects the file, so that it also sees any read or write made as the child ends. */
static void descriptors_reused(void)
{
    for (int ending = 0; ending < 3; ending++) {
        const int file = memfd_create("bait", 0);
        char text[64] = "";

        SHOW(pwrite(file, "untouched", 9, 0));
        const pid_t child = start_child();
        if (child == 0) {
            reuse_descriptors(file);
            if (ending == 0)
                exit(0);
            if (ending == 1)
                execl("/proc/self/exe", "echo", "--echo", (char *)NULL);
            _exit(3);
        }
        reap(child);
        SHOW(lseek(file, 0, SEEK_CUR));
        SHOW(pread(file, text, sizeof text - 1, 0));
        note("%s\n", text);
        close(file);
    }
}

static void show_alone(void)
{
    /* This does nothing in a process of one thread, and is refused in any other. */
    SHOW(unshare(CLONE_VM));
    SHOW(__libc_single_threaded);
}

static void single_threaded(void)
{
    show_alone();
    for (int i = 0; i < 2; i++) {
        run(&lock);
        run(&unlock);
        run(&rdlock);
        run(&rwunlock);
        run(&post);
        run(&take);
    }
    show_alone();
}

static void single_threaded_waits(void)
{
    each_deadline(&timedtake, NULL);
    show_alone();
}

static void single_threaded_child(void)
{
    contend(NULL);
    const pid_t child = start_child();
    if (child == 0) {
        single_threaded();
        _exit(0);
    }
    reap(child);
}

static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stop;

static void lock_busy(void)
{
    pthread_mutex_lock(&busy);
}

static void unlock_busy(void)
{
    pthread_mutex_unlock(&busy);
}

static void *hammer(void *unused)
{
    while (!stop) {
        lock_busy();
        nap();
        unlock_busy();
        nap();
    }
    return unused;
}

static void fork_amid_contention(void)
{
    pthread_atfork(lock_busy, unlock_busy, unlock_busy);
    const pthread_t hammers[] = {start_thread(hammer, NULL), start_thread(hammer, NULL)};
    for (int i = 0; i < 12; i++) {
        const pid_t child = start_child();

        if (child == 0) {
            lock_busy();
            contend(NULL);
            if (i % 3 == 0)
                pthread_exit(NULL);
            (i % 3 == 1 ? exit : _exit)(i);
        }
        reap(child);
    }
    stop = true;
    for (size_t i = 0; i < COUNT_OF(hammers); i++)
        join_thread(hammers[i]);
}

int echo(int count, char **arguments)
{
    const char *mark = getenv("MARK");

    note("%s with %d arguments up to '%s', MARK %s, ", arguments[0], count, arguments[count - 1],
         mark ? mark : "unset");
    show_mask();
    show_free_descriptors();
    return 5;
}

static char own_path[PATH_MAX];
static const char *path, *name; /* the name is for the forms that search PATH */
static char *arguments[] = {"echo", "--echo", "", "last word", NULL};
static char *given[] = {"MARK=given", NULL};

typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const[], char *const[]);

static long spawn(spawn_function *function, const char *file)
{
    pid_t child = 0;
    const int error = function(&child, file, NULL, NULL, arguments, given), saved = errno;

    if (child)
        reap(child);
    errno = saved;
    return error;
}

static long exec_descriptor(void)
{
    const int file = open(path, O_PATH | O_CLOEXEC);

    return fexecve(file, arguments, given);
}

#define TEN "1", "2", "3", "4", "5", "6", "7", "8", "9", "10"
#define FIFTY TEN, TEN, TEN, TEN, TEN
#define LIST "echo", "--echo", FIFTY, FIFTY, FIFTY, "last word", (char *)NULL

CALL(by_execl, execl(path, LIST));
CALL(by_execle, execle(path, LIST, given));
CALL(by_execlp, execlp(name, LIST));
CALL(by_execv, execv(path, arguments));
CALL(by_execve, execve(path, arguments, given));
CALL(by_syscall, syscall(SYS_execve, path, arguments, NULL));
CALL(by_execvp, execvp(name, arguments));
CALL(by_execvpe, execvpe(name, arguments, given));
CALL(by_execveat, execveat(AT_FDCWD, path, arguments, given, 0));
CALL(by_fexecve, exec_descriptor());
CALL(by_spawn, spawn(posix_spawn, path));
CALL(by_spawnp, spawn(posix_spawnp, name));
#ifdef __x86_64__
/* Unlike the current version, this one gives a file of no known format to the shell. */
spawn_function old_spawn;
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");
CALL(by_old_spawn, spawn(old_spawn, path));
#endif

static const struct call *const execs[] = {
    &by_execl,     &by_execle,   &by_execlp,  &by_execv, &by_execve, &by_execvp,
    &by_execvpe,   &by_execveat, &by_fexecve, &by_spawn, &by_spawnp, &by_syscall,
#ifdef __x86_64__
    &by_old_spawn,
#endif
};

static void aim_at_self(void)
{
    if (!realpath("/proc/self/exe", own_path))
        die(EXIT_FAILURE, "/proc/self/exe: %s", strerror(errno));
    char *slash = strrchr(own_path, '/');
    *slash = '\0';
    setenv("PATH", own_path, 1);
    *slash = '/';
    path = own_path;
    name = slash + 1;
    setenv("MARK", "inherited", 1);
}

static void exec_in_children(void)
{
    for (size_t i = 0; i < COUNT_OF(execs); i++) {
        note("%s\n", execs[i]->name);
        const pid_t child = start_child();
        if (child == 0) {
            run(execs[i]);
            _exit(0);
        }
        reap(child);
    }
}

static void exec_succeeds(void)
{
    aim_at_self();
    contend(NULL);
    exec_in_children();
    block_in(new_thread(NULL), &take);
    run(&by_execv);
}

static void exec_fails(void)
{
    static const char *const paths[] = {"/dev/null", "/dev/null/x", "no-such-program", ""};

    aim_at_self();
    contend(NULL);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        path = name = paths[i];
        for (size_t j = 0; j < COUNT_OF(execs); j++)
            run(execs[j]);
    }
    show_mask();
    contend(NULL);
}

static void exec_script(void)
{
    static const char script[] = "echo the shell got $# arguments, MARK $MARK\n";
    const int file = memfd_create("script", 0);

    SHOW(write(file, script, sizeof script - 1));
    dup2(file, 9);
    path = name = "/proc/self/fd/9";
    exec_in_children();
}

/* The child shares its parent's memory, so its _exit or exec must not shut the agent down. */
static void vfork_and_exec(const char *file)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what the case is about */
    const pid_t child = vfork();

    if (child == 0) {
        execve(file, arguments, given);
        _exit(4);
    }
    reap(child);
    contend(NULL);
}

static void vforks(void)
{
    vfork_and_exec("/dev/null");
    vfork_and_exec("/proc/self/exe");
    vfork_and_exec("/dev/null");
    show_mask();
}

/* Any dlsym or dladdr that a wrapper makes on first use may clear the pending message. */
static void loader(void)
{
    SHOW(dlerror() != NULL);
    SHOW(dlopen("/dev/null/x", RTLD_NOW) != NULL);
    contend(NULL);
    SHOW(dlerror() != NULL);
    void *library = dlopen("libm.so.6", RTLD_NOW);
    if (library)
        SHOW(dlclose(library));
    SHOW(dlerror() != NULL);
    contend(NULL);
}

const struct scenario process_cases[] = {
    {"descriptor-numbers", descriptor_numbers},
    {"descriptors-reused", descriptors_reused},
    {"single-threaded", single_threaded},
    {"single-threaded-waits", single_threaded_waits},
    {"single-threaded-child", single_threaded_child},
    {"fork-amid-contention", fork_amid_contention},
    {"exec-succeeds", exec_succeeds},
    {"exec-fails", exec_fails},
    {"exec-script", exec_script},
    {"vfork", vforks},
    {"loader", loader},
    {NULL, NULL},
};
