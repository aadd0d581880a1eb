#include "agent/explore/allocation.h"

#include "agent/explore/control_block.h"
#include "agent/real.h"

void stop_for_memory(void)
{
    control_block->result.ending = STOPS_FOR_MEMORY;
    REAL(_exit)(EXIT_FAILURE);
    __builtin_unreachable();
}

void *allocate_or_stop(size_t size)
{
    void *block = arena_allocate(size);

    if (!block)
        stop_for_memory();
    return block;
}

void *row_or_stop(struct table *table, const void *key)
{
    const uint32_t row = table_intern(table, key);

    if (row == NO_ROW)
        stop_for_memory();
    return table_row(table, row);
}
