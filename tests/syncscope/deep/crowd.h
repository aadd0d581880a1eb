/* Starts a crowd of threads that are all alike, then one that checks on them, and joins them all.
 */
#ifndef TESTS_SYNCSCOPE_DEEP_CROWD_H
#define TESTS_SYNCSCOPE_DEEP_CROWD_H

#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 100
};

static inline void run_crowd(void *(*work)(void *), void *(*check)(void *))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, i < THREADS - 1 ? work : check, NULL) != 0)
            exit(EXIT_FAILURE);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

#endif
