/* Starts with every waiter stuck, and frees one after another, from the threads that can run. */
#include "analysis/knots.h"

#include "base/arena.h"

struct knot_node {
    uint32_t needed;       /* how many more of its blockers must be free before it is */
    uint32_t first_waiter; /* an index of `links` plus one, or 0 */
    uint32_t next_freed;   /* in the list of those whose waiters have not been told yet */
};

struct waiter_link {
    uint32_t waiter, next;
};

struct knots {
    const struct wait_graph *graph;
    struct knot_node *nodes;
    struct waiter_link *links;
    uint32_t freed; /* the head of that list, or NO_ROW */
};

static uint32_t count_blockers(const struct wait_graph *graph, uint32_t row)
{
    const struct snapshot_wait *wait = &snapshot_thread_at(graph->snapshot, row)->wait;
    uint32_t count = 0;

    if (wait->has_deadline && !wait->mutex.address)
        return 0;
    while (wait_graph_blocker(graph, row, count) != NO_ROW)
        count++;
    return count;
}

static void set_free(struct knots *knots, uint32_t row, bool *is_stuck)
{
    is_stuck[row] = false;
    knots->nodes[row].next_freed = knots->freed;
    knots->freed = row;
}

static void link_waiters(struct knots *knots, bool *is_stuck)
{
    const struct thread_snapshot *snapshot = knots->graph->snapshot;
    uint32_t used = 0;

    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        const uint32_t count = count_blockers(knots->graph, row);

        is_stuck[row] = true;
        knots->nodes[row].needed = thread->wait.quorum == QUORUM_ANY ? 1 : count;
        if (count == 0 && thread->liveness == THREAD_IS_ALIVE)
            set_free(knots, row, is_stuck);
        for (uint32_t index = 0; index < count; index++) {
            struct knot_node *blocker = &knots->nodes[wait_graph_blocker(knots->graph, row, index)];

            knots->links[used++] = (struct waiter_link){row, blocker->first_waiter};
            blocker->first_waiter = used;
        }
    }
}

static void free_waiters(struct knots *knots, bool *is_stuck)
{
    while (knots->freed != NO_ROW) {
        const struct knot_node *node = &knots->nodes[knots->freed];

        knots->freed = node->next_freed;
        for (uint32_t link = node->first_waiter; link; link = knots->links[link - 1].next) {
            const uint32_t waiter = knots->links[link - 1].waiter;

            if (is_stuck[waiter] && --knots->nodes[waiter].needed == 0)
                set_free(knots, waiter, is_stuck);
        }
    }
}

bool knots_find(const struct wait_graph *graph, bool *is_stuck)
{
    const size_t nodes_size = (graph->snapshot->threads.count + 1) * sizeof(struct knot_node);
    size_t links_size = sizeof(struct waiter_link);

    for (uint32_t row = 0; row < graph->snapshot->threads.count; row++)
        links_size += count_blockers(graph, row) * sizeof(struct waiter_link);

    struct knots knots = {graph, arena_allocate(nodes_size), arena_allocate(links_size), NO_ROW};
    const bool has_memory = knots.nodes && knots.links;

    if (has_memory) {
        link_waiters(&knots, is_stuck);
        free_waiters(&knots, is_stuck);
    }
    arena_free(knots.nodes, nodes_size);
    arena_free(knots.links, links_size);
    return has_memory;
}
