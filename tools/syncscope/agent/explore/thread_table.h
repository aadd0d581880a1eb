/*
 * The program's threads, as the scheduler sees them.
 *
 * Only one of them runs at a time, and only that one touches the explorer's state, so none of it
 * needs a lock. handoff.c orders one thread's accesses before the next one's.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_THREAD_TABLE_H
#define SYNCSCOPE_AGENT_EXPLORE_THREAD_TABLE_H

#include <pthread.h>

#include "agent/explore/control_block.h"
#include "agent/explore/vector_clock.h"

enum {
    RECENT_READS = 6,
    KEPT_CALLS = 64,
};

/* What a thread is about to do at a scheduling point. */
struct step {
    enum operation operation;
    const volatile void *address; /* or NULL */
    /* If it is not NULL, the step does nothing but block until this is true of the address. */
    bool (*is_ready)(const volatile void *address);
    bool is_shared; /* it then takes the object as a reader */
};

struct explored_thread {
    uint32_t number; /* its place in the order of creation. The main thread is 0 */
    pthread_t handle;
    struct start_routine {
        void (*function)(void); /* cast from its real type, which is pthread's or C11's */
        void *argument;
        bool is_c11;
        size_t stack_size;
    } start;
    bool in_scheduler; /* so the calls of a signal handler must not be simulated */
    bool ended;
    bool cancel_pending; /* another thread has cancelled it, and glibc has not yet been told */

    bool uses_futexes;
    bool tries_before_waiting; /* its next try of a lock is the first half of an untimed wait */
    uintptr_t stack_base, stack_pointer; /* the program's frames are between these */

    /* For signal_delivery.c. */
    struct pending_signal *pending_signals; /* those sent to it, oldest first */
    uint64_t awaited_signals; /* those that it blocks, but takes in the wait that it is in */

    struct step next;
    uint32_t points;              /* how many choices it has come to */
    struct wait_condition *wait;  /* NULL unless it is blocked */
    enum wake_reason wake_reason; /* why it was last chosen */
    int64_t last_clock_reading;
    int64_t long_deadline; /* the deadline of its last long wait: see wait_condition.h */

    /* For polling.c: the addresses that it has read since it last changed anything. */
    struct recent_read {
        const volatile void *address;
        uint32_t times;
    } reads[RECENT_READS];
    uint32_t read_count;

    uint64_t last_effect; /* for loops.c: the effect_count just after it */

    _Atomic uint32_t may_run; /* for handoff.c: the futex word on which it sleeps */
    uint32_t plan_cursor;     /* for plan.c: the index of its next deviation */
    int64_t priority;         /* for strategy.c */
    bool has_read_stale;      /* a stale load sets it, and uninstrumented.c clears it */
    cpu_set_t processors;     /* for sim_affinity.c: the affinity that it is shown */

    struct vector_clock clock;            /* what comes before its next event */
    struct vector_clock at_release_fence; /* its last one, which a relaxed store then releases */
    struct vector_clock at_acquire_fence; /* what its relaxed loads would give its next one */
    int ignores_accesses;                 /* see syncscope_explore_ignore() */
    bool has_failed_spuriously;           /* in its last weak compare-and-swap */
    uint32_t age_of_modified;             /* of the store that its last read-modify-write read */

    /* For instrumented_code.c. */
    bool is_in_unseen_code;
    uint32_t depth; /* of instrumented calls */
    struct instrumented_call {
        uint64_t site;
        bool is_callback;
    } calls[KEPT_CALLS]; /* the outermost ones */
};

/* The threads that have not ended, in order of their numbers. */
extern AGENT_HIDDEN struct thread_table {
    uint32_t count;
    struct explored_thread *alive[MAX_EXPLORED_THREADS];
} thread_table;

/* NULL on a thread that the scheduler does not know, or that has ended. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct explored_thread *current_thread;

/* Whether the calling thread's calls are to be simulated. The agent's own calls never are. */
static inline bool thread_is_controlled(void)
{
    return current_thread && !current_thread->in_scheduler && !guard_is_held;
}

static inline void thread_set_in_scheduler(struct explored_thread *self, bool in_scheduler)
{
    /* Both fences pair with thread_is_controlled() in a signal handler on this thread. */
    atomic_signal_fence(memory_order_seq_cst);
    self->in_scheduler = in_scheduler;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Marks the calling thread as in the scheduler, and returns whether it was already. */
static inline bool thread_enter_scheduler(void)
{
    const bool was = current_thread->in_scheduler;

    thread_set_in_scheduler(current_thread, true);
    return was;
}

/* The number of the thread's latest event. */
static inline uint32_t thread_epoch(const struct explored_thread *thread)
{
    return clock_at(&thread->clock, thread->number).ordered;
}

/* The kernel's id for the thread, or 0 if it has not started. */
static inline pid_t thread_kernel_id(const struct explored_thread *thread)
{
    return control_block->thread_ids[thread->number];
}

/* Returns a new entry, or NULL if the run has had MAX_EXPLORED_THREADS. No entry is reused. */
struct explored_thread *thread_table_add(void);

/* Marks the thread as ended. Its entry stays valid. */
void thread_table_remove(struct explored_thread *thread);

/* The entry of any thread that the run has had. */
struct explored_thread *thread_table_entry(uint32_t number);

/* The last thread that had that handle, even if it has ended; or NULL. */
struct explored_thread *thread_table_find_latest(pthread_t handle);

/* These return NULL if there is no such thread, or it has ended. */
struct explored_thread *thread_table_find_number(uint32_t number);
struct explored_thread *thread_table_find_handle(pthread_t handle);
struct explored_thread *thread_table_find_kernel_id(pid_t id);

#endif
