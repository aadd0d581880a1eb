/*
 * The stack of logical frames. Frames fill the array from its start, and the records of their locks
 * from its end. Both are in order of depth.
 */
#include <sync/frames.h>

#include <string.h>

#include "copies/forward.h"
#include "runtime/mutator.h"
#include "wait/preloaded.h"

void sync_frames_init(sync_frames_t *frames, sync_frames_entry_t *entries, size_t capacity,
                      sync_frames_growth_t growth)
{
    *frames = (sync_frames_t){.impl_entries = entries,
                              .impl_first_hold = capacity,
                              .impl_capacity = capacity,
                              .impl_flip = growth == SYNC_FRAMES_GROW_DOWN ? UINTPTR_MAX : 0};
}

sync_frames_t *sync_frames_switch(sync_frames_t *frames)
{
    SYNC_FORWARD(sync_frames_switch(frames));
    sync_frames_t *last = sync_runtime_self.frames;
    sync_safepoint_thread_t *self = sync_runtime_self.mutator;
    const struct sync_impl_tool *tool = sync_preloaded_syncscope();

    sync_runtime_self.frames = frames;
    if (self && frames && frames->impl_leaving)
        (void)SYNC_IMPL_FETCH_OR(&self->impl_state, SYNC_MUTATOR_RETURN_PENDING, RELAXED);
    if (tool)
        tool->on_frames_switch(frames);
    return last;
}

sync_frames_t *sync_frames_of(const sync_safepoint_thread_t *thread)
{
    return thread->impl_group ? *thread->impl_frames : NULL;
}

/* How many frames are less deep than the address. Most searches are for the top one. */
static size_t count_outside(const sync_frames_t *frames, uintptr_t address)
{
    size_t low = 0;

    for (size_t high = frames->impl_count, middle = high - 1; low < high;
         middle = low + (high - low) / 2) {
        if ((frames->impl_entries[middle].impl_frame.address ^ frames->impl_flip) <
            (address ^ frames->impl_flip))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_frame_at(const sync_frames_t *frames, size_t at, uintptr_t address)
{
    return at < frames->impl_count && frames->impl_entries[at].impl_frame.address == address;
}

void sync_frames_set_line(sync_frames_t *frames, uintptr_t address, uint32_t line)
{
    const size_t at = address == sync_impl_frames_top(frames) ? frames->impl_count - 1
                                                              : count_outside(frames, address);

    if (is_frame_at(frames, at, address))
        frames->impl_entries[at].impl_frame.line = line;
}

bool sync_frames_walk(const sync_frames_t *frames, sync_frame_t *frame)
{
    if (!frames)
        return false;

    const size_t left = frame->address ? count_outside(frames, frame->address) : frames->impl_count;

    if (left)
        *frame = frames->impl_entries[left - 1].impl_frame;
    return left != 0;
}

/* Moves the entries from `from` up to before `to` one place up. */
static void shift_entries(sync_frames_t *frames, size_t from, size_t to)
{
    memmove(frames->impl_entries + from + 1, frames->impl_entries + from,
            (to - from) * sizeof *frames->impl_entries);
}

sync_frames_result_t sync_frames_insert(sync_frames_t *frames, const sync_frame_t *frame)
{
    if (frames->impl_count == frames->impl_first_hold)
        return SYNC_FRAMES_FULL;

    const size_t at = count_outside(frames, frame->address);
    if (frame->address + 1 <= 1 || is_frame_at(frames, at, frame->address))
        return SYNC_FRAMES_BAD_ADDRESS;
    shift_entries(frames, at, frames->impl_count);
    frames->impl_entries[at].impl_frame = *frame;
    SYNC_IMPL_COMPILER_BARRIER(); /* for a walk in a signal handler */
    frames->impl_count++;
    return SYNC_FRAMES_OK;
}

sync_frames_result_t sync_frames_adopt(sync_frames_t *frames, void *lock,
                                       void (*unlock)(void *lock))
{
    if (!frames->impl_count)
        return SYNC_FRAMES_NO_FRAME;
    if (frames->impl_count == frames->impl_first_hold)
        return SYNC_FRAMES_FULL;
    frames->impl_holder = sync_impl_frames_top(frames);
    frames->impl_entries[--frames->impl_first_hold] =
        (sync_frames_entry_t){.impl_hold = {frames->impl_holder, lock, unlock}};
    return SYNC_FRAMES_OK;
}

/*
 * Remove the record before the call, so that an `unlock` that unwinds or longjmps runs only once.
 */
static void release_hold(sync_frames_t *frames, size_t at)
{
    void *lock = frames->impl_entries[at].impl_hold.lock;
    void (*unlock)(void *lock) = frames->impl_entries[at].impl_hold.unlock;

    shift_entries(frames, frames->impl_first_hold++, at);
    frames->impl_holder = frames->impl_first_hold < frames->impl_capacity
                              ? frames->impl_entries[frames->impl_first_hold].impl_hold.address
                              : 0;
    unlock(lock);
}

bool sync_frames_unlock(sync_frames_t *frames, void *lock)
{
    for (size_t at = frames->impl_first_hold; at < frames->impl_capacity; at++) {
        if (frames->impl_entries[at].impl_hold.lock == lock) {
            release_hold(frames, at);
            return true;
        }
    }
    return false;
}

/* A frame is popped only after its locks are released, so that a profile attributes them to it. */
void sync_frames_unwind(sync_frames_t *frames, uintptr_t address)
{
    for (uintptr_t top; (top = sync_impl_frames_top(frames)) &&
                        (top ^ frames->impl_flip) > (address ^ frames->impl_flip);) {
        if (top == frames->impl_holder) {
            release_hold(frames, frames->impl_first_hold);
            continue;
        }
        if (top == frames->impl_leaving)
            frames->impl_leaving = 0;
        frames->impl_count--;
    }
}
