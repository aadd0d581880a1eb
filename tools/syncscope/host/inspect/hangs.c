/*
 * The graph has a node for each task. To keep its edges linear, it also has one for each process,
 * for each set of holders, and for each clause in a set:
 *
 *   task -> its holders -all-> clause -any-> task, or process -any-> task
 */
#include "host/inspect/hangs.h"

#include <stdlib.h>

#include "analysis/deadlock.h"
#include "analysis/knots.h"
#include "host/inspect/fibers.h"
#include "host/inspect/holders.h"

struct graph_node {
    struct task *task; /* or NULL, as may be the next two */
    struct target *process;
    struct holders *holders;
    size_t listed_in; /* the number of the last hang that has listed it */
    bool is_in_hang;  /* it is in one that has been found, or waits for one */
};

struct hang_search {
    struct inspection *inspection;
    struct thread_snapshot snapshot;
    struct wait_graph graph;
    struct graph_node *nodes;
    size_t node_count;
    bool *is_stuck;
    struct hang *hangs;
    size_t hang_count;
};

/* Each node waits for a resource of its own, which its blockers hold. */
static struct resource resource_of(uint32_t node)
{
    return (struct resource){(uint64_t)node + 1, .kind = KIND_MUTEX};
}

static uint32_t add_node(struct hang_search *search, struct graph_node node,
                         enum snapshot_quorum quorum, enum liveness liveness)
{
    const uint32_t row = (uint32_t)search->node_count;

    *APPEND(&search->inspection->memory, search->nodes, search->node_count) = node;
    require_memory(thread_snapshot_add_thread(
        &search->snapshot,
        &(struct snapshot_thread){row, .liveness = liveness,
                                  .wait = {1, resource_of(row), .quorum = quorum}}));
    return row;
}

static void add_edge(struct hang_search *search, uint32_t waiter, uint32_t blocker)
{
    require_memory(thread_snapshot_add_hold(&search->snapshot, blocker, resource_of(waiter), true));
}

static void add_holders(struct hang_search *search, struct holders *holders)
{
    uint32_t clause = 0;

    holders->node =
        add_node(search, (struct graph_node){.holders = holders}, QUORUM_ALL, holders->liveness);
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->list[i];

        if (i == 0 || holder->clause != holder[-1].clause) {
            clause = add_node(search, (struct graph_node){0}, QUORUM_ANY, THREAD_IS_ALIVE);
            add_edge(search, holders->node, clause);
        }
        add_edge(search, clause,
                 !holder->task ? holder->target->node
                 : task_has_ended(holder->task) || task_is_unseen(holder->task)
                     ? add_node(search, (struct graph_node){0}, QUORUM_ALL, THREAD_IS_ALIVE)
                     : holder->task->node);
    }
}

static void build_graph(struct hang_search *search)
{
    const struct inspection *inspection = search->inspection;
    struct task *task;

    search->snapshot = thread_snapshot_empty();
    search->nodes = grow_array(&search->inspection->memory, NULL, 0, sizeof *search->nodes);
    FOR_EACH_TASK (task, inspection) {
        task->node =
            add_node(search, (struct graph_node){.task = task}, QUORUM_ALL, THREAD_IS_ALIVE);
        if (task->wait.holders)
            task->wait.holders->node = NO_ROW;
    }
    for (size_t i = 0; i < inspection->target_count; i++)
        inspection->targets[i]->node =
            add_node(search, (struct graph_node){.process = inspection->targets[i]}, QUORUM_ANY,
                     THREAD_IS_ALIVE);
    FOR_EACH_TASK (task, inspection) {
        /* A fiber can do nothing for another process unless some thread runs it. */
        if (!task->fiber)
            add_edge(search, task->target->node, task->node);
        if (!task->wait.holders)
            continue;
        if (task->wait.holders->node == NO_ROW)
            add_holders(search, task->wait.holders);
        add_edge(search, task->node, task->wait.holders->node);
    }
    require_memory(wait_graph_build(&search->graph, &search->snapshot));
    search->is_stuck = allocate_array(search->node_count, sizeof *search->is_stuck);
}

/* A guess needs a wait that has been asleep throughout: a busy lock is often seen waited for twice.
 */
static bool has_edges(const struct task *task, bool guesses)
{
    const struct holders *holders = task->wait.holders;

    return holders && !holders->is_no_obstacle && task->has_stayed && !task->wait.has_deadline &&
           (guesses || !holders->is_inferred) &&
           (task->has_slept || !(holders->is_inferred || holders->may_be_reused));
}

