/* Decides which edges a lock call adds to the lock-order graph, and which of them need a search. */
#include "agent/check/order.h"

#include "agent/check/levels.h"
#include "base/table.h"

enum {
    /* With so many sets of gates between two locks, a new set is merged into one of them. */
    MAX_VARIANTS = 4,
    /* The edges that all reported pairs of sites together may visit: about a tenth of a second. */
    REPORTED_SITES_BUDGET = 1 << 20,
};

/* The call sites at which an edge's two locks were acquired. */
struct site_pair {
    uint64_t held_at, taken_at;
};

/* The pairs whose edges have closed a cycle, and the cost of their later searches. */
static struct table reported_sites = {.row_size = sizeof(struct site_pair),
                                      .key_size = sizeof(struct site_pair)};
static uint64_t visits_at_reported_sites;

/* An edge as the current lock call has made it. */
struct observation {
    const struct hold *from, *to;
    const struct thread_identity *who;
    uint8_t gate_count;
    bool lost_gates;
    uint64_t gates[MAX_GATES];
};

static struct edge *add_edge(const struct observation *seen)
{
    const struct edge fields = {
        .from = seen->from->object,
        .to = seen->to->object,
        .from_reads = seen->from->mode.reads,
        .to_reads = seen->to->mode.reads,
        .to_yields = (seen->to->flags & HOLD_YIELDS) != 0,
        .lost_gates = seen->lost_gates,
        .gate_count = seen->gate_count,
    };

    return edges_add(&fields, seen->gates);
}

/*
 * The gate in the weaker of its two modes, or 0 if it was not held this time. `likely_at` is where
 * to look first.
 */
static uint64_t gate_in_common(const struct observation *seen, uint64_t gate, size_t likely_at)
{
    for (size_t i = 0; i < seen->gate_count; i++) {
        const uint64_t other = seen->gates[(likely_at + i) % seen->gate_count];

        if ((other | READS_BIT) == (gate | READS_BIT))
            return other | gate;
    }
    return 0;
}

static bool has_all_gates_of(const struct observation *seen, const struct edge *edge)
{
    for (size_t i = 0; i < edge->gate_count; i++) {
        if (gate_in_common(seen, edge->gates[i], i) != edge->gates[i])
            return false;
    }
    return !edge->lost_gates || seen->lost_gates || seen->gate_count > edge->gate_count;
}

static void keep_common_gates(struct edge *edge, const struct observation *seen)
{
    uint8_t kept = 0;

    for (size_t i = 0; i < edge->gate_count; i++) {
        const uint64_t gate = gate_in_common(seen, edge->gates[i], i);

        if (gate)
            edge->gates[kept++] = gate;
    }
    edge->gate_count = kept;
    edge->lost_gates = seen->lost_gates || seen->gate_count > kept;
}

/*
 * Returns whether an existing edge already covers the observation. If none does, `*to_merge` is the
 * edge to merge it into, or NULL if it should get an edge of its own.
 */
static bool is_known(const struct observation *seen, struct edge **to_merge)
{
    unsigned variants = 0;

    *to_merge = NULL;
    for (struct edge *edge = edges_in_bucket(seen->from->object, seen->to->object); edge;
         edge = edge->next_in_bucket) {
        if (edge->from != seen->from->object || edge->to != seen->to->object ||
            edge->from_reads != seen->from->mode.reads || edge->to_reads != seen->to->mode.reads)
            continue;
        if (has_all_gates_of(seen, edge))
            return true;
        if (!*to_merge || edge->lost_gates)
            *to_merge = edge;
        variants++;
    }
    if (variants < MAX_VARIANTS)
        *to_merge = NULL;
    return false;
}

/*
 * Locks under a common gate may be acquired in any order, so keeping their levels sorted could take
 * time for each lock. It is cheaper to search, because the gate ends a search at its first step.
 */
