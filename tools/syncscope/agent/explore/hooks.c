/* Turns each access of instrumented code into a scheduling point and an operation of memory.h. */
#include "agent/explore/hooks.h"

#include "agent/explore/memory.h"
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/uninstrumented.h"
#include "agent/stack_bounds.h"

/* Returns false, with no scheduling point, if the thread is not controlled. */
static bool point(enum operation operation, const volatile void *address)
{
    if (!thread_is_controlled())
        return false;
    control_block->result.ran_instrumented = true;
    if (operation == OP_LOAD || operation == OP_STORE || operation == OP_MODIFY)
        uninstrumented_note_use(address);
    scheduler_point(operation, address);
    return true;
}

static void note_atomic_write(const volatile void *address, uint64_t before, uint64_t after)
{
    if (after != before) {
        polling_note_progress();
        uninstrumented_note_change(address);
    }
}

void syncscope_explore_access(const volatile void *address, size_t size, bool writes)
{
    if (!point(writes ? OP_WRITE : OP_READ, address))
        return;
    if (!writes) {
        (void)memory_load(address, size, ORDER_PLAIN);
        return;
    }
    memory_store(address, size, 0, ORDER_PLAIN);
    /* A polling loop may well write to its own local variables. */
    if (!stack_is_own(address))
        polling_note_progress();
}

bool syncscope_explore_load(const volatile void *address, size_t size, int order, uint64_t *value)
{
    if (!point(OP_LOAD, address))
        return false;
    *value = memory_load(address, size, order);
    uninstrumented_after_load(address, *value, order);
    return true;
}

void syncscope_explore_store(const volatile void *address, size_t size, uint64_t value, int order)
{
    if (!point(OP_STORE, address))
        return;
    note_atomic_write(address, newest_value(address, size), value);
    memory_store(address, size, value, order);
}

void syncscope_explore_modify(const volatile void *address)
{
    (void)point(OP_MODIFY, address);
}

void syncscope_explore_modified(const volatile void *address, size_t size, uint64_t before,
                                int order)
{
    if (!thread_is_controlled())
        return;
    note_atomic_write(address, before, newest_value(address, size));
    memory_read_modify_write(address, size, before, order);
}

/* Only a seq_cst fence is a scheduling point. Stored schedules count their steps on that basis. */
void syncscope_explore_fence(int order)
{
    if (order == __ATOMIC_SEQ_CST ? point(OP_FENCE, NULL) : thread_is_controlled())
        memory_fence(FENCE_THREAD, order);
}

void syncscope_explore_release(const volatile void *address)
{
    if (thread_is_controlled())
        memory_release(address);
}

void syncscope_explore_acquire(const volatile void *address)
{
    if (thread_is_controlled())
        memory_acquire(address);
}
