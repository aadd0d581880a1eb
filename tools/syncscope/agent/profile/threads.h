/*
 * The registry of threads that have something to record. Call these inside the guard.
 *
 * It is an RCU list, so a thread that starts or ends never waits for a snapshot to finish its walk.
 * One that ends moves its metrics to a tree that all finished threads share.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_THREADS_H
#define SYNCSCOPE_AGENT_PROFILE_THREADS_H

#include <sync/microlock.h>

#include "agent/profile/contention.h"
#include "agent/profile/tree.h"
#include "agent/wait_stack.h"

struct open_wait {
    const struct stack *stack;
    struct object object; /* without its name */
    const volatile void *mutex;
    struct ticket ticket;
    bool keeps_out;   /* of the ledger, for its stride */
    uint64_t earlier; /* the time of the recorded wait that this one continues, or 0 */
};

/* Only its owner changes it, under `lock`, but for a snapshot's draining of the tree. */
struct thread {
    sync_microlock_t lock;
    struct tree tree;
    struct wait_stack wait_stack;
    struct open_wait waits[MAX_NESTED_WAITS];
    /* A wait that has ended, put aside so as not to lengthen a hot lock's hold. */
    struct {
        const struct stack *stack; /* or NULL */
        const struct known_lock *lock;
        uint64_t time;
    } unfiled;
};

/* Moves the wait that was put aside, if any, into the tree. */
void thread_file(struct thread *thread) SYNC_REQUIRES(thread->lock);

void threads_start(void);

/* NULL if it has not registered. This one needs no guard. */
struct thread *thread_current(void);

/* Registers it if need be. NULL if there is no memory, or if the thread has already ended. */
struct thread *thread_register(void);

/*
 * Calls `visit` on each thread, locked, and last on one that stands for the finished threads. Then
 * frees those that ended meanwhile. One call at a time, and not across a fork.
 */
void threads_visit(void (*visit)(void *context, struct thread *thread), void *context);

/* Counts waits that could not be recorded, and returns how many there have been. */
uint64_t threads_count_dropped(uint64_t more);

/* In a child of fork. */
void threads_forget_all(void);

#endif
