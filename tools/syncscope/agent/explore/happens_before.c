#include "agent/explore/happens_before.h"

#include "agent/explore/allocation.h"
#include "agent/explore/footprint.h"
#include "agent/explore/loops.h"

/* A lock, or anything else that has been released. */
struct sync_object {
    struct sync_object *next;
    const volatile void *address;
    struct vector_clock exclusive, shared; /* what the releases of each mode have published */
};

static struct vector_clock seq_cst_clock;
static struct vector_clock unseen_code_clock; /* what code that is not instrumented has released */
static struct vector_clock offered_clock;     /* what else it may acquire */

static struct sync_object *find_object(const struct granule *granule, const volatile void *address)
{
    struct sync_object *object = granule ? granule->objects : NULL;

    while (object && object->address != address)
        object = object->next;
    return object;
}

void hb_release(const volatile void *address, bool shared)
{
    const bool was_busy = thread_enter_scheduler();
    struct granule *granule = shadow_at((uintptr_t)address);
    struct sync_object *object = find_object(granule, address);

    if (!object) {
        object = allocate_or_stop(sizeof *object);
        *object = (struct sync_object){granule->objects, .address = address};
        granule->objects = object;
    }
    footprint_note(extent_at(address, 1, !shared));
    clock_join(shared ? &object->shared : &object->exclusive, &current_thread->clock);
    thread_set_in_scheduler(current_thread, was_busy);
}

void hb_acquire(const volatile void *address, bool shared)
{
    const bool was_busy = thread_enter_scheduler();
    const struct sync_object *object = find_object(shadow_find((uintptr_t)address), address);

    footprint_read(address, 1);
    if (object)
        clock_join(&current_thread->clock, &object->exclusive);
    if (object && !shared)
        clock_join(&current_thread->clock, &object->shared);
    thread_set_in_scheduler(current_thread, was_busy);
}

bool hb_was_released(const volatile void *address)
{
    return find_object(shadow_find((uintptr_t)address), address) != NULL;
}

void hb_hand_over(struct explored_thread *other)
{
    const bool was_busy = thread_enter_scheduler();

    clock_join(&other->clock, &current_thread->clock);
    thread_set_in_scheduler(current_thread, was_busy);
}

void hb_kernel_fence(void)
{
    const bool was_busy = thread_enter_scheduler();

    footprint_order(STATE_OF_SEQ_CST);
    clock_join_visible(&current_thread->clock, &seq_cst_clock);
    clock_join_visible(&seq_cst_clock, &current_thread->clock);
    thread_set_in_scheduler(current_thread, was_busy);
}

void hb_fence(int order)
{
    struct explored_thread *self = current_thread;
    const bool was_busy = thread_enter_scheduler();

    if (order_acquires(order))
        clock_join(&self->clock, &self->at_acquire_fence);
    if (order == __ATOMIC_SEQ_CST)
        hb_kernel_fence();
    if (order_releases(order))
        clock_join(&self->at_release_fence, &self->clock);
    thread_set_in_scheduler(self, was_busy);
}

static void join_other_threads(struct vector_clock *clock)
{
    for (uint32_t number = 0; number < control_block->result.thread_count; number++) {
        if (number != current_thread->number)
            clock_join(clock, &thread_table_entry(number)->clock);
    }
}

void hb_fence_all_threads(void)
{
    const bool was_busy = thread_enter_scheduler();

    footprint_cover_all();
    join_other_threads(&current_thread->clock);
    hb_fence(__ATOMIC_SEQ_CST);
    for (uint32_t i = 0; i < thread_table.count; i++)
        clock_join(&thread_table.alive[i]->clock, &current_thread->clock);
    thread_set_in_scheduler(current_thread, was_busy);
}

void hb_unseen_code(void)
{
    const bool was_busy = thread_enter_scheduler();

    footprint_order(STATE_OF_UNSEEN_CODE);
    loops_note_unseen_code();
    clock_join(&current_thread->clock, &unseen_code_clock);
    clock_join(&current_thread->clock, &offered_clock);
    hb_fence(__ATOMIC_SEQ_CST);
    clock_join(&unseen_code_clock, &current_thread->clock);
    thread_set_in_scheduler(current_thread, was_busy);
}

void hb_release_to_unseen_code(const struct vector_clock *released)
{
    const bool was_busy = thread_enter_scheduler();

    footprint_read(STATE_OF_UNSEEN_CODE, 1);
    clock_join(&offered_clock, released);
    thread_set_in_scheduler(current_thread, was_busy);
}

/* The calling thread counts only as far as it has been seen to run such code. */
void hb_join_unseen_writers(struct vector_clock *clock, bool may_be_hidden)
{
    if (may_be_hidden) {
        footprint_cover_all();
        join_other_threads(clock);
    }
    clock_join(clock, &unseen_code_clock);
}

uint32_t hb_seq_cst_access(void)
{
    return ++seq_cst_clock.seq_cst;
}

const struct vector_clock *hb_seq_cst_clock(void)
{
    return &seq_cst_clock;
}

void hb_forget(struct granule *granule)
{
    while (granule->objects) {
        struct sync_object *object = granule->objects;

        granule->objects = object->next;
        clock_clear(&object->exclusive);
        clock_clear(&object->shared);
        arena_free(object, sizeof *object);
    }
}
