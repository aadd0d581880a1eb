/*
 * Safepoints: stop a runtime's threads where it is safe to look at them. docs/runtimes.md is the
 * guide, and examples/lua is a complete example.
 *
 *     // each thread
 *     if (!sync_safepoint_attach(&vm, &self))
 *         abort();
 *     while (step())
 *         sync_safepoint_poll(&self);
 *     sync_safepoint_detach(&self);
 *
 *     // a collector
 *     if (sync_safepoint_stop_all(&vm, NULL, NULL, deadline) == SYNC_SAFEPOINT_OK) {
 *         collect();
 *         sync_safepoint_restart_all(&vm);
 *     }
 *
 * Contract
 *   - An attached thread is *stopped* while it waits inside a poll, while it sleeps in any libsync
 *     wait, and inside a blocking region. While it is suspended it cannot leave those, whatever its
 *     own deadline. A thread that finds it stopped sees all its earlier writes, and once resumed it
 *     sees all of that thread's.
 *   - A suspended thread does not keep what it gets in its sleep. It gives back a lock or a permit
 *     at once, and waits again when it is resumed. A signal or a notify also goes to the next
 *     waiter, and a writer that waits for readers stops shutting others out.
 *   - Any thread may make a request. If it is attached, it counts as stopped while it waits, and it
 *     first obeys any request for it to stop. So attached threads never suspend each other in a
 *     cycle. Stopping a group other than the caller's own is like taking a lock: the stop stays in
 *     force while the caller is suspended, and all threads must stop several groups in the same
 *     order.
 *   - Requests are not queued. A thread that repeats one with no pause can starve other requesters,
 *     and keep its targets from running.
 *   - Attach allocates. The others use thread-local storage, which libc may allocate after a
 *     dlopen. No call changes errno, is a cancellation point or is async-signal-safe. A function
 *     that is passed in must return, and must not fork.
 *   - Waits here run park hooks, which must not then end the thread. Hooks and observers may run
 *     while the thread counts as stopped: in a region, and when it finds that it is suspended at
 *     the end of a region, a wait or a poll. So may a park's own callbacks.
 *   - Waits, polls and blocking regions inside an observer are not safepoints. An attached thread
 *     must not make a request or detach there.
 *   - Misuse that is noticed, and that no result describes, aborts with a message.
 */
#ifndef SYNC_SAFEPOINT_H
#define SYNC_SAFEPOINT_H

#include <sync/deadline.h>
#include <sync/impl/atomic.h>

SYNC_IMPL_BEGIN

/* Zero is ready. It must outlast its threads' attachments, and every call on it. */
typedef struct sync_safepoint_group {
    struct sync_safepoint_thread *impl_first;
    uintptr_t impl_stopper;
    uint32_t impl_stops, impl_unanswered;
    void *impl_reserved[3];
} sync_safepoint_group_t;

/*
 * Zero is ready. Embed it in the runtime's own record of a thread. It must outlast the attachment,
 * and every call that is given it.
 */
typedef struct sync_safepoint_thread {
    uint32_t impl_state;
    uint32_t impl_depth, impl_suspensions, impl_askers;
    bool impl_is_in_call, impl_is_awaited;
    sync_safepoint_group_t *impl_group;
    struct sync_safepoint_thread *impl_next, **impl_link;
    struct sync_impl_safepoint_call *impl_calls;
    struct sync_frames *const *impl_frames;
    const volatile void *impl_drains;
    uintptr_t impl_serial;
    void *impl_reserved[3];
} sync_safepoint_thread_t;

typedef enum sync_safepoint_result {
    SYNC_SAFEPOINT_OK,
    SYNC_SAFEPOINT_TIMED_OUT, /* the request has been undone */
    SYNC_SAFEPOINT_NOT_ATTACHED,
    SYNC_SAFEPOINT_NOT_SUSPENDED
} sync_safepoint_result_t;

typedef void sync_safepoint_function_t(void *context, sync_safepoint_thread_t *thread);

/* A thread makes these five calls with its own record. */

/*
 * A thread is in one group at a time. This waits while another thread has the group stopped.
 * Returns false if the system is out of thread-specific keys or memory.
 */
