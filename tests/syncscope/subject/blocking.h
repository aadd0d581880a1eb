/* Threads that are known to be blocked. */
#ifndef SUBJECT_BLOCKING_H
#define SUBJECT_BLOCKING_H

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

struct waiter {
    void (*wait)(void);
    bool spins;
    pthread_t thread;
    pid_t id;
};

/* Returns once its thread is blocked in `wait`. */
void start_waiter(struct waiter *waiter);
void await_asleep(pid_t id);

#endif
