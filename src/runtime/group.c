/* Who is in a group: attaching, detaching, the end of a thread, and fork. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include <sync/frames.h>

#include "copies/forward.h"
#include "runtime/member.h"

/*
 * The key's value is the thread's record while it is attached. Both change under the monitor's
 * lock.
 */
static pthread_key_t exit_key;
static uint8_t has_exit_key; /* atomic */

/*
 * A destructor runs both at dlclose and at exit, when other threads may still need the key. Only
 * exit runs the functions of atexit before the first destructor.
 */
static bool is_past_first_destructor, is_exiting;

__attribute__((destructor)) static void note_first_destructor(void)
{
    is_past_first_destructor = true;
}

static void note_atexit(void)
{
    is_exiting = !is_past_first_destructor;
}

sync_safepoint_thread_t *sync_member_self(void)
{
    /* Pairs with the release in detach_when_ended(). */
    sync_safepoint_thread_t *self =
        SYNC_IMPL_LOAD(&has_exit_key, ACQUIRE) ? pthread_getspecific(exit_key) : NULL;

    return self && self->impl_group ? self : NULL;
}

static bool is_attached(void)
{
    return sync_member_self() != NULL;
}

void sync_member_delete_key(void)
{
    if (!is_exiting && SYNC_IMPL_EXCHANGE(&has_exit_key, false, RELAXED))
        (void)pthread_key_delete(exit_key);
}

static void detach_at_exit(void *self)
{
    if (sync_runtime_self.stops)
        sync_platform_die("sync_safepoint_stop_all", self, -1, "the thread ended with no restart");
    /* The value has been cleared, but the thread's waits must be safepoints until it has left. */
    (void)pthread_setspecific(exit_key, self);
    sync_safepoint_detach(self);
}

/* Another thread may fork at any step, and its child must find each record that has a group. */
static void link_member(sync_safepoint_group_t *group, sync_safepoint_thread_t *thread)
{
    thread->impl_next = group->impl_first;
    thread->impl_link = &group->impl_first;
    if (thread->impl_next)
        thread->impl_next->impl_link = &thread->impl_next;
    SYNC_IMPL_COMPILER_BARRIER();
    group->impl_first = thread;
    SYNC_IMPL_COMPILER_BARRIER();
    thread->impl_group = group;
}

static void unlink_member(sync_safepoint_thread_t *thread)
{
    thread->impl_group = NULL;
    SYNC_IMPL_COMPILER_BARRIER(); /* as above */
    *thread->impl_link = thread->impl_next;
    if (thread->impl_next)
        thread->impl_next->impl_link = thread->impl_link;
    SYNC_IMPL_COMPILER_BARRIER();
    *thread = (sync_safepoint_thread_t){0};
}

/* Setting a key may call an allocator that uses libsync, so that is done without the lock. */
static bool detach_when_ended(sync_safepoint_thread_t *self)
{
    const int saved_errno = errno;

    sync_monitor_lock();
    const bool is_first = !SYNC_IMPL_LOAD(&has_exit_key, RELAXED) &&
                          pthread_key_create(&exit_key, detach_at_exit) == 0;
    /* Pairs with the acquire in sync_member_self(). */
    if (is_first)
        SYNC_IMPL_STORE(&has_exit_key, true, RELEASE);
    sync_monitor_unlock(0);
    if (is_first)
        (void)atexit(note_atexit);

    const bool is_set =
        SYNC_IMPL_LOAD(&has_exit_key, ACQUIRE) && pthread_setspecific(exit_key, self) == 0;
    errno = saved_errno;
    return is_set;
}

bool sync_safepoint_attach(sync_safepoint_group_t *group, sync_safepoint_thread_t *self)
{
    SYNC_FORWARD(sync_safepoint_attach(group, self));
    static const struct sync_sleep_wrapper wrapper = {is_attached, sync_member_sleep,
                                                      sync_member_drain};

    if (sync_runtime_self.member || self->impl_group)
        sync_platform_die(__func__, self, -1, "this thread or that record is attached already");
    if (!detach_when_ended(self))
        return false;
    (void)sync_member_await_turn(group, SYNC_NEVER);
    *self = (sync_safepoint_thread_t){.impl_frames = &sync_runtime_self.frames,
                                      .impl_serial = sync_runtime_self.serial};
    link_member(group, self);
    sync_monitor_unlock(0);
    sync_runtime_self.member = self;
    sync_sleep_wrapper_install(&wrapper);
    (void)sync_frames_switch(sync_runtime_self.frames); /* it may have a request to return */
    return true;
}

void sync_safepoint_detach(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_detach(self));
    sync_member_require_own(self, __func__);
    (void)sync_member_await(NULL, SYNC_NEVER);
    unlink_member(self);
    sync_monitor_unlock(SYNC_NEWS_RELEASE); /* it may have been a stopper */
    sync_runtime_self.member = NULL;
    (void)pthread_setspecific(exit_key, NULL);
}

sync_safepoint_thread_t *sync_safepoint_next(const sync_safepoint_group_t *group,
                                             const sync_safepoint_thread_t *after)
{
    return after ? after->impl_next : group->impl_first;
}

void sync_safepoint_after_fork(sync_safepoint_group_t *group)
{
    SYNC_FORWARD_VOID(sync_safepoint_after_fork(group));
    sync_safepoint_thread_t *self = sync_runtime_self.member;

    sync_monitor_lock();
    for (sync_safepoint_thread_t *thread = group->impl_first, *next; thread; thread = next) {
        next = thread->impl_next;
        if (thread != self)
            *thread = (sync_safepoint_thread_t){0};
    }
    group->impl_first = NULL;
    group->impl_unanswered = 0;
    if (group->impl_stopper != sync_runtime_self.serial)
        group->impl_stopper = group->impl_stops = 0;
    if (self && self->impl_group == group) {
        link_member(group, self);
        self->impl_suspensions = self->impl_askers = 0;
        self->impl_calls = NULL;
        self->impl_is_in_call = self->impl_is_awaited = false;
        sync_member_publish(self);
    }
    sync_monitor_unlock(0);
}
