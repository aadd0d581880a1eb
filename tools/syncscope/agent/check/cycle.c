/*
 * A breadth-first search from the end of an edge back to its start. Each lock is entered by the
 * first path that gets there, so a cycle is missed if that path has a gate which bars it later on.
 */
#include "agent/check/edge.h"
#include "base/arena.h"
#include "base/table.h"

/* Comparisons of two edges: about a tenth of a second. */
enum {
    SEARCH_BUDGET = 1 << 23
};

struct arrival {
    struct arrival_key {
        uint64_t object;
        uint64_t passes_readers; /* the thread that wants it would not wait for one */
    } key;
    struct edge *by;
    uint32_t previous; /* NO_ROW for the closing edge */
    bool needs_care;   /* some edge on the way has a gate or reads */
};

struct search {
    struct table arrivals;
    int64_t budget;
    bool must_restart;
};

static struct arrival *arrival_at(const struct search *search, uint32_t row)
{
    return table_row(&search->arrivals, row);
}

static bool passes_readers(const struct edge *edge)
{
    return edge->to_reads && !edge->to_yields;
}

/* All that the edge's thread held: its gates, and then its start. */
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
    const struct arrival *last = arrival_at(search, row);

    search->budget--;
    graph_effort++;
    if (edge->retired || !object_serial(edge->to) || (last->key.passes_readers && edge->from_reads))
        return false;
    if (!last->needs_care && !edge->gate_count)
        return true;
    for (; row != NO_ROW; row = arrival_at(search, row)->previous) {
        search->budget--;
        if (exclude_each_other(arrival_at(search, row)->by, edge))
            return false;
    }
    return true;
}

static struct arrival_key end_of(const struct edge *edge)
{
    return (struct arrival_key){(uintptr_t)edge->to, passes_readers(edge)};
}

/* Returns the row, or NO_ROW if there is no memory. */
static uint32_t arrive(struct search *search, uint32_t previous, struct edge *edge)
{
    const struct arrival arrival = {
        end_of(edge), edge, previous,
        edge->gate_count || edge->to_reads ||
            (previous != NO_ROW && arrival_at(search, previous)->needs_care)};
    const uint32_t row = table_intern(&search->arrivals, &arrival.key);

    if (row != NO_ROW)
        *arrival_at(search, row) = arrival;
    return row;
}

/*
 * A lock that was made anew keeps its edges until it is next taken. Returns whether it found one.
 */
static bool retire_stale_edge(const struct search *search, uint32_t last)
{
    for (uint32_t row = last; row != NO_ROW; row = arrival_at(search, row)->previous) {
        struct edge *edge = arrival_at(search, row)->by;

        if (object_is_stale(edge->from))
            return edge->retired = true;
    }
    return false;
}

static bool hand_over(const struct search *search, uint32_t last, cycle_sink_t *sink)
{
    size_t count = 0;

    for (uint32_t row = last; row != NO_ROW; row = arrival_at(search, row)->previous)
        count++;

    struct order_step *steps = arena_allocate(count * sizeof *steps);
    if (!steps)
        return false;
    for (uint32_t row = last, at = (uint32_t)count; row != NO_ROW;
         row = arrival_at(search, row)->previous) {
        const struct edge *edge = arrival_at(search, row)->by;

        steps[--at] =
            (struct order_step){edge->from, edge->to,         edge->held_at, edge->taken_at,
                                edge->who,  edge->from_reads, edge->to_reads};
    }
    sink(steps, count);
    arena_free(steps, count * sizeof *steps);
    return true;
}

static struct order_result run(struct search *search, struct edge *closing, cycle_sink_t *sink)
{
    if (arrive(search, NO_ROW, closing) == NO_ROW)
        return (struct order_result){.limit = CAUSE_MEMORY};
    for (uint32_t row = 0; row < search->arrivals.count; row++) {
        const struct edge *last = arrival_at(search, row)->by;

        if (last->to == closing->from) {
            if (passes_readers(last) && closing->from_reads)
                continue;
            if ((search->must_restart = retire_stale_edge(search, row)))
                return (struct order_result){0};
            return (struct order_result){
                true, !sink || hand_over(search, row, sink) ? CAUSE_USUAL : CAUSE_MEMORY};
        }
        for (struct edge *edge = last->to->vertex.out; edge; edge = edge->out.next) {
            const struct arrival_key end = end_of(edge);

            if (search->budget < 0)
                return (struct order_result){.limit = CAUSE_LONG_SEARCH};
            if (edge->to->vertex.level == closing->from->vertex.level && edge->to != closing->to &&
                can_follow(search, row, edge) && table_find(&search->arrivals, &end) == NO_ROW &&
                arrive(search, row, edge) == NO_ROW)
                return (struct order_result){.limit = CAUSE_MEMORY};
        }
    }
    return (struct order_result){0};
}

/* A lock with few edges into it spares us a search through all those that lead out of the other. */
static bool may_lead_back(const struct edge *closing)
{
    unsigned left = LITTLE_EFFORT;

    for (const struct edge *edge = closing->from->vertex.in; edge; edge = edge->in.next) {
        if (!exclude_each_other(closing, edge) || --left == 0)
            return true;
    }
    return false;
}

struct order_result cycle_find(struct edge *closing, cycle_sink_t *sink, bool is_optional)
{
    struct search search = {TABLE_OF(struct arrival), is_optional ? LITTLE_EFFORT : SEARCH_BUDGET,
                            false};
    struct order_result result;

    if (!may_lead_back(closing))
        return (struct order_result){0};
    do {
        search.must_restart = false;
        result = run(&search, closing, sink);
        table_clear(&search.arrivals);
    } while (search.must_restart && !closing->retired);
    if (is_optional && result.limit == CAUSE_LONG_SEARCH)
        result.limit = CAUSE_SHORT_SEARCH;
    return result;
}
