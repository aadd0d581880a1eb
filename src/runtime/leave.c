/*
 * Early returns: sync_frames_request_return(). A request is stored in the frame stack, which may
 * move to another thread, and identifies its frame by address. Popping that frame ends the request.
 */
#include <sync/frames.h>

#include "copies/forward.h"
#include "runtime/mutator.h"
#include "wait/callout.h"

/*
 * Call it with the lock. Whether the thread is suspended and cannot touch its frames. If a function
 * is running for a thread that has acknowledged, it is running on some other thread.
 */
static bool is_safely_suspended(const sync_safepoint_thread_t *thread)
{
    return thread->impl_group &&
           (thread->impl_suspensions ||
            (sync_mutator_is_in_stop(thread) && !thread->impl_is_awaited)) &&
           (sync_mutator_is_stopped(thread) || thread->impl_is_in_call);
}

static sync_frames_result_t check_return_request(const sync_safepoint_thread_t *thread,
                                                 sync_frame_t *top)
{
    if (!is_safely_suspended(thread))
        return SYNC_FRAMES_NOT_SUSPENDED;

    const sync_frames_t *frames = *thread->impl_frames;
    top->address = 0;
    if (!sync_frames_walk(frames, top))
        return SYNC_FRAMES_NO_FRAME;
    if (top->flags & SYNC_FRAME_IS_NATIVE)
        return SYNC_FRAMES_OPAQUE;
    return frames->impl_leaving ? SYNC_FRAMES_PENDING : SYNC_FRAMES_OK;
}

sync_frames_result_t sync_frames_request_return(sync_safepoint_thread_t *thread, uint64_t value,
                                                sync_frames_accepts_t *accepts, void *context)
{
    SYNC_FORWARD(sync_frames_request_return(thread, value, accepts, context));
    /* `accepts` runs without the lock, so we ask again if it is no longer the same frame. */
    for (uintptr_t accepted = 0;;) {
        sync_frame_t top;

        sync_monitor_lock();
        const sync_frames_result_t result = check_return_request(thread, &top);
        const bool is_agreed = result == SYNC_FRAMES_OK && (!accepts || top.address == accepted);
        if (is_agreed) {
            (*thread->impl_frames)->impl_leaving = top.address;
            (*thread->impl_frames)->impl_value = value;
            /* The resume, under the same lock, publishes these. */
            (void)SYNC_IMPL_FETCH_OR(&thread->impl_state, SYNC_MUTATOR_RETURN_PENDING, RELAXED);
        }
        sync_monitor_unlock(0);
        if (is_agreed || result != SYNC_FRAMES_OK)
            return result;
        struct sync_callout callout;
        sync_callout_begin(&callout, SYNC_IN_CALLBACK);
        const bool is_accepted = accepts(context, &top, value);
        sync_callout_end(&callout);
        if (!is_accepted)
            return SYNC_FRAMES_REFUSED;
        accepted = top.address;
    }
}

bool sync_mutator_leave_frame(sync_safepoint_thread_t *self)
{
    sync_frames_t *frames = sync_runtime_self.frames;
    const uintptr_t leaving = frames ? frames->impl_leaving : 0;

    if (leaving && leaving != sync_impl_frames_top(frames))
        return false;
    (void)SYNC_IMPL_FETCH_AND(&self->impl_state, ~SYNC_MUTATOR_RETURN_PENDING, RELAXED);
    if (leaving)
        sync_frames_pop(frames, leaving);
    return leaving != 0;
}

uint64_t sync_frames_return_value(const sync_frames_t *frames)
{
    return frames->impl_value;
}
