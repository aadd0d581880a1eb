/*
 * A case prints every result that a program can observe, and expects nothing: the reference is
 * the same case run without the agent. The main thread directs actors, which make one call at a
 * time. What an actor notes is printed when the main thread collects it, so the order is fixed.
 */
#ifndef TRANSPARENT_TRANSCRIPT_H
#define TRANSPARENT_TRANSCRIPT_H

#include "support/system.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each ends with a null name. */
extern const struct scenario futex_cases[], lock_cases[], process_cases[], thread_cases[],
    wait_cases[];

/* What the calls act on. Children share it. */
extern struct objects {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    pthread_spinlock_t spin;
    pthread_barrier_t barrier;
    pthread_once_t once;
    sem_t sem;
    mtx_t mtx;
    cnd_t cnd;
    once_flag flag;
    uint32_t words[2];
    clockid_t clock;
    struct timespec deadline;
    uintptr_t elsewhere; /* the start of one more page that an actor may block on */
} * at;

struct call {
    const char *name;
    long (*make)(void);
};

#define CALL(name, ...)             \
    static long make_##name(void)   \
    {                               \
        return (long)(__VA_ARGS__); \
    }                               \
    const struct call name = {#name, make_##name}

extern const struct call lock, unlock, take, post;

/* No call here fails with this, and zero would hide a wrapper that clears errno. */
#define SENTINEL EDOM
#define SHOW(...) (errno = SENTINEL, show(#__VA_ARGS__, (long)(__VA_ARGS__)))

/* None of these three is a cancellation point in an actor. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
long show(const char *name, long result);
long run(const struct call *call);

struct actor {
    pthread_t thread;
    pid_t child;
    _Atomic pid_t tid;
    const struct call *_Atomic call; /* null again once it has returned */
    atomic_bool unwound;
    char log[2048];
};

struct actor *new_thread(const pthread_attr_t *attributes);
struct actor *new_process(void);
/* Starts a call. */
void begin(struct actor *actor, const struct call *call);
/* Waits until the call sleeps on one of the objects, or is over. */
void await_blocked(struct actor *actor);
/* Waits until the call has returned, or the thread has left through it. */
void collect(struct actor *actor);
/* begin and await_blocked; begin and collect. */
void block(struct actor *actor, const struct call *call);
void have(struct actor *actor, const struct call *call);
/* Ends the actor with whatever it holds, and shows how it ended. */
void retire(struct actor *actor);

/* The pause between two polls. It is not a cancellation point. */
void nap(void);
void await_sleep(pid_t tid);
void await_gone(pid_t tid);
void reap(pid_t child);
void handle(int number, void (*handler)(int), int flags);
void show_mask(void);
int echo(int count, char **arguments);

/* Makes a call with each odd deadline, and `undo`, if any, after each success. */
void each_deadline(const struct call *call, const struct call *undo);
/* One wait for the mutex and one for the semaphore, which must be free and zero. */
void contend(const pthread_attr_t *attributes);

#endif
