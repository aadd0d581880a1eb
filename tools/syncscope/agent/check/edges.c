/*
 * Stores the edges of the lock-order graph: in a hash table by their ends, and on both ends' lists.
 */
#include "agent/check/edges.h"

#include <string.h>

#include "base/arena.h"

enum {
    FIRST_BUCKET_COUNT = 512
};

struct timed_lock edges_lock;
uint64_t edges_visited;

static struct edge_table {
    struct edge **buckets;
    size_t bucket_count, edge_count;
} table;

static struct edge **bucket_of(const struct known_object *from, const struct known_object *to)
{
    const uint64_t hash = ((uintptr_t)from * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)to) *
                          UINT64_C(0xbf58476d1ce4e5b9);

    return &table.buckets[(hash >> 32) & (table.bucket_count - 1)];
}

static void put_in_bucket(struct edge *edge)
{
    struct edge **bucket = bucket_of(edge->from, edge->to);

    edge->next_in_bucket = *bucket;
    *bucket = edge;
}

bool edges_reserve(void)
{
    struct edge **old = table.buckets;
    const size_t old_count = table.bucket_count;
    const size_t count = old ? 2 * old_count : FIRST_BUCKET_COUNT;
    struct edge **buckets =
        table.edge_count < old_count ? NULL : arena_allocate(count * sizeof(struct edge *));

    if (!buckets)
        return old != NULL;
    table.buckets = buckets;
    table.bucket_count = count;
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
    table.edge_count--;
    arena_free(edge, edge_size(edge->gate_room));
}

struct edge *edges_in_bucket(const struct known_object *from, const struct known_object *to)
{
    return *bucket_of(from, to);
}

bool edges_admit_object(struct known_object *object, uint64_t serial)
{
    /* This store and load pair with those in object_forget(). */
    if (!atomic_load_explicit(&object->is_in_graph, memory_order_relaxed))
        atomic_store_explicit(&object->is_in_graph, true, memory_order_seq_cst);
    return atomic_load_explicit(&object->serial, memory_order_seq_cst) == serial;
}

struct edge *edges_add(const struct edge *fields, const uint64_t *gates)
{
    struct edge *edge = arena_allocate(edge_size(fields->gate_count));
    struct vertex *from = &fields->from->vertex;
    struct vertex *to = &fields->to->vertex;

    if (!edge)
        return NULL;
    *edge = *fields;
    edge->gate_room = edge->gate_count;
    memcpy(edge->gates, gates, edge->gate_count * sizeof *gates);
    edge->out = (struct edge_link){from->out, &from->out};
    edge->in = (struct edge_link){to->in, &to->in};
    if (from->out)
        from->out->out.back = &edge->out.next;
    if (to->in)
        to->in->in.back = &edge->in.next;
    from->out = to->in = edge;
    put_in_bucket(edge);
    table.edge_count++;
    return edge;
}

bool edges_remove_all(struct known_object *object)
{
    if (!timed_lock(&edges_lock))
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
    atomic_store_explicit(&object->is_in_graph, false, memory_order_relaxed);
    timed_unlock(&edges_lock);
    return true;
}

static AGENT_THREAD_LOCAL bool is_locked_for_fork;

void edges_before_fork(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    is_locked_for_fork = timed_lock(&edges_lock);
}

void edges_after_fork(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (is_locked_for_fork)
        timed_unlock(&edges_lock);
}