static bool shares_gate_with_next_edge(const struct observation *seen)
{
    const struct edge *next = seen->to->object->vertex.out;

    for (size_t i = 0; next && i < next->gate_count; i++) {
        const uint64_t gate = gate_in_common(seen, next->gates[i], i);

        if (gate && !(gate & READS_BIT))
            return true;
    }
    return false;
}

static struct order_result insert_edge(const struct observation *seen, cycle_callback_t *on_cycle,
                                       bool is_optional)
{
    struct edge *edge;

    if (!edges_reserve())
        return (struct order_result){.limit = CAUSE_MEMORY};
    if (is_known(seen, &edge) || !edges_admit_object(seen->from->object, seen->from->serial) ||
        !edges_admit_object(seen->to->object, seen->to->serial))
        return (struct order_result){0};

    const enum reach reach = levels_admit(seen->from->object, seen->to->object,
                                          is_optional                        ? IF_COSTLY_GIVE_UP
                                          : shares_gate_with_next_edge(seen) ? IF_COSTLY_SINK
                                                                             : IF_COSTLY_GO_ON);
    if (reach == TOO_COSTLY)
        return (struct order_result){.limit = CAUSE_SHORT_SEARCH};
    if (edge)
        keep_common_gates(edge, seen);
    else if (reach == NO_MEMORY_TO_TELL || !(edge = add_edge(seen)))
        return (struct order_result){.limit = CAUSE_MEMORY};
    edge->held_at = seen->from->site;
    edge->taken_at = seen->to->site;
    edge->who = *seen->who;
    if (reach == CANNOT_REACH)
        return (struct order_result){0};

    const struct order_result result = cycle_find(edge, on_cycle, is_optional);
    edge->is_ignored |= result.closed_cycle;
    return result;
}

static struct order_result note_edge(const struct observation *seen, cycle_callback_t *on_cycle)
{
    const struct site_pair site_pair = {(uintptr_t)seen->from->site, (uintptr_t)seen->to->site};
    const bool is_reported = table_find(&reported_sites, &site_pair) != NO_ROW;
    const uint64_t visits_before = edges_visited;
    const struct order_result result = insert_edge(
        seen, on_cycle, is_reported && visits_at_reported_sites > REPORTED_SITES_BUDGET);

    if (is_reported)
        visits_at_reported_sites += edges_visited - visits_before;
    if (result.closed_cycle && on_cycle && site_pair.held_at && site_pair.taken_at)
        (void)table_intern(&reported_sites, &site_pair);
    return result;
}

static void gather_gates(struct observation *seen, const struct hold *held, size_t count)
{
    for (size_t i = 0; i < count && !seen->lost_gates; i++) {
        if (held[i].object == seen->from->object || (held[i].flags & HOLD_UNORDERED))
            continue;
        if (seen->gate_count == MAX_GATES)
            seen->lost_gates = true;
        else
            seen->gates[seen->gate_count++] = held[i].serial | held[i].mode.reads;
    }
}

struct order_result order_note(const struct hold *held, size_t count, const struct hold *taken,
                               const struct thread_identity *who, cycle_callback_t *on_cycle)
{
    const bool too_many = count > MAX_ORDERED_HOLDS;
    size_t first_reportable = 0;
    struct order_result all = {.limit = too_many ? CAUSE_MANY_HOLDS : CAUSE_USUAL};

    if (!timed_lock(&edges_lock))
        return (struct order_result){.limit = CAUSE_BUSY};
    for (size_t i = too_many ? count - 1 : 0; i < count; i++)
        first_reportable = held[i].flags & HOLD_INVERTED ? i + 1 : first_reportable;
    for (size_t i = too_many ? count - 1 : 0; i < count; i++) {
        struct observation seen = {&held[i], taken, .who = who};

        if (held[i].flags & HOLD_UNORDERED)
            continue;
        gather_gates(&seen, held, count);

        const struct order_result one =
            note_edge(&seen, all.closed_cycle || i < first_reportable ? NULL : on_cycle);
        all.closed_cycle |= one.closed_cycle;
        all.limit = one.limit ? one.limit : all.limit;
    }
    timed_unlock(&edges_lock);
    return all;
}
