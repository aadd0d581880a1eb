#include <stdio.h>
#include <string.h>

#include "bugs.h"
#include "support/system.h"

enum {
    MAX_THREADS = 128,
    STAGGER = 2 * MILLISECOND,
};

bool is_fixed;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *call(void *function)
{
    ((void (*)(void))(uintptr_t)function)();
    return NULL;
}

pthread_t spawn(void (*function)(void))
{
    return start_thread(call, (void *)(uintptr_t)function);
}

void join(pthread_t thread)
{
    (void)join_thread(thread);
}

void run_all(void (*const *functions)(void))
{
    pthread_t threads[MAX_THREADS];
    size_t count = 0;

    for (; functions[count]; count++) {
        if (count > 0)
            sleep_ns(STAGGER);
        threads[count] = spawn(functions[count]);
    }
    while (count > 0)
        join(threads[--count]);
}

int main(int argc, char **argv)
{
    static const struct bug *const tables[] = {lock_bugs,       wait_bugs,       awkward_programs,
                                               native_programs, descriptor_bugs, signal_bugs,
                                               access_bugs};

    is_fixed = argc > 2;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct bug *bug = tables[i]; bug->name; bug++) {
            if (argc == 1) {
                printf("%s %s %s\n", bug->name, bug->kind,
                       tables[i] == access_bugs ? "deep" : "calls");
            } else if (strcmp(argv[1], bug->name) == 0) {
                bug->run();
                return EXIT_SUCCESS;
            }
        }
    }
    return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
