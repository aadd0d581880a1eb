/* A safepoint group's list of mutators: attaching, detaching, thread exit and fork. */
#include "runtime/group.h"

#include <errno.h>
#include <stdlib.h>

#include <sync/frames.h>

#include "copies/forward.h"
#include "platform/thread.h"
#include "runtime/drain.h"
#include "runtime/mutator.h"
#include "runtime/suspend.h"

/*
 * While a thread is attached, this key's value is its record. The key is created, and the record is
 * linked and unlinked, under the monitor's lock.
 */
static sync_key_t exit_key;
static uint8_t has_exit_key; /* atomic */

/*
 * The key must be deleted at dlclose, but not at exit, when other threads may still use it.
 * Destructors run in both cases. The difference is that only exit runs the atexit functions before
 * the first destructor.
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

sync_safepoint_thread_t *sync_mutator_self(void)
{
    /* Pairs with the release in detach_when_ended(). */
    sync_safepoint_thread_t *self =
        SYNC_IMPL_LOAD(&has_exit_key, ACQUIRE) ? sync_key_get(exit_key) : NULL;

    return self && self->impl_group ? self : NULL;
}

static bool is_attached(void)
{
    return sync_mutator_self() != NULL;
}

void sync_mutator_delete_key(void)
{
    if (!is_exiting && SYNC_IMPL_EXCHANGE(&has_exit_key, false, RELAXED))
        (void)sync_key_delete(exit_key);
}

static void detach_at_exit(void *self)
{
    if (sync_runtime_self.stops)
        sync_platform_die("sync_safepoint_stop_all", self, -1, "the thread ended with no restart");
    /*
     * libc has cleared the key's value. Set it again, since the thread's waits must be safepoints
     * until it has detached.
     */
    (void)sync_key_set(exit_key, self);
    sync_safepoint_detach(self);
}

/*
 * Another thread may fork between any two stores. They are ordered so that, in the child, every
 * record whose impl_group is set is on the group's list.
 */
static void link_mutator(sync_safepoint_group_t *group, sync_safepoint_thread_t *thread)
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

static void unlink_mutator(sync_safepoint_thread_t *thread)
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
    const bool is_first =
        !SYNC_IMPL_LOAD(&has_exit_key, RELAXED) && sync_key_create(&exit_key, detach_at_exit) == 0;
    /* Pairs with the acquire in sync_mutator_self(). */
    if (is_first)
        SYNC_IMPL_STORE(&has_exit_key, true, RELEASE);
    sync_monitor_unlock(0);
    if (is_first)
        (void)atexit(note_atexit);

    const bool is_set = SYNC_IMPL_LOAD(&has_exit_key, ACQUIRE) && sync_key_set(exit_key, self) == 0;
    errno = saved_errno;
    return is_set;
}

bool sync_safepoint_attach(sync_safepoint_group_t *group, sync_safepoint_thread_t *self)
{
    SYNC_FORWARD(sync_safepoint_attach(group, self));
    static const struct sync_sleep_wrapper wrapper = {is_attached, sync_mutator_sleep,
                                                      sync_mutator_drain};

    if (sync_runtime_self.mutator || self->impl_group)
        sync_platform_die(__func__, self, -1, "this thread or that record is attached already");
    if (!detach_when_ended(self))
        return false;
    (void)sync_mutator_await_restart(group, SYNC_NEVER);
    *self = (sync_safepoint_thread_t){.impl_frames = &sync_runtime_self.frames,
                                      .impl_serial = sync_runtime_self.serial};
    link_mutator(group, self);
    sync_monitor_unlock(0);
    sync_runtime_self.mutator = self;
    sync_sleep_wrapper_install(&wrapper);
    (void)sync_frames_switch(sync_runtime_self.frames); /* it may have a request to return */
    return true;
}

void sync_safepoint_detach(sync_safepoint_thread_t *self)
{
    SYNC_FORWARD_VOID(sync_safepoint_detach(self));
    sync_mutator_require_own(self, __func__);
    (void)sync_mutator_await(NULL, SYNC_NEVER);
    unlink_mutator(self);
    sync_monitor_unlock(SYNC_MONITOR_RESUMED); /* it may have had the group stopped */
    sync_runtime_self.mutator = NULL;
    (void)sync_key_set(exit_key, NULL);
}

sync_safepoint_thread_t *sync_safepoint_next(const sync_safepoint_group_t *group,
                                             const sync_safepoint_thread_t *after)
{
    return after ? after->impl_next : group->impl_first;
}

void sync_safepoint_after_fork(sync_safepoint_group_t *group)
{
    SYNC_FORWARD_VOID(sync_safepoint_after_fork(group));
    sync_safepoint_thread_t *self = sync_runtime_self.mutator;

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
        link_mutator(group, self);
        self->impl_suspensions = self->impl_askers = 0;
        self->impl_calls = NULL;
        self->impl_is_in_call = self->impl_is_awaited = false;
        sync_mutator_publish(self);
    }
    sync_monitor_unlock(0);
}
