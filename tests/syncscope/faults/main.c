#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "faults.h"

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t third = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t condvar = PTHREAD_COND_INITIALIZER;

static pthread_barrier_t pair;

void lock(pthread_mutex_t *mutex)
{
    if (pthread_mutex_lock(mutex) != 0)
        abort();
}

void unlock(pthread_mutex_t *mutex)
{
    if (pthread_mutex_unlock(mutex) != 0)
        abort();
}

void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    lock(outer);
    lock(inner);
    unlock(inner);
    unlock(outer);
}

void init_mutex(pthread_mutex_t *mutex, int type, int robustness, int sharing)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutex_init(mutex, &attributes);
}

static void *run_named(void *argument)
{
    const struct fault start = *(struct fault *)argument;

    free(argument);
    pthread_setname_np(pthread_self(), start.name);
    start.run();
    return NULL;
}

pthread_t spawn(const char *name, void (*function)(void))
{
    struct fault *start = allocate(1, sizeof *start);

    *start = (struct fault){name, .run = function};
    return start_thread(run_named, start);
}

void run_thread(const char *name, void (*function)(void))
{
    join_thread(spawn(name, function));
}

void run_pair(void (*left)(void), void (*right)(void))
{
    const pthread_t one = spawn("left", left);

    run_thread("right", right);
    join_thread(one);
}

void meet(void)
{
    pthread_barrier_wait(&pair);
}

__attribute__((noinline)) void first_then_second(void)
{
    lock(&first);
    meet();
    lock(&second);
}

__attribute__((noinline)) void second_then_first(void)
{
    lock(&second);
    meet();
    lock(&first);
}

void await_sleep(pid_t thread)
{
    char path[64];

    (void)snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    for (char text[128] = ""; !strstr(text, ") S "); sched_yield()) {
        FILE *file = fopen(path, "r");

        if (!file || !fgets(text, sizeof text, file))
            abort();
        (void)fclose(file);
    }
}

void linger(void)
{
    sleep_ns(SECOND);
}

void keep_busy(void)
{
    for (;;)
        sleep_ns(10 * MILLISECOND);
}

void *shared_memory(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    static const struct fault *const tables[] = {
        checked_faults, destruction_faults, frame_faults,  isolation_faults,
        signal_faults,  limit_faults,       misuse_faults, order_faults,
        process_faults, cycle_faults,       wait_faults};

    pthread_barrier_init(&pair, NULL, 2);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct fault *fault = tables[i]; fault->name; fault++) {
            if (argc == 1) {
                printf("%s %s\n", fault->name, fault->expected);
            } else if (strcmp(argv[1], fault->name) == 0) {
                /*
                 * A lock-order inversion is a finding only in a process that has had a second
                 * thread.
                 */
                if (tables[i] == order_faults)
                    run_thread("orderer", fault->run);
                else
                    fault->run();
                return EXIT_SUCCESS;
            }
        }
    }
    return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
