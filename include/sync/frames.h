/*
 * Logical frames: a side stack of a runtime's own calls, for backtraces and syncscope's reports,
 * and for locks that are released when their frame is popped. docs/runtimes.md is the guide.
 *
 *     sync_frames_init(&frames, entries, 256, SYNC_FRAMES_GROW_DOWN);
 *     sync_frames_switch(&frames);
 *
 *     // Inlined, it would have its caller's address.
 *     __attribute__((noinline)) void pay(struct account *account)
 *     {
 *         const sync_frame_t frame = {(uintptr_t)__builtin_frame_address(0), "pay", "bank.x", 12};
 *
 *         if (sync_frames_push(&frames, &frame) != SYNC_FRAMES_OK)
 *             return;
 *         if (sync_frames_lock(&frames, &account->lock) == SYNC_FRAMES_OK)
 *             account->balance--;
 *         sync_frames_pop(&frames, frame.address);    // unlocks
 *     }
 *
 * Contract
 *   - A frame is identified by its address, which may be any number except 0 and UINTPTR_MAX.
 *     Addresses must always rise, or always fall, as calls get deeper, and no two frames of a stack
 *     have the same one. They are never dereferenced.
 *   - The owner changes its stack freely. Others read it while the owner is stopped
 *     (sync/safepoint.h), and change it only while all threads are stopped.
 *   - Nothing here allocates, except that a switch uses thread-local storage, which libc may
 *     allocate. Nothing changes errno unless an `unlock` does. Only a walk is async-signal-safe,
 *     and one that has interrupted an insert may miss a frame.
 */
#ifndef SYNC_FRAMES_H
#define SYNC_FRAMES_H

#include <sync/microlock.h>
#include <sync/safepoint.h>

SYNC_IMPL_BEGIN

/* The frame is opaque: it cannot be made to return early. Other bits must be 0. */
#define SYNC_FRAME_IS_NATIVE 1U

typedef struct sync_frame {
    uintptr_t address;
    const char *function, *file; /* or NULL. They must stay valid until the frame is popped */
    uint32_t line;               /* or 0 */
    uint32_t flags;
    void *data; /* the runtime's own */
} sync_frame_t;

/* Room for one frame or one lock. */
typedef union sync_frames_entry {
    sync_frame_t impl_frame;
    struct {
        uintptr_t address;
        void *lock;
        void (*unlock)(void *lock);
    } impl_hold;
} sync_frames_entry_t;

/* Zero is empty, with no room. Frames fill the entries from one end, and locks from the other. */
typedef struct sync_frames {
    sync_frames_entry_t *impl_entries;
    size_t impl_count, impl_first_hold, impl_capacity;
    uintptr_t impl_flip;    /* an address with these bits flipped grows with depth */
    uintptr_t impl_holder;  /* the frame of the newest lock, or 0 */
    uintptr_t impl_leaving; /* the frame that is asked to return, or 0 */
    void *impl_reserved[2];
    uint64_t impl_value;
} sync_frames_t;

typedef enum sync_frames_growth {
    SYNC_FRAMES_GROW_UP,
    SYNC_FRAMES_GROW_DOWN /* as the C stack does */
} sync_frames_growth_t;

/* A call that fails changes nothing. */
typedef enum sync_frames_result {
    SYNC_FRAMES_OK,
    SYNC_FRAMES_FULL,
    SYNC_FRAMES_BAD_ADDRESS, /* it is reserved or taken, or a push is no deeper than the top */
    SYNC_FRAMES_NO_FRAME,
    SYNC_FRAMES_NOT_SUSPENDED,
    SYNC_FRAMES_OPAQUE,
    SYNC_FRAMES_PENDING,
    SYNC_FRAMES_REFUSED
} sync_frames_result_t;

SYNC_API void sync_frames_init(sync_frames_t *frames, sync_frames_entry_t *entries, size_t capacity,
                               sync_frames_growth_t growth);

/*
 * Makes this the calling thread's stack, for syncscope and sync_frames_of(), and returns the
 * previous one. Either may be NULL. Switch away from a stack before freeing its memory.
 */
SYNC_API sync_frames_t *sync_frames_switch(sync_frames_t *frames);

/* The stack of a thread that is stopped, or of the caller. NULL if it has none, or is detached. */
SYNC_API sync_frames_t *sync_frames_of(const sync_safepoint_thread_t *thread);

/* 0 if there is none. */
SYNC_IMPL_INLINE uintptr_t sync_impl_frames_top(const sync_frames_t *frames)
{
    return frames->impl_count ? frames->impl_entries[frames->impl_count - 1].impl_frame.address : 0;
}

