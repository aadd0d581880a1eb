#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "tests/syncscope/stuck/stuck.h"

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

struct start {
    const char *name;
    void (*function)(void);
};

static void *run_start(void *argument)
{
    const struct start start = *(struct start *)argument;

    free(argument);
    pthread_setname_np(pthread_self(), start.name);
    start.function();
    return NULL;
}

pthread_t spawn(const char *name, void (*function)(void))
{
    struct start *start = allocate(1, sizeof *start);
    pthread_attr_t small;
    pthread_t thread;

    *start = (struct start){name, function};
    MUST(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 1 << 18) == 0);
    MUST(pthread_create(&thread, &small, run_start, start) == 0);
    return thread;
}

void meet(void)
{
    static atomic_uint arrivals;
    const unsigned round = atomic_fetch_add(&arrivals, 1) / 2;

    while (arrivals / 2 == round)
        sleep_ns(MILLISECOND);
}

void tick(void)
{
    for (;;)
        sleep_ns(20 * MILLISECOND);
}

void run_pair(void (*left)(void), void (*right)(void))
{
    spawn("left", left);
    spawn("right", right);
    tick();
}

void first_then_second(void)
{
    pthread_mutex_lock(&first);
    meet();
    pthread_mutex_lock(&second);
}

void second_then_first(void)
{
    pthread_mutex_lock(&second);
    meet();
    pthread_mutex_lock(&first);
}

pid_t fork_to(void (*function)(void))
{
    const pid_t child = fork();

    MUST(child >= 0);
    if (child == 0) {
        function();
        _exit(0);
    }
    return child;
}

void await_call(const _Atomic pid_t *thread, long call)
{
    for (char text[64] = "-1"; strtol(text, NULL, 10) != call; sleep_ns(MILLISECOND)) {
        (void)snprintf(text, sizeof text, "/proc/self/task/%d/syscall", *thread);

        FILE *file = fopen(text, "re");
        if (file)
            MUST(fgets(text, sizeof text, file) && fclose(file) == 0);
    }
}

int main(int argc, char **argv)
{
    const struct stuck_case *const groups[] = {glibc_cases, kernel_cases, libsync_cases,
                                               quiet_cases};

    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (const struct stuck_case *one = groups[group]; one->name; one++) {
            if (argc < 2) {
                printf("%s %d %s -%s %s\n", one->name, one->blocked, one->expected, one->ways,
                       one->opening);
            } else if (strcmp(argv[1], one->name) == 0) {
                one->run();
                return 0;
            }
        }
    }
    return argc < 2 ? 0 : 2;
}
