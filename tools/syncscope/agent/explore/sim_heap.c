#include "agent/explore/sim_heap.h"

#include <stdarg.h>

#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/heap_blocks.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/races.h"
#include "agent/explore/simulated.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/store_history.h"
#include "agent/wrap/memory.h"

enum {
    /* glibc may unmap a block of this size, and its address then comes back without a malloc. */
    SMALLEST_MAPPED_BLOCK = 120 << 10
};

/* Another allocator has entry points of its own, such as operator new, which are not wrapped. */
static bool allocator_is_libcs;

void heap_init(void)
{
    allocator_is_libcs = real_is_libcs(REAL_free);
}

static void forget_granule(struct granule *granule, uintptr_t address, void *unused)
{
    races_forget(granule);
    hb_forget(granule);
    history_forget_granule(granule, address, unused);
}

void heap_forget(uintptr_t start, size_t size)
{
    const bool was_busy = thread_enter_scheduler();

    shadow_visit(start, size, forget_granule, NULL);
    thread_set_in_scheduler(current_thread, was_busy);
}

/* Returns 0 if the size is not known, or does not matter because nothing is instrumented. */
static size_t tracked_size(void *block)
{
    return control_block->result.links_runtime ? block_size(block) : 0;
}

/* A block stays marked as freed only if the wrappers below are sure to see it allocated again. */
static void note_freed(void *block, size_t size, const void *caller)
{
    if (!size)
        return;
    instrumented_note_call();
    footprint_note(extent_at(block, size, true));

    /*
     * A library may free a block once a reference count that was never seen has dropped to zero. If
     * it is wrong to, some other schedule has a use after free.
     */
    const bool is_trusted =
        current_thread->is_in_unseen_code || !instrumented_offset((uintptr_t)caller);
    thread_set_in_scheduler(current_thread, true);
    (void)clock_tick(&current_thread->clock, current_thread->number);
    races_note_access(block, size,
                      ACCESS_WRITES | ACCESS_FREES | (is_trusted ? ACCESS_IS_TRUSTED : 0), NULL);
    thread_set_in_scheduler(current_thread, false);
    if (size >= SMALLEST_MAPPED_BLOCK || !allocator_is_libcs) {
        heap_forget((uintptr_t)block, size);
        heap_blocks_remove((uintptr_t)block);
    }
}

/* The wrapper comes here by a tail call, as operator delete does to the wrapper. */
void simulated_free(void *block)
{
    store_buffer_drain();
    note_freed(block, tracked_size(block), __builtin_return_address(0));
    REAL(free)(block);
}

int simulated_munmap(void *start, size_t size)
{
    const int result = REAL(munmap)(start, size);

    if (result == 0)
        heap_forget((uintptr_t)start, size);
    return result;
}

WRAPPER void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    void *wanted = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);

    void *moved = REAL(mremap)(addr, old_len, new_len, flags, wanted);
    const size_t kept = moved == addr ? new_len : 0;
    if (moved != MAP_FAILED && kept < old_len && thread_is_controlled())
        heap_forget((uintptr_t)addr + kept, old_len - kept);
    return moved;
}

/* libc allocates inside calls that the scheduler makes, and the program may be given such a block.
 */
static void *note_allocated(void *block)
{
    if (current_thread && !guard_is_held) {
        const size_t size = tracked_size(block);

        heap_forget((uintptr_t)block, size);
        heap_blocks_add((uintptr_t)block, size);
    }
    return block;
}

void *simulated_realloc(void *block, size_t size)
{
    const size_t old_size = tracked_size(block);
    const uintptr_t old = (uintptr_t)block;
    void *moved = REAL(realloc)(block, size);

    if ((uintptr_t)moved == old) {
        const size_t new_size = tracked_size(moved);

        if (new_size > old_size)
            heap_forget(old + old_size, new_size - old_size);
        heap_blocks_add(old, new_size);
        return moved;
    }
    if (moved || size == 0)
        note_freed((void *)old, old_size, NULL);
    return note_allocated(moved);
}

WRAPPER void *malloc(size_t size)
{
    return note_allocated(REAL(malloc)(size));
}

WRAPPER void *calloc(size_t nmemb, size_t size)
{
    return note_allocated(REAL(calloc)(nmemb, size));
}

WRAPPER void *aligned_alloc(size_t alignment, size_t size)
{
    return note_allocated(REAL(aligned_alloc)(alignment, size));
}

WRAPPER void *memalign(size_t alignment, size_t size)
{
    return note_allocated(REAL(memalign)(alignment, size));
}

WRAPPER void *valloc(size_t size)
{
    return note_allocated(REAL(valloc)(size));
}

WRAPPER void *pvalloc(size_t size)
{
    return note_allocated(REAL(pvalloc)(size));
}

WRAPPER int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    const int error = REAL(posix_memalign)(memptr, alignment, size);

    if (!error)
        (void)note_allocated(*memptr);
    return error;
}
