/* The search for cycles and gone owners. It does not recurse, since a chain may be very long. */
#include "analysis/deadlock.h"

#include "base/arena.h"

enum visit {
    UNVISITED,
    ON_PATH,
    FINISHED,
};

/* All zero is a thread that the search has not reached. */
struct search_node {
    uint32_t edges_followed;
    uint32_t blocker; /* where the last of those led */
    uint32_t depth;   /* its index in the path, while it is ON_PATH */
    uint8_t visit;
    bool is_marked;
};

static uint32_t thread_count(const struct deadlock_search *search)
{
    return search->graph->snapshot->threads.count;
}

bool deadlock_search_begin(struct deadlock_search *search, const struct wait_graph *graph)
{
    *search = (struct deadlock_search){.graph = graph};
    if (thread_count(search) == 0)
        return true;
    search->nodes = arena_allocate(thread_count(search) * sizeof *search->nodes);
    search->path = arena_allocate(thread_count(search) * sizeof *search->path);
    return search->nodes && search->path;
}

void deadlock_search_end(struct deadlock_search *search)
{
    arena_free(search->nodes, thread_count(search) * sizeof *search->nodes);
    arena_free(search->path, thread_count(search) * sizeof *search->path);
}

void deadlock_search_mark(struct deadlock_search *search, uint32_t thread)
{
    search->nodes[thread].is_marked = true;
}

bool deadlock_search_is_marked(const struct deadlock_search *search, uint32_t thread)
{
    return search->nodes[thread].is_marked;
}

/* A condvar's deadline does not cover retaking the mutex, which is what its edge stands for. */
static bool can_join_deadlock(const struct deadlock_search *search, uint32_t thread)
{
    const struct snapshot_wait *wait = &snapshot_thread_at(search->graph->snapshot, thread)->wait;

    return wait->is_stable && (!wait->has_deadline || wait->mutex.address) &&
           !search->nodes[thread].is_marked;
}

static void visit_if_new(struct deadlock_search *search, uint32_t thread)
{
    struct search_node *node = &search->nodes[thread];

    if (node->visit != UNVISITED || !can_join_deadlock(search, thread))
        return;
    node->visit = ON_PATH;
    node->depth = search->depth;
    search->path[search->depth++] = thread;
}

/* Follows one edge from the end of the path, or backtracks. Returns whether it has a candidate. */
static bool step(struct deadlock_search *search, struct deadlock *deadlock)
{
    const uint32_t *thread = &search->path[search->depth - 1];
    struct search_node *node = &search->nodes[*thread];

    if (node->edges_followed)
        node->is_marked |= search->nodes[node->blocker].is_marked;
    node->blocker = node->is_marked
                        ? NO_ROW
                        : wait_graph_blocker(search->graph, *thread, node->edges_followed++);
    if (node->blocker == NO_ROW) {
        node->visit = FINISHED;
        search->depth--;
        return false;
    }

    const enum liveness liveness =
        snapshot_thread_at(search->graph->snapshot, node->blocker)->liveness;
    if (liveness != THREAD_IS_ALIVE) {
        *deadlock = (struct deadlock){liveness == THREAD_HAS_EXITED ? FINDING_EXIT_HOLDING_LOCK
                                                                    : FINDING_FORK_HELD_LOCK,
                                      thread, 1, node->blocker};
        return true;
    }

    const struct search_node *blocker = &search->nodes[node->blocker];
    if (blocker->visit == ON_PATH) {
        *deadlock = (struct deadlock){blocker == node ? FINDING_SELF_DEADLOCK : FINDING_DEADLOCK,
                                      &search->path[blocker->depth], search->depth - blocker->depth,
                                      NO_ROW};
        return true;
    }
    visit_if_new(search, node->blocker);
    return false;
}

bool deadlock_search_next(struct deadlock_search *search, struct deadlock *deadlock)
{
    while (search->depth || search->next_root < thread_count(search)) {
        if (!search->depth)
            visit_if_new(search, search->next_root++);
        else if (step(search, deadlock))
            return true;
    }
    return false;
}

/* A walk that takes more steps than there are threads has gone round a cycle. */
bool deadlock_search_has_simple_cycle(const struct deadlock_search *search)
{
    for (uint32_t start = 0; start < thread_count(search); start++) {
        uint32_t thread = start;

        for (uint32_t steps = 0; thread != NO_ROW && can_join_deadlock(search, thread); steps++) {
            if (steps == thread_count(search))
                return true;
            thread = wait_graph_blocker(search->graph, thread, 0);
        }
    }
    return false;
}

bool deadlock_on_unknown_lost_owner(const struct wait_graph *graph, const uint32_t *thread,
                                    struct deadlock *deadlock)
{
    const struct snapshot_wait *wait = &snapshot_thread_at(graph->snapshot, *thread)->wait;

    *deadlock = (struct deadlock){FINDING_FORK_HELD_LOCK, thread, 1, NO_ROW};
    return graph->snapshot->is_fork_survivor && wait->is_stable && !wait->has_deadline &&
           resource_is_pthread_lock(wait->object) &&
           wait_graph_blocker(graph, *thread, 0) == NO_ROW;
}
