/*
 * A mutator: a thread that is attached to a safepoint group. The monitor's lock (monitor.h) guards
 * its record, except for impl_state, which is atomic, and impl_depth, which only the thread uses.
 * impl_depth counts the blocking regions, sleeps and sync_safepoint_run() functions that it is in.
 *
 *   bit of impl_state   meaning                                   written by
 *   STOPPED             it is at a safepoint                      the thread
 *   STOP_REQUESTED      it must stop, or stay stopped             sync_mutator_publish()
 *   CALL_PENDING        it is asked to stop only for functions,   sync_mutator_publish()
 *                       and may run the next one itself
 *   RETURN_PENDING      its stack may have a request to return    set by the request or a switch of
 *                                                                 stacks, cleared by the thread
 *
 * The thread clears STOPPED only with a CAS that finds STOP_REQUESTED clear. Every change is a
 * read-modify-write of that one word, so no fence is needed:
 *
 *   mutator                                    requester
 *   set STOPPED                                set STOP_REQUESTED
 *   if STOP_REQUESTED was set, acknowledge     if STOPPED is clear, wait for the acknowledgement
 *
 * Whichever comes second sees the first. From then on, STOPPED stays set until STOP_REQUESTED is
 * cleared. While a function is running for a thread, that thread has not acknowledged a request,
 * even if it is STOPPED.
 */
#ifndef SYNC_RUNTIME_MUTATOR_H
#define SYNC_RUNTIME_MUTATOR_H

#include <sync/safepoint.h>

#include "platform/linkage.h"
#include "platform/thread.h"
#include "runtime/monitor.h"
#include "wait/sleep.h"
#include "wait/sleep_wrapper.h"

#define SYNC_MUTATOR_STOPPED 0x1U
#define SYNC_MUTATOR_STOP_REQUESTED 0x2U
#define SYNC_MUTATOR_CALL_PENDING 0x4U
#define SYNC_MUTATOR_RETURN_PENDING 0x8U

/*
 * The calling thread's own state. Any access to thread-local storage may call malloc, so this must
 * not be used on the path of a lock's wait, which may itself be inside malloc.
 */
struct sync_runtime_locals {
    sync_safepoint_thread_t *mutator; /* or NULL */
    struct sync_frames *frames;       /* or NULL */
    uintptr_t serial;                 /* 0 until it is needed */
    uint32_t stops;                   /* its stop_all calls, on any group, that await a restart */
    bool is_in_call;                  /* it is inside a function of sync_safepoint_run() */
};

#ifdef _WIN32
_Static_assert(sizeof(struct sync_runtime_locals) <= SYNC_THREAD_LOCALS_SIZE, "it must fit");
#define sync_runtime_self (*(struct sync_runtime_locals *)sync_thread_locals())
#else
extern SYNC_HIDDEN _Thread_local struct sync_runtime_locals sync_runtime_self;
#endif

/* The caller's record, or NULL if it is not attached. It does not allocate. */
sync_safepoint_thread_t *sync_mutator_self(void);

/* The caller's sync_runtime_self. If the caller is attached, this does not allocate either. */
static inline struct sync_runtime_locals *sync_mutator_locals(void)
{
    const sync_safepoint_thread_t *self = sync_mutator_self();

    if (!self)
        return &sync_runtime_self;
    return (void *)((char *)self->impl_frames - offsetof(struct sync_runtime_locals, frames));
}

/*
 * A nonzero id for the calling thread, which is never reused. Do not call it with the monitor's
 * lock, since it uses thread-local storage.
 */
uintptr_t sync_mutator_serial(void);

/* These need the monitor's lock. */

/* Whether another thread has its group stopped, or is stopping it. */
static inline bool sync_mutator_is_in_stop(const sync_safepoint_thread_t *thread)
{
    const uintptr_t stopper = thread->impl_group->impl_stopper;

    return stopper && stopper != thread->impl_serial;
}

/* Recomputes STOP_REQUESTED and CALL_PENDING. Call it after any change to the thread's requests. */
void sync_mutator_publish(sync_safepoint_thread_t *thread);

/* The result stays true only while the thread has STOP_REQUESTED set. */
bool sync_mutator_is_stopped(const void *thread);

/* If a stop_all is waiting for the thread and it has stopped, counts its acknowledgement. */
void sync_mutator_acknowledge(sync_safepoint_thread_t *thread);

/* The rest are called without the lock. */

static inline bool sync_mutator_has_state(const sync_safepoint_thread_t *thread, uint32_t bits)
{
    return (SYNC_IMPL_LOAD(&thread->impl_state, RELAXED) & bits) != 0;
}

/*
 * Returns with the monitor's lock, at a moment when the caller has no stop request of its own, and
 * either the condition is met or the deadline has passed. Returns whether it is met. A NULL
 * condition always is.
 *
 * Requests are made only at such a moment, so threads cannot suspend each other in a cycle: the
 * last request would have to come from a thread that has already been asked to stop.
 */
bool sync_mutator_await(const struct sync_condition *condition, int64_t deadline);

/*
 * Runs the caller's pending functions, and sleeps while it is suspended. A request to return from a
 * frame is left for sync_mutator_leave_frame().
 */
void sync_mutator_serve_requests(sync_safepoint_thread_t *self);

/* The `sleep` of a mutator's struct sync_sleep_wrapper: it makes the sleep a safepoint. */
bool sync_mutator_sleep(struct sync_block *block);

/* Aborts unless the calling thread is attached with this record. */
void sync_mutator_require_own(const sync_safepoint_thread_t *self, const char *operation);

/*
 * calls.c defines the next two, leave.c the last, and group.c sync_mutator_self(). They are
 * declared here because headers of their own would form include cycles.
 */

/* Calls the runtime's function, with the monitor's lock released during the call. */
void sync_mutator_call_out(sync_safepoint_function_t *function, void *context,
                           sync_safepoint_thread_t *thread);

/* Runs the functions that are pending for the calling thread. Call it without the lock. */
void sync_mutator_run_calls(sync_safepoint_thread_t *self);

/*
 * Pops the top frame if it has been asked to return, and returns whether it did. Call it without
 * the lock.
 */
bool sync_mutator_leave_frame(sync_safepoint_thread_t *self);

#endif
