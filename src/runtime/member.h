/*
 * An attached thread. Its state word is all that is used without the monitor's lock, apart from
 * impl_depth, which is the thread's own.
 *
 *   bit       set by                          cleared by
 *   STOPPED   the thread                      the thread, only by a CAS that finds HELD clear
 *   HELD      sync_member_publish(), which derives it from the requests that stand
 *   CALLED    the same: only functions hold it, and it could run the next itself
 *   LEAVING   a request to return, or a switch to a stack that has one     the thread
 *
 * Every change is a read-modify-write of that one word, so no fence is needed:
 *
 *   thread                          requester
 *   set STOPPED                     set HELD
 *   if it was HELD, send news       if it is not STOPPED, wait for news
 *
 * Whichever comes second sees the first. From then until HELD is cleared, STOPPED stays. A thread
 * for which a function is running has not answered, even if it is STOPPED.
 */
#ifndef SYNC_RUNTIME_MEMBER_H
#define SYNC_RUNTIME_MEMBER_H

#include <sync/safepoint.h>

#include "runtime/monitor.h"
#include "wait/sleep.h"
#include "wait/sleep_wrapper.h"

#define SYNC_MEMBER_STOPPED 0x1U
#define SYNC_MEMBER_HELD 0x2U
#define SYNC_MEMBER_CALLED 0x4U
#define SYNC_MEMBER_LEAVING 0x8U

/* Any use of this may call malloc, so the wait of a lock, which may be inside malloc, must not. */
extern __attribute__((visibility("hidden"))) _Thread_local struct sync_runtime_self {
    sync_safepoint_thread_t *member; /* or NULL */
    struct sync_frames *frames;      /* or NULL */
    uintptr_t serial;                /* 0 until it is needed */
    uint32_t stops;                  /* that it has made, of any group, and not yet restarted */
    bool is_in_call;                 /* it runs a function, for itself or another */
} sync_runtime_self;

/* The caller's record, or NULL if it is not attached. It does not allocate. */
sync_safepoint_thread_t *sync_member_self(void);

/* The caller's sync_runtime_self. If the caller is attached, this does not allocate either. */
static inline struct sync_runtime_self *sync_member_locals(void)
{
    const sync_safepoint_thread_t *self = sync_member_self();

    if (!self)
        return &sync_runtime_self;
    return (void *)((char *)self->impl_frames - offsetof(struct sync_runtime_self, frames));
}

/* Never 0, and never that of another thread, even one that has ended. Not with the lock. */
uintptr_t sync_member_serial(void);

/* As the library is unloaded. */
void sync_member_delete_key(void);

/* These need the monitor's lock. */

/* Whether another thread has its group stopped, or is stopping it. */
static inline bool sync_member_is_in_stop(const sync_safepoint_thread_t *thread)
{
    const uintptr_t stopper = thread->impl_group->impl_stopper;

    return stopper && stopper != thread->impl_serial;
}

/* Call it after any change to what is asked of the thread. */
void sync_member_publish(sync_safepoint_thread_t *thread);

/* It means something only of a thread that is held. */
bool sync_member_is_stopped(const void *thread);

/* If a stop awaits the thread and it is stopped, it has now answered. */
void sync_member_note_answer(sync_safepoint_thread_t *thread);

/* In calls.c: runs the runtime's function, and lets go of the lock meanwhile. */
void sync_member_call_out(sync_safepoint_function_t *function, void *context,
                          sync_safepoint_thread_t *thread);

/* In drain.c, for a thread that has just become held. It may let go of the lock meanwhile. */
void sync_member_end_drain(sync_safepoint_thread_t *thread);

/* The rest are called without the lock. */

static inline bool sync_member_has_state(const sync_safepoint_thread_t *thread, uint32_t bits)
{
    return (SYNC_IMPL_LOAD(&thread->impl_state, RELAXED) & bits) != 0;
}

/*
 * Takes the lock, at a moment when the caller is not held, and when the condition is met or the
 * deadline has passed. Returns whether it is met. A NULL condition always is.
 *
 * Requests are made only at such a moment. The last request of a cycle would come from a thread
 * that an earlier one holds, so there is none.
 */
bool sync_member_await(const struct sync_condition *condition, int64_t deadline);

/* Waits in that way until no other thread has the group stopped. */
bool sync_member_await_turn(const sync_safepoint_group_t *group, int64_t deadline);

/*
 * Waits in that way until the thread can be asked something, and keeps the lock only on success.
 * Others cannot ask a stopper: to suspend it would keep its whole group stopped, and a function
 * would run in the middle of its stop.
 */
sync_safepoint_result_t sync_member_await_target(const sync_safepoint_thread_t *thread,
                                                 int64_t deadline);

/* Does what is asked of the calling thread, bar an early return. */
void sync_member_give_way(sync_safepoint_thread_t *self);

/* An attached thread's struct sync_sleep_wrapper. */
bool sync_member_sleep(struct sync_block *block);
__typeof__(sync_sleep_while) sync_member_drain;

/* Aborts unless the calling thread is attached with this record. */
void sync_member_require_own(const sync_safepoint_thread_t *self, const char *operation);

/* In calls.c: runs the functions that wait for the calling thread. */
void sync_member_run_calls(sync_safepoint_thread_t *self);

/* In leave.c: meets a request to return, if the time has come. Returns whether it has. */
bool sync_member_leave_frame(sync_safepoint_thread_t *self);

#endif
