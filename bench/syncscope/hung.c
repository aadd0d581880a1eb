/*
 * Usage: hung THREADS MIB
 * Deadlocks two threads beside a pool of idle ones, with so much memory in use. It prints a line
 * when all have started.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/system.h"

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t started;

static void *wait_for_work(void *unused)
{
    static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

    (void)pthread_barrier_wait(&started);
    (void)pthread_mutex_lock(&queue);
    while (pthread_cond_wait(&work, &queue) == 0) {
    }
    return unused;
}

static void *lock_both(void *outer)
{
    (void)pthread_mutex_lock(outer);
    (void)pthread_barrier_wait(&started);
    (void)puts("started");
    (void)fflush(stdout);
    (void)pthread_mutex_lock(&locks[outer == locks]);
    return NULL;
}

int main(int argc, char **argv)
{
    const unsigned threads = argc == 3 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    const size_t size = threads ? strtoul(argv[2], NULL, 10) << 20 : 0;
    static char *volatile memory;
    pthread_attr_t small;
    pthread_t thread;

    if (threads < 2 || pthread_barrier_init(&started, NULL, threads) != 0 ||
        pthread_attr_init(&small) != 0 || pthread_attr_setstacksize(&small, 1 << 16) != 0)
        die(2, "usage: hung THREADS MIB");
    memory = memset(allocate(size + 1, 1), 1, size);
    (void)memory;
    for (unsigned i = 1; i < threads; i++) {
        if (pthread_create(&thread, &small, i > 1 ? wait_for_work : lock_both, &locks[1]) != 0)
            die(1, "cannot start thread %u", i);
    }
    return lock_both(&locks[0]) != NULL;
}
