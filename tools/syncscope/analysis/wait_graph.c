/* Builds the wait-for graph of a snapshot, and gives its edges. */
#include "analysis/wait_graph.h"

enum role {
    OWNER, /* holds the lock exclusively, or is the thread that is joined */
    READER,
    WAITING_WRITER,
};

/*
 * The threads that have one role in one resource form a list. Its row at position 0 has its length,
 * and those from position 1 on have the threads.
 */
struct role_row {
    struct role_key {
        struct resource resource;
        uint32_t role, position;
    } key;
    uint32_t value;
};

static uint32_t *value_at(const struct wait_graph *graph, uint32_t row)
{
    return &((struct role_row *)table_row(&graph->roles, row))->value;
}

static bool add_role(struct wait_graph *graph, struct resource resource, enum role role,
                     uint32_t thread)
{
    struct role_key key = {resource, role, 0};
    const uint32_t head = table_intern(&graph->roles, &key);

    if (head == NO_ROW)
        return false;
    key.position = ++*value_at(graph, head);

    const uint32_t row = table_intern(&graph->roles, &key);
    if (row == NO_ROW)
        return false;
    *value_at(graph, row) = thread;
    return true;
}

/* NO_ROW if the list is not so long. */
static uint32_t thread_in_role(const struct wait_graph *graph, struct resource resource,
                               enum role role, uint32_t index)
{
    const uint32_t row = table_find(&graph->roles, &(struct role_key){resource, role, index + 1});

    return row == NO_ROW ? NO_ROW : *value_at(graph, row);
}

static bool is_for_rwlock(const struct snapshot_wait *wait)
{
    return wait->object.kind == KIND_RWLOCK || wait->object.kind == KIND_SYNC_RWLOCK ||
           wait->object.kind == KIND_ABSL_MUTEX;
}

bool wait_graph_build(struct wait_graph *graph, const struct thread_snapshot *snapshot)
{
    *graph = (struct wait_graph){snapshot, TABLE_OF(struct role_row)};
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        const struct snapshot_wait *wait = &thread->wait;
        const bool is_joined = thread->liveness == THREAD_IS_ALIVE &&
                               table_find(&snapshot->needed, &thread->handle) != NO_ROW;

        if (is_joined && !add_role(graph, thread->handle, OWNER, row))
            return false;
        if (wait->is_stable && is_for_rwlock(wait) && !wait->reads &&
            !add_role(graph, wait->object, WAITING_WRITER, row))
            return false;
    }
    for (uint32_t row = 0; row < snapshot->holds.count; row++) {
        const struct snapshot_hold *hold = table_row(&snapshot->holds, row);

        if (!add_role(graph, hold->key.lock, hold->key.reads ? READER : OWNER, hold->key.thread))
            return false;
    }
    return true;
}

void wait_graph_free(struct wait_graph *graph)
{
    table_clear(&graph->roles);
}

/*
 * For a moment inside its lock and unlock calls, a thread owns a lock and has no hold on record. So
 * if a signal handler has interrupted such a call, and waits for a lock that nobody else is known
 * to hold, then the handler's own thread owns it.
 */
static bool interrupted_call_owns_lock(const struct wait_graph *graph,
                                       const struct snapshot_thread *thread)
{
    const struct snapshot_wait *wait = &thread->wait;

    if (!wait->interrupts_lock_call)
        return false;
    if (wait->owner_id)
        return wait->owner_id == thread->id;
    return !wait->may_be_shared && thread_in_role(graph, wait->object, READER, 0) == NO_ROW;
}

/*
 * A condvar's waiter keeps a recursive mutex that it had locked twice, and a thread that upgrades
 * its hold on a libsync rwlock waits only for the readers.
 */
static bool own_hold_is_harmless(const struct snapshot_wait *wait)
{
    return wait->mutex.address || wait->object.kind == KIND_SYNC_RWLOCK;
}

uint32_t wait_graph_blocker(const struct wait_graph *graph, uint32_t thread, uint32_t index)
{
    const struct snapshot_thread *waiter = snapshot_thread_at(graph->snapshot, thread);
    const struct snapshot_wait *wait = &waiter->wait;

    if (!wait->is_stable)
        return NO_ROW;
    if (wait->quorum != QUORUM_BY_KIND)
        return thread_in_role(graph, wait->object, READER, index);

    uint32_t owner = thread_in_role(graph, snapshot_wait_needs(wait), OWNER, 0);
    if (owner == NO_ROW && interrupted_call_owns_lock(graph, waiter))
        owner = thread;
    else if (owner == thread && own_hold_is_harmless(wait))
        owner = NO_ROW;
    if (owner != NO_ROW)
        return index == 0 ? owner : NO_ROW;

    if (!is_for_rwlock(wait) || wait->has_unseen_writer)
        return NO_ROW;
    if (!wait->reads)
        return thread_in_role(graph, wait->object, READER, index);
    return wait->yields_to_writer ? thread_in_role(graph, wait->object, WAITING_WRITER, index)
                                  : NO_ROW;
}

static bool is_listed(const uint32_t *threads, size_t count, uint32_t thread)
{
    for (size_t i = 0; i < count; i++) {
        if (threads[i] == thread)
            return true;
    }
    return false;
}

size_t wait_graph_chain(const struct wait_graph *graph, uint32_t thread, uint32_t *chain,
                        size_t room)
{
    size_t count = 0;

    while (thread != NO_ROW && count < room && !is_listed(chain, count, thread)) {
        chain[count++] = thread;
        thread = wait_graph_blocker(graph, thread, 0);
    }
    return count;
}
