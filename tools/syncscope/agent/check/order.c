/* Keeps the graph's edges. */
#include "agent/check/order.h"

#include <string.h>

#include "agent/check/edge.h"
#include "agent/timed_lock.h"
#include "base/arena.h"
#include "base/table.h"

enum {
    FIRST_BUCKET_COUNT = 512,
    /* Past so many sets of gates for one edge, one keeps only what it shares with the new. */
    MAX_VARIANTS = 4,
    /* For all places that have been reported: about a tenth of a second. */
    SPARE_EFFORT = 1 << 20,
};

/* Where an edge is made. */
struct place {
    uint64_t held_at, taken_at;
};

static struct graph {
    struct timed_lock guard;
    struct edge **buckets;
    size_t bucket_count, edge_count;
    struct table reported_places;
    uint64_t effort_at_reported_places;
} graph = {.reported_places = {.row_size = sizeof(struct place), .key_size = sizeof(struct place)}};

uint64_t graph_effort;

/* An edge as it has just been seen. */
struct sighting {
    const struct hold *from, *to;
    const struct thread_identity *who;
    uint8_t gate_count;
    bool lost_gates;
    uint64_t gates[MAX_GATES];
};

static struct edge **bucket_of(const struct known_object *from, const struct known_object *to)
{
    const uint64_t hash = ((uintptr_t)from * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)to) *
                          UINT64_C(0xbf58476d1ce4e5b9);

    return &graph.buckets[(hash >> 32) & (graph.bucket_count - 1)];
}

static void put_in_bucket(struct edge *edge)
{
    struct edge **bucket = bucket_of(edge->from, edge->to);

    edge->next_in_bucket = *bucket;
    *bucket = edge;
}

/* Returns whether there are any. Too few only make it slower. */
static bool make_buckets(void)
{
    struct edge **old = graph.buckets;
    const size_t old_count = graph.bucket_count;
    const size_t count = old ? 2 * old_count : FIRST_BUCKET_COUNT;
    struct edge **buckets =
        graph.edge_count < old_count ? NULL : arena_allocate(count * sizeof(struct edge *));

    if (!buckets)
        return old != NULL;
    graph.buckets = buckets;
    graph.bucket_count = count;
    for (size_t i = 0; old && i < old_count; i++) {
        for (struct edge *edge = old[i], *next; edge; edge = next) {
            next = edge->next_in_bucket;
            put_in_bucket(edge);
        }
    }
    arena_free(old, old_count * sizeof(struct edge *));
    return true;
}

static size_t edge_size(size_t gate_room)
{
    return sizeof(struct edge) + gate_room * sizeof(uint64_t);
}

static void remove_edge(struct edge *edge)
{
    struct edge **link = bucket_of(edge->from, edge->to);

    while (*link != edge)
        link = &(*link)->next_in_bucket;
    *link = edge->next_in_bucket;
    if ((*edge->out.back = edge->out.next))
        edge->out.next->out.back = edge->out.back;
    if ((*edge->in.back = edge->in.next))
        edge->in.next->in.back = edge->in.back;
    graph.edge_count--;
    arena_free(edge, edge_size(edge->gate_room));
}

static struct edge *add_edge(const struct sighting *seen)
{
    struct edge *edge = arena_allocate(edge_size(seen->gate_count));
    struct vertex *from = &seen->from->object->vertex;
    struct vertex *to = &seen->to->object->vertex;

    if (!edge)
        return NULL;
    *edge = (struct edge){
        .from = seen->from->object,
        .to = seen->to->object,
        .out = {from->out, &from->out},
        .in = {to->in, &to->in},
        .from_reads = seen->from->mode.reads,
        .to_reads = seen->to->mode.reads,
        .to_yields = (seen->to->flags & HOLD_YIELDS) != 0,
        .lost_gates = seen->lost_gates,
        .gate_count = seen->gate_count,
        .gate_room = seen->gate_count,
    };
    memcpy(edge->gates, seen->gates, seen->gate_count * sizeof *edge->gates);
    if (from->out)
        from->out->out.back = &edge->out.next;
    if (to->in)
        to->in->in.back = &edge->in.next;
    from->out = to->in = edge;
    put_in_bucket(edge);
    graph.edge_count++;
    return edge;
}

/* The gate in the weaker of its two modes, or 0 if it was not held this time. */
static uint64_t gate_in_common(const struct sighting *seen, uint64_t gate, size_t likely_at)
{
    for (size_t i = 0; i < seen->gate_count; i++) {
        const uint64_t other = seen->gates[(likely_at + i) % seen->gate_count];

        if ((other | READS_BIT) == (gate | READS_BIT))
            return other | gate;
    }
    return 0;
}

static bool is_as_guarded(const struct sighting *seen, const struct edge *edge)
{
    for (size_t i = 0; i < edge->gate_count; i++) {
        if (gate_in_common(seen, edge->gates[i], i) != edge->gates[i])
            return false;
    }
    return !edge->lost_gates || seen->lost_gates || seen->gate_count > edge->gate_count;
}

static void weaken(struct edge *edge, const struct sighting *seen)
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

