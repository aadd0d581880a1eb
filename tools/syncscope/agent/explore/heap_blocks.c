#include "agent/explore/heap_blocks.h"

#include "agent/explore/allocation.h"
#include "agent/explore/thread_table.h"

/*
 * A thread that runs for long with no step is made to yield (see spins.c), and the replay would
 * then diverge. So code that is not instrumented must not be slowed much, however often it
 * allocates.
 */
enum {
    MAX_STACKS_PER_STEP = 256
};

static struct table blocks = {.row_size = sizeof(struct heap_block), .key_size = sizeof(uint64_t)};
static uint64_t allocations;

static const struct stack *capture_within_limit(void)
{
    static uint32_t step, captures;

    if (step != run_steps()) {
        step = run_steps();
        captures = 0;
    }
    if (captures == MAX_STACKS_PER_STEP)
        return NULL;
    captures++;
    return stack_capture(0);
}

void heap_blocks_add(uintptr_t start, size_t size)
{
    struct guard guard;

    if (!size || !control_block->request.reports || !control_block->conditions.finds_races ||
        !guard_enter(&guard))
        return;

    const struct heap_block block = {start, size, ++allocations, capture_within_limit(),
                                     current_thread->number};
    *(struct heap_block *)row_or_stop(&blocks, &block.key) = block;
    guard_leave(&guard);
}

void heap_blocks_remove(uintptr_t start)
{
    const uint32_t row = table_find(&blocks, &(uint64_t){start});

    if (row != NO_ROW)
        ((struct heap_block *)table_row(&blocks, row))->size = 0;
}

/* It reads the whole table, but a run has only one report. */
const struct heap_block *heap_blocks_find(uintptr_t address)
{
    const struct heap_block *latest = NULL;

    for (uint32_t row = 0; row < blocks.count; row++) {
        const struct heap_block *block = table_row(&blocks, row);

        if (address - block->key < block->size && (!latest || block->serial > latest->serial))
            latest = block;
    }
    return latest;
}