/* Leaves as stable only the waits that are stuck. */
static void keep_knots(struct hang_search *search, bool guesses)
{
    for (uint32_t row = 0; row < search->node_count; row++)
        snapshot_thread_at(&search->snapshot, row)->wait.is_stable =
            !search->nodes[row].task || has_edges(search->nodes[row].task, guesses);
    require_memory(knots_find(&search->graph, search->is_stuck));
    for (uint32_t row = 0; row < search->node_count; row++)
        snapshot_thread_at(&search->snapshot, row)->wait.is_stable = search->is_stuck[row];
}

struct listing {
    struct hang *hang;
    uint32_t *rows;
    size_t count;
};

static void list_node(struct hang_search *search, struct listing *listing, uint32_t row)
{
    struct memory_region *memory = &search->inspection->memory;
    struct graph_node *node = &search->nodes[row];
    struct hang *hang = listing->hang;

    if (node->listed_in == search->hang_count || !search->is_stuck[row])
        return;
    node->listed_in = search->hang_count;
    *APPEND(memory, listing->rows, listing->count) = row;
    if (node->task)
        *APPEND(memory, hang->tasks, hang->task_count) = node->task;
    else if (node->process)
        *APPEND(memory, hang->processes, hang->process_count) = node->process;
    hang->is_inferred |= node->holders && node->holders->is_inferred;
}

/* One blocker that is stuck is enough for most nodes. The cycle has that for those that are in it.
 */
static void list_blockers(struct hang_search *search, struct listing *listing, size_t position,
                          size_t cycle_size)
{
    const uint32_t row = listing->rows[position];
    const bool needs_all = snapshot_thread_at(&search->snapshot, row)->wait.quorum == QUORUM_ANY;

    for (uint32_t index = 0, blocker;
         (needs_all || position >= cycle_size) &&
         (blocker = wait_graph_blocker(&search->graph, row, index)) != NO_ROW;
         index++) {
        list_node(search, listing, blocker);
        if (!needs_all && search->is_stuck[blocker])
            break;
    }
}

static void add_hang(struct hang_search *search, const struct deadlock *deadlock)
{
    struct hang *hang = APPEND(&search->inspection->memory, search->hangs, search->hang_count);
    struct listing listing = {.hang = hang};

    for (uint32_t i = 0; i < deadlock->count; i++)
        list_node(search, &listing, deadlock->threads[i]);
    if (!deadlock_is_cycle(deadlock))
        list_node(search, &listing, deadlock->gone_owner);
    hang->cycle_length = hang->task_count;
    for (size_t position = 0; position < listing.count; position++)
        list_blockers(search, &listing, position, deadlock->count);

    hang->kind = !deadlock_is_cycle(deadlock) ? deadlock->kind
                 : hang->task_count == 1      ? FINDING_SELF_DEADLOCK
                                              : FINDING_DEADLOCK;
    for (size_t i = 0; i < hang->cycle_length; i++) {
        if (!hang->tasks[i]->wait.holders->predates_fork)
            continue;

        struct task *waiter = hang->tasks[i];
        hang->tasks[i] = hang->tasks[0];
        hang->tasks[0] = waiter;
        hang->cycle_length = 1;
        hang->kind = FINDING_FORK_HELD_LOCK;
    }
}

/* All who wait for one gone owner are one hang, and so are all who wait behind one cycle. */
static void search_graph(struct hang_search *search)
{
    struct deadlock_search cycles;

    require_memory(deadlock_search_begin(&cycles, &search->graph));
    for (uint32_t row = 0; row < search->node_count; row++) {
        if (search->nodes[row].is_in_hang)
            deadlock_search_mark(&cycles, row);
    }
    for (struct deadlock deadlock; deadlock_search_next(&cycles, &deadlock);) {
        if (deadlock_is_cycle(&deadlock) || search->nodes[deadlock.gone_owner].listed_in == 0)
            add_hang(search, &deadlock);
        deadlock_search_mark(&cycles, deadlock.threads[0]);
    }
    for (uint32_t row = 0; row < search->node_count; row++) {
        search->nodes[row].is_in_hang = deadlock_search_is_marked(&cycles, row);
        if (search->nodes[row].task)
            search->nodes[row].task->is_in_hang = search->nodes[row].is_in_hang;
    }
    deadlock_search_end(&cycles);
}

struct hang *find_hangs(struct inspection *inspection, bool guesses, size_t *count)
{
    struct hang_search search = {.inspection = inspection};

    build_graph(&search);
    keep_knots(&search, false);
    search_graph(&search);
    if (guesses) {
        keep_knots(&search, true);
        search_graph(&search);
    }
    wait_graph_free(&search.graph);
    thread_snapshot_free(&search.snapshot);
    free(search.is_stuck);
    *count = search.hang_count;
    return search.hangs;
}
