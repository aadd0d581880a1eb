/* Fills a snapshot of threads, holds and waits. */
#include "model/thread_snapshot.h"

struct needed_resource {
    struct resource key;
};

struct thread_snapshot thread_snapshot_empty(void)
{
    return (struct thread_snapshot){.threads = TABLE_OF(struct snapshot_thread),
                                    .holds = TABLE_OF(struct snapshot_hold),
                                    .needed = TABLE_OF(struct needed_resource)};
}

void thread_snapshot_free(struct thread_snapshot *snapshot)
{
    table_clear(&snapshot->threads);
    table_clear(&snapshot->holds);
    table_clear(&snapshot->needed);
}

struct resource snapshot_wait_needs(const struct snapshot_wait *wait)
{
    if (wait->mutex.address)
        return wait->mutex;
    if (wait->object.kind == KIND_JOIN || !kind_is_idle(wait->object.kind))
        return wait->object;
    return (struct resource){0};
}

bool thread_snapshot_add_thread(struct thread_snapshot *snapshot,
                                const struct snapshot_thread *thread)
{
    const struct resource needed = snapshot_wait_needs(&thread->wait);

    if (needed.address && table_intern(&snapshot->needed, &needed) == NO_ROW)
        return false;

    const uint32_t row = table_intern(&snapshot->threads, &thread->key);
    if (row == NO_ROW)
        return false;
    *snapshot_thread_at(snapshot, row) = *thread;
    return true;
}

bool thread_snapshot_add_hold(struct thread_snapshot *snapshot, uint32_t thread,
                              struct resource lock, bool reads)
{
    return table_find(&snapshot->needed, &lock) == NO_ROW ||
           table_intern(&snapshot->holds, &(struct snapshot_hold_key){lock, thread, reads}) !=
               NO_ROW;
}

uint32_t thread_snapshot_count_alive(const struct thread_snapshot *snapshot)
{
    uint32_t count = 0;

    for (uint32_t row = 0; row < snapshot->threads.count; row++)
        count += snapshot_thread_at(snapshot, row)->liveness == THREAD_IS_ALIVE;
    return count;
}
