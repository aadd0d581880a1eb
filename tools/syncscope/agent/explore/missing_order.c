#include "agent/explore/missing_order.h"

#include "agent/explore/explained_stack.h"

enum {
    READS_KEPT = 1024 /* in all threads together */
};

static struct unordered_read {
    const struct explored_thread *reader;
    struct store_origin store;
    uint32_t released;       /* the writer's last epoch that the store has released */
    struct atomic_site load; /* none if it acquires */
} reads[READS_KEPT];
static size_t read_count;

void missing_order_note_read(const struct store_origin *store, const struct vector_clock *released,
                             bool acquires)
{
    if (!control_block->request.reports || !store->thread ||
        clock_at(&current_thread->clock, store->thread->number).ordered >= store->epoch)
        return;

    const enum operation operation = current_thread->next.operation;
    reads[read_count++ % READS_KEPT] =
        (struct unordered_read){current_thread,
                                *store,
                                clock_at(released, store->thread->number).ordered,
                                {acquires ? NULL : explained_stack(),
                                 operation == OP_MODIFY || operation == OP_PICK_FAILURE}};
}

/* Of several reads that would do, it takes that of the first store after the epoch. */
struct missing_order missing_order_find(const struct explored_thread *thread, uint32_t epoch)
{
    const struct unordered_read *best = NULL;

    for (size_t i = 0; i < read_count && i < READS_KEPT; i++) {
        const struct unordered_read *read = &reads[i];

        if (read->reader == current_thread && read->store.thread == thread &&
            read->store.epoch >= epoch && (!best || read->store.epoch < best->store.epoch))
            best = read;
    }
    if (!best)
        return (struct missing_order){0};
    return (struct missing_order){
        {best->released < epoch ? best->store.stack : NULL, best->store.is_modification},
        best->load};
}