/* Returns whether the sighting is no news. Otherwise `full` gets an edge to weaken, or NULL. */
static bool is_known(const struct sighting *seen, struct edge **full)
{
    unsigned variants = 0;

    *full = NULL;
    for (struct edge *edge = *bucket_of(seen->from->object, seen->to->object); edge;
         edge = edge->next_in_bucket) {
        if (edge->from != seen->from->object || edge->to != seen->to->object ||
            edge->from_reads != seen->from->mode.reads || edge->to_reads != seen->to->mode.reads)
            continue;
        if (is_as_guarded(seen, edge))
            return true;
        if (!*full || edge->lost_gates)
            *full = edge;
        variants++;
    }
    if (variants < MAX_VARIANTS)
        *full = NULL;
    return false;
}

/* Returns false if the lock has gone, as a program's own bug can make it do at any time. */
static bool enrol(const struct hold *hold)
{
    /* These two pair with the two in object_forget(). */
    if (!atomic_load_explicit(&hold->object->ordered, memory_order_relaxed))
        atomic_store_explicit(&hold->object->ordered, true, memory_order_seq_cst);
    return atomic_load_explicit(&hold->object->serial, memory_order_seq_cst) == hold->serial;
}

/*
 * Edges under one gate can be in any order, so to keep their levels may take time for each lock.
 * But the gate also stops a search at its first step.
 */
static bool shares_gate_with_next_edge(const struct sighting *seen)
{
    const struct edge *next = seen->to->object->vertex.out;

    for (size_t i = 0; next && i < next->gate_count; i++) {
        const uint64_t gate = gate_in_common(seen, next->gates[i], i);

        if (gate && !(gate & READS_BIT))
            return true;
    }
    return false;
}

static struct order_result place_edge(const struct sighting *seen, cycle_sink_t *sink,
                                      bool is_optional)
{
    struct edge *edge;

    if (!make_buckets())
        return (struct order_result){.limit = CAUSE_MEMORY};
    if (is_known(seen, &edge) || !enrol(seen->from) || !enrol(seen->to))
        return (struct order_result){0};

    const enum reach reach = levels_admit(seen->from->object, seen->to->object,
                                          is_optional                        ? IF_COSTLY_GIVE_UP
                                          : shares_gate_with_next_edge(seen) ? IF_COSTLY_SINK
                                                                             : IF_COSTLY_GO_ON);
    if (reach == TOO_COSTLY)
        return (struct order_result){.limit = CAUSE_SHORT_SEARCH};
    if (edge)
        weaken(edge, seen);
    else if (reach == NO_MEMORY_TO_TELL || !(edge = add_edge(seen)))
        return (struct order_result){.limit = CAUSE_MEMORY};
    edge->held_at = seen->from->site;
    edge->taken_at = seen->to->site;
    edge->who = *seen->who;
    if (reach == CANNOT_REACH)
        return (struct order_result){0};

    const struct order_result result = cycle_find(edge, sink, is_optional);
    edge->retired |= result.closed_cycle;
    return result;
}

static struct order_result note_edge(const struct sighting *seen, cycle_sink_t *sink)
{
    const struct place place = {(uintptr_t)seen->from->site, (uintptr_t)seen->to->site};
    const bool is_reported = table_find(&graph.reported_places, &place) != NO_ROW;
    const uint64_t effort_before = graph_effort;
    const struct order_result result =
        place_edge(seen, sink, is_reported && graph.effort_at_reported_places > SPARE_EFFORT);

    if (is_reported)
        graph.effort_at_reported_places += graph_effort - effort_before;
    if (result.closed_cycle && sink && place.held_at && place.taken_at)
        (void)table_intern(&graph.reported_places, &place);
    return result;
}

static void gather_gates(struct sighting *seen, const struct hold *held, size_t count)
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
                               const struct thread_identity *who, cycle_sink_t *sink)
{
    const bool too_many = count > MAX_ORDERED_HOLDS;
    size_t first_innocent = 0;
    struct order_result all = {.limit = too_many ? CAUSE_MANY_HOLDS : CAUSE_USUAL};

    if (!timed_lock(&graph.guard))
        return (struct order_result){.limit = CAUSE_BUSY};
    for (size_t i = too_many ? count - 1 : 0; i < count; i++)
        first_innocent = held[i].flags & HOLD_INVERTED ? i + 1 : first_innocent;
    for (size_t i = too_many ? count - 1 : 0; i < count; i++) {
        struct sighting seen = {&held[i], taken, .who = who};

        if (held[i].flags & HOLD_UNORDERED)
            continue;
        gather_gates(&seen, held, count);

        const struct order_result one =
            note_edge(&seen, all.closed_cycle || i < first_innocent ? NULL : sink);
        all.closed_cycle |= one.closed_cycle;
        all.limit = one.limit ? one.limit : all.limit;
    }
    timed_unlock(&graph.guard);
    return all;
}

bool order_forget(struct known_object *object)
{
    if (!timed_lock(&graph.guard))
        return false;
    for (struct edge *edge = object->vertex.out, *next; edge; edge = next) {
        next = edge->out.next;
        remove_edge(edge);
    }
    for (struct edge *edge = object->vertex.in, *next; edge; edge = next) {
        next = edge->in.next;
        remove_edge(edge);
    }
    object->vertex.level = 0;
    object->in_cycle = false;
    atomic_store_explicit(&object->ordered, false, memory_order_relaxed);
    timed_unlock(&graph.guard);
    return true;
}

static AGENT_THREAD_LOCAL bool has_paused;

void order_pause(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    has_paused = timed_lock(&graph.guard);
}

void order_resume(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (has_paused)
        timed_unlock(&graph.guard);
}