/* The frame is copied. After a longjmp, unwind first. Do not pop a frame that was refused. */
SYNC_INLINE SYNC_IMPL_MUST_USE sync_frames_result_t sync_frames_push(sync_frames_t *frames,
                                                                     const sync_frame_t *frame)
{
    const size_t count = frames->impl_count;
    const uintptr_t flip = frames->impl_flip;

    if (SYNC_IMPL_UNLIKELY(count == frames->impl_first_hold))
        return SYNC_FRAMES_FULL;
    if (SYNC_IMPL_UNLIKELY(
            frame->address + 1 <= 1 ||
            (count && (frame->address ^ flip) <= (sync_impl_frames_top(frames) ^ flip))))
        return SYNC_FRAMES_BAD_ADDRESS;
    frames->impl_entries[count].impl_frame = *frame;
    SYNC_IMPL_COMPILER_BARRIER(); /* for a walk in a signal handler */
    frames->impl_count = count + 1;
    return SYNC_FRAMES_OK;
}

/*
 * Pops the frames that are deeper than the address, and releases their locks, each once and the
 * newest first. Call it where a longjmp lands. To pop every frame, pass 0 if the stack grows up,
 * and UINTPTR_MAX if it grows down.
 */
SYNC_API void sync_frames_unwind(sync_frames_t *frames, uintptr_t address);

/* The same, and pops the frame at the address too, if it is still there. */
SYNC_INLINE void sync_frames_pop(sync_frames_t *frames, uintptr_t address)
{
    if (SYNC_IMPL_LIKELY(address == sync_impl_frames_top(frames) &&
                         address != frames->impl_holder && address != frames->impl_leaving &&
                         frames->impl_count)) {
        frames->impl_count--;
        SYNC_IMPL_COMPILER_BARRIER(); /* as in a push */
    } else {
        sync_frames_unwind(frames, frames->impl_flip ? address + 1 : address - 1);
    }
}

/* Does nothing if no frame has the address. */
SYNC_API void sync_frames_set_line(sync_frames_t *frames, uintptr_t address, uint32_t line);

/*
 * Replaces *frame with a copy of its caller, or with the top frame if its address is 0. Returns
 * false at the end, or if `frames` is NULL. The stack may change between calls: a frame that stays
 * is seen exactly once.
 */
SYNC_API bool sync_frames_walk(const sync_frames_t *frames, sync_frame_t *frame);

/* Adds a frame at any depth. */
SYNC_API SYNC_IMPL_MUST_USE sync_frames_result_t sync_frames_insert(sync_frames_t *frames,
                                                                    const sync_frame_t *frame);

/* Gives the top frame a lock of any type, which the caller holds. Its pop calls `unlock`. */
SYNC_API SYNC_IMPL_MUST_USE sync_frames_result_t sync_frames_adopt(sync_frames_t *frames,
                                                                   void *lock,
                                                                   void (*unlock)(void *lock));

/* Releases a frame's lock before the frame ends. Returns false if no frame has it. */
SYNC_API bool sync_frames_unlock(sync_frames_t *frames, void *lock);

SYNC_IMPL_INLINE void sync_impl_frames_unlock_byte(void *lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_unlock((sync_microlock_t *)lock);
}

/* Locks on behalf of the top frame. After a failure the lock is not held. */
SYNC_INLINE SYNC_IMPL_MUST_USE sync_frames_result_t sync_frames_lock(sync_frames_t *frames,
                                                                     sync_microlock_t *lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_lock(lock);

    const sync_frames_result_t result =
        sync_frames_adopt(frames, lock, sync_impl_frames_unlock_byte);
    if (result != SYNC_FRAMES_OK)
        sync_impl_frames_unlock_byte(lock);
    return result;
}

typedef bool sync_frames_accepts_t(void *context, const sync_frame_t *frame, uint64_t value);

/*
 * Asks a thread, which the caller keeps suspended, to leave its top frame. Its first poll with that
 * frame on top pops the frame and returns true. If the frame ends first, the request lapses.
 *
 *   NOT_SUSPENDED   It is not suspended, alone or with its group. A stop omits its own caller.
 *   NO_FRAME        It has no stack, or an empty one.
 *   OPAQUE          The frame is SYNC_FRAME_IS_NATIVE.
 *   PENDING         An earlier request on that stack is still outstanding.
 *   REFUSED         `accepts`, which may be NULL, returned false.
 */
SYNC_API SYNC_IMPL_MUST_USE sync_frames_result_t sync_frames_request_return(
    sync_safepoint_thread_t *thread, uint64_t value, sync_frames_accepts_t *accepts, void *context);

/* The value that was asked for. Call it after such a poll, before the thread can stop again. */
SYNC_API uint64_t sync_frames_return_value(const sync_frames_t *frames);

SYNC_IMPL_END

#endif
