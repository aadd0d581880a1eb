/* What processes.c and its peer, which is another program, both do with the memory they share. */
#ifndef TESTS_PTHREAD_PEER_H
#define TESTS_PTHREAD_PEER_H

#include <sys/mman.h>

#include "tests/pthread/harness/objects.h"

/* The memory is the peer's standard input. */
struct shared_memory {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    sem_t semaphore;
    pthread_barrier_t barrier;
    int turn;   /* under the mutex */
    int writes; /* under the rwlock */
};

enum {
    PEER_ROUNDS = 200
};

static inline struct shared_memory *map_shared_memory(int file)
{
    struct shared_memory *memory =
        mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline void init_shared_memory(struct shared_memory *memory)
{
    set_variant(SHARED_MUTEX | SHARED);
    init_mutex(&memory->mutex);
    init_cond(&memory->cond);
    init_rwlock(&memory->rwlock);
    init_barrier(&memory->barrier, 2);
    OK(sem_init(&memory->semaphore, true, 0));
}

/* `side` is 0 in one process and 1 in the other. */
static inline void take_turns(struct shared_memory *memory, int side)
{
    for (int round = 0; round < PEER_ROUNDS; round++) {
        OK(pthread_mutex_lock(&memory->mutex));
        while (memory->turn % 2 != side)
            OK(pthread_cond_wait(&memory->cond, &memory->mutex));
        memory->turn++;
        OK(pthread_cond_signal(&memory->cond));
        OK(pthread_mutex_unlock(&memory->mutex));

        OK(pthread_rwlock_wrlock(&memory->rwlock));
        const int writes = memory->writes;
        sched_yield();
        memory->writes = writes + 1;
        OK(pthread_rwlock_unlock(&memory->rwlock));

        OK(round % 2 == side ? sem_wait(&memory->semaphore) : sem_post(&memory->semaphore));
        (void)pthread_barrier_wait(&memory->barrier);
        OK(pthread_rwlock_rdlock(&memory->rwlock));
        CHECK(memory->writes >= 2 * (round + 1));
        OK(pthread_rwlock_unlock(&memory->rwlock));
    }
}

#endif
