/* A thread's own side of a safepoint: stopping, and going on. */
#include "runtime/member.h"

#include "copies/forward.h"
#include "platform/tsan.h"
#include "wait/callout.h"
#include "wait/lease.h"

_Thread_local struct sync_runtime_self sync_runtime_self;

uintptr_t sync_member_serial(void)
{
    static uintptr_t serials;

    if (!sync_runtime_self.serial)
        sync_runtime_self.serial = SYNC_IMPL_FETCH_ADD(&serials, 1, RELAXED) + 1;
    return sync_runtime_self.serial;
}

void sync_member_publish(sync_safepoint_thread_t *thread)
{
    const bool is_suspended =
        thread->impl_suspensions || thread->impl_askers || sync_member_is_in_stop(thread);
    const uint32_t wanted = is_suspended || thread->impl_is_in_call ? SYNC_MEMBER_HELD
                            : thread->impl_calls ? SYNC_MEMBER_HELD | SYNC_MEMBER_CALLED
                                                 : 0;
    const uint32_t present =
        SYNC_IMPL_LOAD(&thread->impl_state, RELAXED) & (SYNC_MEMBER_HELD | SYNC_MEMBER_CALLED);

    SYNC_TELL_TSAN_RELEASE(thread);
    /* Pairs with the acquire in try_to_go_on(). */
    (void)SYNC_IMPL_FETCH_XOR(&thread->impl_state, present ^ wanted, RELEASE);
}

bool sync_member_is_stopped(const void *thread)
{
    const sync_safepoint_thread_t *member = thread;
    /* Pairs with the release in count_as_stopped(). */
    const uint32_t state = SYNC_IMPL_LOAD(&member->impl_state, ACQUIRE);

    SYNC_TELL_TSAN_ACQUIRE((void *)member);
    return (state & SYNC_MEMBER_STOPPED) && !member->impl_is_in_call;
}

void sync_member_note_answer(sync_safepoint_thread_t *thread)
{
    if (thread->impl_is_awaited && sync_member_is_stopped(thread)) {
        thread->impl_is_awaited = false;
        thread->impl_group->impl_unanswered--;
    }
}

static void count_as_stopped(sync_safepoint_thread_t *self)
{
    if (self->impl_depth++)
        return;
    SYNC_TELL_TSAN_RELEASE(self);
    /* Pairs with the acquire in sync_member_is_stopped(). */
    if (!(SYNC_IMPL_FETCH_OR(&self->impl_state, SYNC_MEMBER_STOPPED, RELEASE) & SYNC_MEMBER_HELD))
        return;
    sync_monitor_lock();
    sync_member_note_answer(self);
    sync_monitor_unlock(SYNC_NEWS_ANSWER);
}

static bool try_to_go_on(sync_safepoint_thread_t *self)
{
    if (self->impl_depth == 1) {
        uint32_t state = SYNC_MEMBER_STOPPED;

        /* Pairs with the release in sync_member_publish(). */
        while (!SYNC_IMPL_CAS(&self->impl_state, &state, state & ~SYNC_MEMBER_STOPPED, ACQUIRE,
                              RELAXED)) {
            if (state & SYNC_MEMBER_HELD)
                return false;
        }
        SYNC_TELL_TSAN_ACQUIRE(self);
    }
    self->impl_depth--;
    return true;
}

static bool can_act(const void *thread)
{
    return !sync_member_has_state(thread, SYNC_MEMBER_HELD) ||
           sync_member_has_state(thread, SYNC_MEMBER_CALLED);
}

/* The sleep is a wait like any other, and so it is what makes a running thread count as stopped. */
void sync_member_give_way(sync_safepoint_thread_t *self)
{
    while (sync_member_has_state(self, SYNC_MEMBER_HELD)) {
        if (sync_member_has_state(self, SYNC_MEMBER_CALLED))
            sync_member_run_calls(self);
        else
            sync_monitor_sleep(&(struct sync_condition){SYNC_NEWS_RELEASE, can_act, self},
                               SYNC_NEVER);
    }
}

static void go_on(sync_safepoint_thread_t *self)
{
    while (!try_to_go_on(self))
        sync_member_give_way(self);
}

/* An observer may be inside an unlock, where the runtime does not expect to be stopped. */
bool sync_member_sleep(struct sync_block *block)
{
    sync_safepoint_thread_t *self = sync_member_self();

    if (sync_callout_is_inside(SYNC_IN_OBSERVER))
        return block->ops->sleep(block);
    count_as_stopped(self);

    bool done = block->ops->sleep(block);
    if (!try_to_go_on(self)) {
        if (done && block->ops->give_back)
            done = !sync_give_back(block);
        go_on(self);
    }
    return done;
}

bool sync_member_await(const struct sync_condition *condition, int64_t deadline)
{
    sync_safepoint_thread_t *self = sync_runtime_self.member;

    if (sync_runtime_self.is_in_call)
        sync_platform_die("sync_safepoint_run", self, -1, "its function waits for a safepoint");
    if (self && sync_callout_is_inside(SYNC_IN_OBSERVER))
        sync_platform_die("on_event", self, -1, "an observer waits for a safepoint");
    for (;;) {
        sync_monitor_lock();
        if (self && sync_member_has_state(self, SYNC_MEMBER_HELD)) {
            sync_monitor_unlock(0);
            sync_member_give_way(self);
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

void sync_member_require_own(const sync_safepoint_thread_t *self, const char *operation)
{
    if (!self || self != sync_runtime_self.member)
        sync_platform_die(operation, self, -1, "this thread is not attached with that record");
}

bool sync_impl_safepoint_answer(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD(sync_impl_safepoint_answer(self));
    sync_member_require_own(self, "sync_safepoint_poll");
    if (self->impl_depth || sync_callout_is_inside(SYNC_IN_OBSERVER))
        return false;
    sync_member_give_way(self);
    return sync_member_has_state(self, SYNC_MEMBER_LEAVING) && sync_member_leave_frame(self);
}

static bool ignores_regions(void)
{
    return sync_runtime_self.is_in_call || sync_callout_is_inside(SYNC_IN_OBSERVER);
}

void sync_safepoint_enter_blocking(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_enter_blocking(self));
    sync_member_require_own(self, __func__);
    if (!ignores_regions())
        count_as_stopped(self);
}

void sync_safepoint_leave_blocking(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_leave_blocking(self));
    sync_member_require_own(self, __func__);
    if (ignores_regions())
        return;
    if (!self->impl_depth)
        sync_platform_die(__func__, self, -1, "this thread is in no blocking region");
    go_on(self);
}
