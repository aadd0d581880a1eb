/* The mutator's side of a safepoint: stopping, and running again. */
#include "runtime/mutator.h"

#include "copies/forward.h"
#include "platform/tsan.h"
#include "wait/callout.h"
#include "wait/lease.h"

#ifndef _WIN32
_Thread_local struct sync_runtime_locals sync_runtime_self;
#endif

uintptr_t sync_mutator_serial(void)
{
    static uintptr_t serials;

    if (!sync_runtime_self.serial)
        sync_runtime_self.serial = SYNC_IMPL_FETCH_ADD(&serials, 1, RELAXED) + 1;
    return sync_runtime_self.serial;
}

void sync_mutator_publish(sync_safepoint_thread_t *thread)
{
    const bool is_suspended =
        thread->impl_suspensions || thread->impl_askers || sync_mutator_is_in_stop(thread);
    const uint32_t wanted = is_suspended || thread->impl_is_in_call ? SYNC_MUTATOR_STOP_REQUESTED
                            : thread->impl_calls
                                ? SYNC_MUTATOR_STOP_REQUESTED | SYNC_MUTATOR_CALL_PENDING
                                : 0;
    const uint32_t present = SYNC_IMPL_LOAD(&thread->impl_state, RELAXED) &
                             (SYNC_MUTATOR_STOP_REQUESTED | SYNC_MUTATOR_CALL_PENDING);

    SYNC_TELL_TSAN_RELEASE(thread);
    /* Pairs with the acquire in try_leave_safepoint(). */
    (void)SYNC_IMPL_FETCH_XOR(&thread->impl_state, present ^ wanted, RELEASE);
}

bool sync_mutator_is_stopped(const void *thread)
{
    const sync_safepoint_thread_t *mutator = thread;
    /* Pairs with the release in count_as_stopped(). */
    const uint32_t state = SYNC_IMPL_LOAD(&mutator->impl_state, ACQUIRE);

    SYNC_TELL_TSAN_ACQUIRE((void *)mutator);
    return (state & SYNC_MUTATOR_STOPPED) && !mutator->impl_is_in_call;
}

void sync_mutator_acknowledge(sync_safepoint_thread_t *thread)
{
    if (thread->impl_is_awaited && sync_mutator_is_stopped(thread)) {
        thread->impl_is_awaited = false;
        thread->impl_group->impl_unanswered--;
    }
}

static void count_as_stopped(sync_safepoint_thread_t *self)
{
    if (self->impl_depth++)
        return;
    SYNC_TELL_TSAN_RELEASE(self);
    /* Pairs with the acquire in sync_mutator_is_stopped(). */
    if (!(SYNC_IMPL_FETCH_OR(&self->impl_state, SYNC_MUTATOR_STOPPED, RELEASE) &
          SYNC_MUTATOR_STOP_REQUESTED))
        return;
    sync_monitor_lock();
    sync_mutator_acknowledge(self);
    sync_monitor_unlock(SYNC_MONITOR_ACKNOWLEDGED);
}

static bool try_leave_safepoint(sync_safepoint_thread_t *self)
{
    if (self->impl_depth == 1) {
        uint32_t state = SYNC_MUTATOR_STOPPED;

        /* Pairs with the release in sync_mutator_publish(). */
        while (!SYNC_IMPL_CAS(&self->impl_state, &state, state & ~SYNC_MUTATOR_STOPPED, ACQUIRE,
                              RELAXED)) {
            if (state & SYNC_MUTATOR_STOP_REQUESTED)
                return false;
        }
        SYNC_TELL_TSAN_ACQUIRE(self);
    }
    self->impl_depth--;
    return true;
}

static bool is_resumed_or_called(const void *thread)
{
    return !sync_mutator_has_state(thread, SYNC_MUTATOR_STOP_REQUESTED) ||
           sync_mutator_has_state(thread, SYNC_MUTATOR_CALL_PENDING);
}

/* The sleep goes through sync_mutator_sleep() like any other, and that is what sets STOPPED. */
void sync_mutator_serve_requests(sync_safepoint_thread_t *self)
{
    while (sync_mutator_has_state(self, SYNC_MUTATOR_STOP_REQUESTED)) {
        if (sync_mutator_has_state(self, SYNC_MUTATOR_CALL_PENDING))
            sync_mutator_run_calls(self);
        else
            sync_monitor_sleep(
                &(struct sync_condition){SYNC_MONITOR_RESUMED, is_resumed_or_called, self},
                SYNC_NEVER);
    }
}

static void leave_safepoint(sync_safepoint_thread_t *self)
{
    while (!try_leave_safepoint(self))
        sync_mutator_serve_requests(self);
}

/*
 * A sleep in an observer is no safepoint: the observer may have been called from an unlock, where
 * the runtime does not expect to be stopped.
 */
bool sync_mutator_sleep(struct sync_block *block)
{
    sync_safepoint_thread_t *self = sync_mutator_self();

    if (sync_callout_is_inside(SYNC_IN_OBSERVER))
        return block->ops->sleep(block);
    count_as_stopped(self);

    bool done = block->ops->sleep(block);
    if (!try_leave_safepoint(self)) {
        if (done && block->ops->give_back)
            done = !sync_give_back(block);
        leave_safepoint(self);
    }
    return done;
}

bool sync_mutator_await(const struct sync_condition *condition, int64_t deadline)
{
    sync_safepoint_thread_t *self = sync_runtime_self.mutator;

    if (sync_runtime_self.is_in_call)
        sync_platform_die("sync_safepoint_run", self, -1, "its function waits for a safepoint");
    if (self && sync_callout_is_inside(SYNC_IN_OBSERVER))
        sync_platform_die("on_event", self, -1, "an observer waits for a safepoint");
    for (;;) {
        sync_monitor_lock();
        if (self && sync_mutator_has_state(self, SYNC_MUTATOR_STOP_REQUESTED)) {
            sync_monitor_unlock(0);
            sync_mutator_serve_requests(self);
        } else if (!condition || condition->is_met(condition->subject)) {
            return true;
        } else if (sync_has_passed(deadline)) {
            return false;
        } else {
            sync_monitor_unlock(0);
            sync_monitor_sleep(condition, deadline);
        }
    }
}

void sync_mutator_require_own(const sync_safepoint_thread_t *self, const char *operation)
{
    if (!self || self != sync_runtime_self.mutator)
        sync_platform_die(operation, self, -1, "this thread is not attached with that record");
}

bool sync_impl_safepoint_answer(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD(sync_impl_safepoint_answer(self));
    sync_mutator_require_own(self, "sync_safepoint_poll");
    if (self->impl_depth || sync_callout_is_inside(SYNC_IN_OBSERVER))
        return false;
    sync_mutator_serve_requests(self);
    return sync_mutator_has_state(self, SYNC_MUTATOR_RETURN_PENDING) &&
           sync_mutator_leave_frame(self);
}

static bool ignores_regions(void)
{
    return sync_runtime_self.is_in_call || sync_callout_is_inside(SYNC_IN_OBSERVER);
}

void sync_safepoint_enter_blocking(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_enter_blocking(self));
    sync_mutator_require_own(self, __func__);
    if (!ignores_regions())
        count_as_stopped(self);
}

void sync_safepoint_leave_blocking(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_leave_blocking(self));
    sync_mutator_require_own(self, __func__);
    if (ignores_regions())
        return;
    if (!self->impl_depth)
        sync_platform_die(__func__, self, -1, "this thread is in no blocking region");
    leave_safepoint(self);
}
