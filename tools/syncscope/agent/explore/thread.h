/* The program's threads, as the scheduler sees them. Only the one that runs touches any of this. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_THREAD_H
#define SYNCSCOPE_AGENT_EXPLORE_THREAD_H

#include <pthread.h>

#include "agent/guard.h"
#include "model/control_block.h"

#define NO_DEADLINE INT64_MAX

/* Why a thread cannot go on. It is on that thread's stack. */
struct hindrance {
    const volatile void *address;
    bool (*is_over)(const volatile void *address); /* or NULL, if it takes a wake */
    int64_t deadline;                              /* on the virtual clock */
    enum queue {
        QUEUE_NONE,
        QUEUE_CONDVAR,
        QUEUE_FUTEX,
        QUEUE_SHARED_FUTEX, /* the kernel keeps those apart that lack FUTEX_PRIVATE_FLAG */
        QUEUE_BARRIER,
        QUEUE_WRITERS,
    } queue;
    uint32_t bits; /* of a futex wait */
    bool cancellable, interruptible;
    /* The scheduler sets these. */
    bool woken, is_long; /* its timeout is a second or more, and is not to pass early */
    uint32_t since;
};

struct step {
    enum operation operation;
    const volatile void *address;
};

enum {
    RECENT_STEPS = 6
};

struct explored_thread {
    uint32_t number;
    pthread_t handle;
    _Atomic uint32_t baton; /* a futex */
    bool inside;            /* the scheduler. A signal handler's calls then pass it by */
    bool ended;
    bool has_read_stale; /* since its last futex wait */
    bool cancelled;      /* and glibc has not yet been told */
    struct step next;
    struct hindrance *hindrance; /* or NULL */
    enum waking waking;          /* why it was last chosen */
    uint32_t points, plan_cursor;
    int64_t last_reading, long_deadline; /* of the clock; and of its last wait that was long */
    cpu_set_t processors;                /* that it is shown */
    int64_t priority;                    /* strategy.c's */
    /* What it has looked at since it last changed anything. */
    struct look {
        const volatile void *address;
        uint32_t times;
    } looks[RECENT_STEPS];
    uint32_t look_count;
};

extern AGENT_HIDDEN struct stage {
    struct control_block *control;
    int64_t now;
    uint32_t alive_count;
    struct explored_thread *alive[MAX_EXPLORED_THREADS]; /* in order of their numbers */
} stage;

static inline bool is_futex_queue(enum queue queue)
{
    return queue == QUEUE_FUTEX || queue == QUEUE_SHARED_FUTEX;
}

/* The earliest deadline that is not to pass while a thread can go on, or NO_DEADLINE. */
int64_t first_long_deadline(void);

static inline bool actor_can_run(const struct explored_thread *actor)
{
    const struct hindrance *hindrance = actor->hindrance;

    return !hindrance || hindrance->woken || stage.now >= hindrance->deadline ||
           (actor->cancelled && hindrance->cancellable) ||
           (hindrance->is_over && hindrance->is_over(hindrance->address));
}

/* Whether the specifications let its wait end in that way, now. */
bool actor_can_wake(const struct explored_thread *actor, enum waking waking);

static inline uint32_t choice_of(const struct explored_thread *actor, enum waking waking)
{
    return actor->number * WAKING_COUNT + waking;
}

#endif
