/*
 * A breadth-first search from the end of a new edge back to its start. Each lock is visited only by
 * the first path that reaches it. So a cycle is missed if that path has a gate that rules it out
 * later on, and another path would not have.
 */
#include "agent/check/cycle.h"

#include "agent/check/objects.h"
#include "base/arena.h"
#include "base/table.h"

/* In comparisons of two edges. It is about a tenth of a second. */
enum {
    SEARCH_BUDGET = 1 << 23
};

struct visit {
    struct visit_key {
        uint64_t object;
        uint64_t ignores_readers; /* the thread that wants the lock would not wait for a reader */
    } key;
    struct edge *by;
    uint32_t previous;       /* NO_ROW for the closing edge */
    bool has_gates_or_reads; /* some edge of the path has a gate, or reads */
};

struct search {
    struct table visits;
    int64_t budget;
    bool must_restart;
};

static struct visit *visit_at(const struct search *search, uint32_t row)
{
    return table_row(&search->visits, row);
}

static bool ignores_readers(const struct edge *edge)
{
    return edge->to_reads && !edge->to_yields;
}

/* The locks that the edge's thread held, by index: its gates, and then `from`. */
static uint64_t held_lock(const struct edge *edge, size_t index)
{
    return index < edge->gate_count ? edge->gates[index]
                                    : object_serial(edge->from) | edge->from_reads;
}

static bool exclude_each_other(const struct edge *one, const struct edge *other)
{
    if ((one->lost_gates && (other->gate_count || other->lost_gates)) ||
        (other->lost_gates && one->gate_count))
        return true;
    for (size_t i = 0; i <= one->gate_count; i++) {
        for (size_t j = 0; j <= other->gate_count; j++) {
            const uint64_t a = held_lock(one, i);
            const uint64_t b = held_lock(other, j);

            if ((a | READS_BIT) == (b | READS_BIT) && !(a & b & READS_BIT))
                return true;
        }
    }
    return false;
}

static bool can_follow(struct search *search, uint32_t row, const struct edge *edge)
{
    const struct visit *last = visit_at(search, row);

    search->budget--;
    edges_visited++;
    if (edge->is_ignored || !object_serial(edge->to) ||
        (last->key.ignores_readers && edge->from_reads))
        return false;
    if (!last->has_gates_or_reads && !edge->gate_count)
        return true;
    for (; row != NO_ROW; row = visit_at(search, row)->previous) {
        search->budget--;
        if (exclude_each_other(visit_at(search, row)->by, edge))
            return false;
    }
    return true;
}

static struct visit_key end_of(const struct edge *edge)
{
    return (struct visit_key){(uintptr_t)edge->to, ignores_readers(edge)};
}

/* Returns the row, or NO_ROW if there is no memory. */
static uint32_t add_visit(struct search *search, uint32_t previous, struct edge *edge)
{
    const struct visit visit = {
        end_of(edge), edge, previous,
        edge->gate_count || edge->to_reads ||
            (previous != NO_ROW && visit_at(search, previous)->has_gates_or_reads)};
    const uint32_t row = table_intern(&search->visits, &visit.key);

    if (row != NO_ROW)
        *visit_at(search, row) = visit;
    return row;
}

/*
 * A lock that was initialized again keeps its old edges until it is next acquired. If the path has
 * such an edge, marks it to be ignored and returns true.
 */
static bool ignore_stale_edge(const struct search *search, uint32_t last)
{
    for (uint32_t row = last; row != NO_ROW; row = visit_at(search, row)->previous) {
        struct edge *edge = visit_at(search, row)->by;

        if (object_is_stale(edge->from))
            return edge->is_ignored = true;
    }
    return false;
}

static bool deliver_cycle(const struct search *search, uint32_t last, cycle_callback_t *on_cycle)
{
    size_t count = 0;

    for (uint32_t row = last; row != NO_ROW; row = visit_at(search, row)->previous)
        count++;

    struct order_step *steps = arena_allocate(count * sizeof *steps);
    if (!steps)
        return false;
    for (uint32_t row = last, at = (uint32_t)count; row != NO_ROW;
         row = visit_at(search, row)->previous) {
        const struct edge *edge = visit_at(search, row)->by;

        steps[--at] =
            (struct order_step){edge->from, edge->to,         edge->held_at, edge->taken_at,
                                edge->who,  edge->from_reads, edge->to_reads};
    }
    on_cycle(steps, count);
    arena_free(steps, count * sizeof *steps);
    return true;
}

static struct order_result search_once(struct search *search, struct edge *closing,
                                       cycle_callback_t *on_cycle)
{
    if (add_visit(search, NO_ROW, closing) == NO_ROW)
        return (struct order_result){.limit = CAUSE_MEMORY};
    for (uint32_t row = 0; row < search->visits.count; row++) {
        const struct edge *last = visit_at(search, row)->by;

        if (last->to == closing->from) {
            if (ignores_readers(last) && closing->from_reads)
                continue;
            if ((search->must_restart = ignore_stale_edge(search, row)))
                return (struct order_result){0};
            return (struct order_result){true, !on_cycle || deliver_cycle(search, row, on_cycle)
                                                   ? CAUSE_USUAL
                                                   : CAUSE_MEMORY};
        }
        for (struct edge *edge = last->to->vertex.out; edge; edge = edge->out.next) {
            const struct visit_key end = end_of(edge);

            if (search->budget < 0)
                return (struct order_result){.limit = CAUSE_LONG_SEARCH};
            if (edge->to->vertex.level == closing->from->vertex.level && edge->to != closing->to &&
                can_follow(search, row, edge) && table_find(&search->visits, &end) == NO_ROW &&
                add_visit(search, row, edge) == NO_ROW)
                return (struct order_result){.limit = CAUSE_MEMORY};
        }
    }
    return (struct order_result){0};
}

/*
 * If every edge into the new edge's start shares a gate with the new edge, there is no cycle.
 * Testing a few of those can spare a search through all the edges out of its end.
 */
static bool may_lead_back(const struct edge *closing)
{
    unsigned left = SHORT_SEARCH_EDGES;

    for (const struct edge *edge = closing->from->vertex.in; edge; edge = edge->in.next) {
        if (!exclude_each_other(closing, edge) || --left == 0)
            return true;
    }
    return false;
}

struct order_result cycle_find(struct edge *closing, cycle_callback_t *on_cycle, bool is_optional)
{
    struct search search = {TABLE_OF(struct visit),
                            is_optional ? SHORT_SEARCH_EDGES : SEARCH_BUDGET, false};
    struct order_result result;

    if (!may_lead_back(closing))
        return (struct order_result){0};
    do {
        search.must_restart = false;
        result = search_once(&search, closing, on_cycle);
        table_clear(&search.visits);
    } while (search.must_restart && !closing->is_ignored);
    if (is_optional && result.limit == CAUSE_LONG_SEARCH)
        result.limit = CAUSE_SHORT_SEARCH;
    return result;
}