SYNC_API SYNC_IMPL_MUST_USE bool sync_safepoint_attach(sync_safepoint_group_t *group,
                                                       sync_safepoint_thread_t *self);

/*
 * Waits while the thread is suspended. A thread that ends is detached without this call, but then
 * its record must not be on its stack.
 */
SYNC_API void sync_safepoint_detach(sync_safepoint_thread_t *self);

SYNC_API bool sync_impl_safepoint_answer(sync_safepoint_thread_t *self);

/*
 * Runs the functions that wait for this thread, and stops if it is asked to. Returns true only if
 * it has popped the top frame for sync_frames_request_return(). In a region it does nothing.
 */
SYNC_INLINE bool sync_safepoint_poll(sync_safepoint_thread_t *self)
{
    return SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&self->impl_state, RELAXED)) &&
           sync_impl_safepoint_answer(self);
}

/*
 * These enclose a blocking region: a system call or foreign code, during which the thread counts as
 * stopped. That code must not touch any data that a suspender may use. Regions nest. A libsync wait
 * needs no region. Inside a region, a wait keeps the lock or permit that it gets, even if the
 * thread is suspended.
 */
SYNC_API void sync_safepoint_enter_blocking(sync_safepoint_thread_t *self);
SYNC_API void sync_safepoint_leave_blocking(sync_safepoint_thread_t *self);

/*
 * Returns once the thread is stopped, and it stays so until each suspend has had a resume, by any
 * thread. If the target has its own group stopped, this first waits for the restart. A thread that
 * suspends itself returns when it has been resumed, whatever the deadline.
 */
SYNC_API SYNC_IMPL_MUST_USE sync_safepoint_result_t
sync_safepoint_suspend(sync_safepoint_thread_t *thread, sync_deadline_t deadline);
SYNC_API sync_safepoint_result_t sync_safepoint_resume(sync_safepoint_thread_t *thread);

/*
 * Suspends every thread of the group except the caller. Only the caller can restart them, and it
 * must do so before it exits. It may nest its stops, and stops by other threads wait for it. On a
 * timeout, `late`, unless it is NULL, is called for each thread that has not stopped. That thread
 * is still running, but cannot detach. If the deadline passed while this waited for another
 * thread's stop, no thread was asked to stop, and `late` is not called.
 */
SYNC_API SYNC_IMPL_MUST_USE sync_safepoint_result_t
sync_safepoint_stop_all(sync_safepoint_group_t *group, sync_safepoint_function_t *late,
                        void *context, sync_deadline_t deadline);
SYNC_API sync_safepoint_result_t sync_safepoint_restart_all(sync_safepoint_group_t *group);

/*
 * Iterates over the group's threads, the caller included. The caller must have the group stopped.
 * Returns the first if `after` is NULL, and NULL at the end.
 */
SYNC_API sync_safepoint_thread_t *sync_safepoint_next(const sync_safepoint_group_t *group,
                                                      const sync_safepoint_thread_t *after);

/*
 * Runs the function once for `thread`, and returns when it has finished. The thread runs it at its
 * next poll. If the thread is stopped, the caller usually runs it instead. After a timeout it never
 * runs, but once it has begun it is waited for, whatever the deadline. It may begin while the
 * thread is suspended, but not during a stop of its group by anyone but the caller. So two threads
 * that each have a group stopped must not run functions for each other, or suspend each other.
 *
 * Functions for one thread run one at a time, and a suspend or a stop waits for one that has begun.
 * So a function has no safepoints: it must not wait for a thread that may be stopped, and to
 * suspend, stop, run, attach or detach from inside it aborts.
 */
SYNC_API SYNC_IMPL_MUST_USE sync_safepoint_result_t
sync_safepoint_run(sync_safepoint_thread_t *thread, sync_safepoint_function_t *function,
                   void *context, sync_deadline_t deadline);

/*
 * In a child of fork, before it polls, waits or starts a thread: detaches the parent's other
 * threads, and drops their requests. A stop that the caller made stays in force, and must still be
 * restarted. Hold the locks that the child needs across the fork, since a stopped waiter may have
 * one briefly.
 */
SYNC_API void sync_safepoint_after_fork(sync_safepoint_group_t *group);

SYNC_IMPL_END

#endif
