/* Runs the case that is named on the command line. */
#include "subject.h"

pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER;

NAMED void wait_for_plain_mutex(void)
{
    pthread_mutex_lock(&plain_mutex);
    pthread_mutex_unlock(&plain_mutex);
}

NAMED void hold_against(void (*wait)(void))
{
    struct waiter waiter = {wait};

    pthread_mutex_lock(&plain_mutex);
    start_waiter(&waiter);
    pthread_mutex_unlock(&plain_mutex);
    join_thread(waiter.thread);
}

int main(int argc, char **argv)
{
    const struct subject_case *const lists[] = {lock_cases,    idle_cases,    stack_cases,
                                                process_cases, awkward_cases, timeline_cases};

    alarm(60);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(lists); i++) {
        for (const struct subject_case *known = lists[i]; known->name; known++) {
            if (strcmp(known->name, argv[1]) == 0) {
                known->run(argv[2]);
                return EXIT_SUCCESS;
            }
        }
    }
    die(2, "no such case");
}
