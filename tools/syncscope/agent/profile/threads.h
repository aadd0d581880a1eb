/*
 * The profiler's data for each thread that has something to record. Call these inside the guard.
 *
 * The threads are on an RCU list, so one that starts or exits never waits for a walk of the list to
 * finish. A thread that exits moves its metrics to a tree that all finished threads share.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_THREADS_H
#define SYNCSCOPE_AGENT_PROFILE_THREADS_H

#include <sync/microlock.h>

#include "agent/profile/aliases.h"
#include "agent/profile/contention.h"
#include "agent/profile/event_log.h"
#include "agent/profile/tree.h"
#include "agent/wait_stack.h"

struct open_wait {
    const struct stack *stack;
    struct object object;       /* without its name, which may not stay valid */
    const volatile void *mutex; /* for a pthread condvar */
    struct wait_entry entry;
    struct alias_list aliases;
    struct thread_time began; /* as the trace has it, whatever the profile counts from */
    uintptr_t joined;         /* for a join, the pthread_t of the target */
    bool reads;
    bool is_counted;   /* in `profiler_waiters` */
    bool skips_record; /* see skip.h */
    uint64_t earlier;  /* if it is a retry, the time recorded for the wait so far; or else 0 */
};

/* It is changed under `lock`: by its own thread, and by threads_visit(), which drains the tree. */
struct profiled_thread {
    sync_microlock_t lock;
    int32_t id;
    bool runs_fiber; /* its events are a fiber's, which the trace leaves out. Only it uses this */
    struct tree tree;
    struct event_log log;
    struct wait_stack wait_stack;
    struct open_wait waits[MAX_NESTED_WAITS];
    /* A wait that has ended but is not in the tree yet, so as not to lengthen a hot lock's hold. */
    struct {
        const struct stack *stack; /* NULL if there is none */
        const struct known_lock *lock;
        uint64_t time;
    } deferred;
};

void threads_start(void);

/* NULL if the calling thread has not registered. This one may be called outside the guard. */
struct profiled_thread *thread_current(void);

/* Registers the calling thread if need be. NULL if there is no memory, or if it is exiting. */
struct profiled_thread *thread_register(void);

/* Moves the deferred wait, if there is one, into the tree. */
void thread_flush_deferred(struct profiled_thread *thread) SYNC_REQUIRES(thread->lock);

/* Adds blame to the thread's tree. The holder may be another thread. */
void thread_add_blame(struct profiled_thread *thread, const struct attribution *blame);
void thread_add_blame_locked(struct profiled_thread *thread, const struct attribution *blame)
    SYNC_REQUIRES(thread->lock);

/* The trace's event for a wait that lasts until `end`. */
struct logged_event event_of_wait(const struct profiled_thread *thread,
                                  const struct open_wait *wait, struct thread_time end,
                                  enum wait_outcome outcome);

/* Adds an event of the calling thread's to the trace. */
void thread_log_locked(struct profiled_thread *thread, struct logged_event event)
    SYNC_REQUIRES(thread->lock);

/* The same for one that takes no time, and has no stack. */
void thread_log_moment(struct profiled_thread *thread, enum trace_type type, uintptr_t object);

/*
 * Calls `visit` on each thread with its lock held, and last on a stand-in for all finished threads.
 * Calls must not overlap each other or a fork.
 */
void threads_visit(void (*visit)(void *context, struct profiled_thread *thread), void *context);

/* Adds to the count of waits that could not be recorded, and returns the total. */
uint64_t threads_count_dropped(uint64_t more);

/* Forgets every thread, in a child of fork. */
void threads_after_fork(void);

#endif
