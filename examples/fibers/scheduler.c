#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for pthread_cond_clockwait() */
#endif

#include "scheduler.h"

#include <pthread.h>
#include <stdlib.h>

#include <sync/parker.h>

#include "context.h"
#include "timers.h"

/* The values of a parking's `state`, which the scheduler's lock guards. */
enum {
    RUNNING,
    PARKED,
    UNPARKED,
};

struct fiber {
    struct timer timer; /* the first member, so that a timer leads to its fiber */
    struct scheduler *scheduler;
    struct fiber *next; /* in the run queue */
    void (*function)(void *);
    void *argument;
    sync_parking_t *parking; /* what it has switched out to wait for, or NULL */
    bool has_ended;
    struct context context;
    char stack[];
};

/* A parker may not call libsync, so the lock is pthread's. */
struct scheduler {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct fiber *first, **last;
    struct timers timers;
    size_t fiber_count;
    bool is_finishing;
    size_t stack_size;
    unsigned thread_count;
    pthread_t threads[];
};

static _Thread_local struct fiber *running_fiber;

/* A compiler assumes that a thread-local variable never moves, so each use is a call of this. */
static __attribute__((noinline)) struct fiber *current_fiber(void)
{
    __asm__ volatile("");
    return running_fiber;
}

static void make_runnable(struct fiber *fiber)
{
    struct scheduler *scheduler = fiber->scheduler;

    timers_remove(&scheduler->timers, &fiber->timer);
    fiber->next = NULL;
    *scheduler->last = fiber;
    scheduler->last = &fiber->next;
    pthread_cond_signal(&scheduler->has_work);
}

static void switch_out(struct fiber *self)
{
    context_switch(&self->context, self->context.previous, self->has_ended);
}

/* The three functions of the parker. One serves all schedulers, since a fiber knows its own. */

static void *current_task(void *unused)
{
    (void)unused;
    return current_fiber();
}

static bool park(sync_parking_t *parking, sync_deadline_t deadline)
{
    struct fiber *self = parking->task;

    self->parking = parking;
    self->timer.deadline = deadline.nanoseconds;
    switch_out(self);
    pthread_mutex_lock(&self->scheduler->lock);

    const bool was_unparked = parking->state == UNPARKED;
    pthread_mutex_unlock(&self->scheduler->lock);
    self->parking = NULL;
    return was_unparked;
}

static void unpark(sync_parking_t *parking)
{
    struct scheduler *scheduler = ((struct fiber *)parking->task)->scheduler;

    pthread_mutex_lock(&scheduler->lock);
    if (parking->state == PARKED)
        make_runnable(parking->task);
    parking->state = UNPARKED;
    pthread_mutex_unlock(&scheduler->lock);
}

/* Only once a fiber is off its stack may another thread resume it. */
static void put_away(struct fiber *fiber)
{
    struct scheduler *scheduler = fiber->scheduler;

    if (fiber->has_ended) {
        context_destroy(&fiber->context);
        free(fiber);
        if (--scheduler->fiber_count == 0)
            pthread_cond_broadcast(&scheduler->has_work);
    } else if (!fiber->parking || fiber->parking->state == UNPARKED) {
        make_runnable(fiber);
    } else {
        fiber->parking->state = PARKED;
        if (fiber->timer.deadline != sync_deadline_never().nanoseconds)
            timers_insert(&scheduler->timers, &fiber->timer);
        /* A thread that sleeps may be waiting for a later deadline. */
        if (timers_first(&scheduler->timers) == &fiber->timer)
            pthread_cond_signal(&scheduler->has_work);
    }
}

/* Returns NULL once the scheduler has finished. */
static struct fiber *await_runnable(struct scheduler *scheduler)
{
    for (;;) {
        struct timer *timer;

        while ((timer = timers_first(&scheduler->timers)) &&
               timer->deadline <= sync_deadline_after(0).nanoseconds) {
            ((struct fiber *)timer)->parking->state = RUNNING;
            make_runnable((struct fiber *)timer);
        }

        struct fiber *fiber = scheduler->first;
        if (fiber && !(scheduler->first = fiber->next))
            scheduler->last = &scheduler->first;
        if (fiber || (scheduler->is_finishing && scheduler->fiber_count == 0))
            return fiber;
        if (timer)
            pthread_cond_clockwait(
                &scheduler->has_work, &scheduler->lock, CLOCK_MONOTONIC,
                &(struct timespec){timer->deadline / 1000000000, timer->deadline % 1000000000});
        else
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
    }
}

static void *run_fibers(void *argument)
{
    struct scheduler *scheduler = argument;
    struct context own = {0};

    context_adopt(&own);
    pthread_mutex_lock(&scheduler->lock);
    for (struct fiber *fiber; (fiber = await_runnable(scheduler));) {
        pthread_mutex_unlock(&scheduler->lock);
        running_fiber = fiber;
        context_switch(&own, &fiber->context, false);
        running_fiber = NULL;
        pthread_mutex_lock(&scheduler->lock);
        put_away(fiber);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

static void start_fiber(void)
{
    struct fiber *self = current_fiber();

    context_enter(&self->context);
    self->function(self->argument);
    self->has_ended = true;
    switch_out(self);
}

void fiber_yield(void)
{
    struct fiber *self = current_fiber();

    if (self)
        switch_out(self);
}

struct scheduler *scheduler_start(unsigned threads, size_t stack_size)
{
    static const sync_parker_t parker = {current_task, park, unpark, NULL};
    struct scheduler *scheduler = malloc(sizeof *scheduler + threads * sizeof(pthread_t));

    if (!scheduler)
        abort();
    (void)sync_parker_add(&parker); /* it is false for all but the first scheduler */
    *scheduler = (struct scheduler){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                    .last = &scheduler->first, .stack_size = stack_size,
                                    .thread_count = threads};
    for (unsigned i = 0; i < threads; i++) {
        if (pthread_create(&scheduler->threads[i], NULL, run_fibers, scheduler) != 0)
            abort();
    }
    return scheduler;
}

void scheduler_spawn(struct scheduler *scheduler, void (*function)(void *), void *argument)
{
    struct fiber *fiber = malloc(sizeof *fiber + scheduler->stack_size);

    if (!fiber)
        abort();
    *fiber = (struct fiber){.scheduler = scheduler, .function = function, .argument = argument};
    context_create(&fiber->context, fiber->stack, scheduler->stack_size, start_fiber);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->fiber_count++;
    make_runnable(fiber);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_finish(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    scheduler->is_finishing = true;
    pthread_cond_broadcast(&scheduler->has_work);
    pthread_mutex_unlock(&scheduler->lock);
    for (unsigned i = 0; i < scheduler->thread_count; i++)
        pthread_join(scheduler->threads[i], NULL);
    free(scheduler->timers.heap);
    free(scheduler);
}
