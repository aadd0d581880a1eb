#include "tests/pthread/harness/threads.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pthread/harness/cases.h"

enum {
    MOST_TASKS = 1024,
    MOST_AT_ONCE = 16,
    STACK_SIZE = 256 * 1024,
};

static struct task tasks[MOST_TASKS];
static int task_count;

int count_up(int *counter)
{
    return __atomic_add_fetch(counter, 1, __ATOMIC_ACQ_REL);
}

int count_of(const int *counter)
{
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

/* libc's own sleeps are cancellation points. */
static void pause_briefly(void)
{
    const int saved_errno = errno;

    (void)syscall(SYS_nanosleep, &(struct timespec){0, 20 * MICROSECOND}, NULL);
    errno = saved_errno;
}

void await_count(const int *counter, int count)
{
    while (count_of(counter) < count)
        pause_briefly();
}

void *map_memory(size_t size, int sharing)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static void *run_task(void *argument)
{
    struct task *self = argument;

    __atomic_store_n(&self->id, gettid(), __ATOMIC_RELEASE);
    self->result = self->function();
    count_up(&self->has_returned);
    return NULL;
}

struct task *start_on_stack(int (*function)(void), char *stack, size_t size)
{
    const int index = count_up(&task_count) - 1;
    pthread_attr_t attributes;

    CHECK(index < MOST_TASKS);
    tasks[index] = (struct task){function, .result = EXITED};
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstack(&attributes, stack, size));
    OK(pthread_create(&tasks[index].thread, &attributes, run_task, &tasks[index]));
    OK(pthread_attr_destroy(&attributes));
    return &tasks[index];
}

struct task *start(int (*function)(void))
{
    char *stack = map_memory(STACK_SIZE, MAP_PRIVATE);
    struct task *task = start_on_stack(function, stack, STACK_SIZE);

    task->stack = stack;
    return task;
}

/* The letter that ps shows, or 0 if the thread has gone. It does not allocate. */
static char state_of(pid_t process, pid_t thread)
{
    char text[256];

    (void)snprintf(text, sizeof text, "/proc/%d/task/%d/stat", process, thread);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;

    const ssize_t length = read(file, text, sizeof text);
    close(file);

    const char *name_end = length > 0 ? memrchr(text, ')', (size_t)length) : NULL;
    if (!name_end)
        return 0;
    return name_end[2];
}

static bool falls_asleep(pid_t process, pid_t thread)
{
    char state;

    while ((state = state_of(process, thread)) && !strchr("SZX", state))
        pause_briefly();
    return state == 'S';
}

void await_blocked(struct task *task)
{
    await_count(&task->id, 1);
    if (!falls_asleep(getpid(), task->id) || count_of(&task->has_returned))
        die(1, "a call that should have blocked gave %d", finish(task));
}

void await_blocked_or_ended(struct task *task)
{
    await_count(&task->id, 1);
    (void)falls_asleep(getpid(), task->id);
}

struct task *start_blocked(int (*function)(void))
{
    struct task *task = start(function);

    await_blocked(task);
    return task;
}

int finish(struct task *task)
{
    const void *value = join_thread(task->thread);

    if (task->stack)
        OK(mprotect(task->stack, STACK_SIZE, PROT_NONE));
    return value == PTHREAD_CANCELED ? CANCELLED : task->result;
}

int in_other_thread(int (*function)(void))
{
    return finish(start(function));
}

void in_threads(int count, int (*function)(void))
{
    struct task *started[MOST_AT_ONCE];

    CHECK(count <= MOST_AT_ONCE);
    for (int i = 0; i < count; i++)
        started[i] = start(function);
    for (int i = 0; i < count; i++)
        OK(finish(started[i]));
}

static int do_nothing(void)
{
    return 0;
}

void become_multithreaded(void)
{
    OK(in_other_thread(do_nothing));
}

void set_handler(int signal, void (*handler)(int), int flags)
{
    OK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

pid_t start_process(int (*function)(void))
{
    const pid_t child = start_child();

    if (child == 0)
        _exit(function());
    return child;
}

void await_process_blocked(pid_t process)
{
    if (!falls_asleep(process, process))
        die(1, "a process that should have blocked gave %d", finish_process(process));
}

int finish_process(pid_t process)
{
    int status;

    EXPECT(process, waitpid(process, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
