/*
 * A small M:N scheduler: any number of fibers on a few threads, with one run queue. It is written
 * to show sync/parker.h, and not to be fast. A fiber may resume on any of the threads.
 */
#ifndef EXAMPLES_FIBERS_SCHEDULER_H
#define EXAMPLES_FIBERS_SCHEDULER_H

#include <stddef.h>

struct scheduler;

/* These abort if they cannot get memory or a thread. Stacks have no guard page. */
struct scheduler *scheduler_start(unsigned threads, size_t stack_size);
void scheduler_spawn(struct scheduler *scheduler, void (*function)(void *), void *argument);

/* Waits for every fiber to end, and stops the threads. Call it from a plain thread. */
void scheduler_finish(struct scheduler *scheduler);

/* Lets other fibers run. On a plain thread it does nothing. */
void fiber_yield(void);

#endif
