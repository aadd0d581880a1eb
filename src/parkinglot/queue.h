/*
 * The queues of the parking lot. A queue is a circular list of the nodes that have one key, oldest
 * first. Only its first node is on the bucket's chain, so nothing is allocated, and the search for
 * one queue never walks along another.
 *
 * Every function that takes a key or changes a queue needs that key's bucket locked. Unlocking the
 * bucket brings its slot up to date.
 */
#ifndef SYNC_PARKINGLOT_QUEUE_H
#define SYNC_PARKINGLOT_QUEUE_H

#include "parkinglot/table.h"

/*
 * A node is normally the first member of a struct sync_waiter. If its kind has this bit, it is a
 * record instead: a note in the table, with no sleeping thread behind it.
 */
#define SYNC_KIND_RECORD 0x80000000U

/*
 * The parking lot's own records: a struct sync_queue_watcher, and the node that arms the target of
 * a requeue. Each needs a queue to itself, so the kinds of other records must not have these bits.
 */
#define SYNC_KIND_WATCHER (SYNC_KIND_RECORD | 0x40000000U)
#define SYNC_KIND_PLACEHOLDER (SYNC_KIND_RECORD | 0x04000000U)

/* While it is queued, the bucket's lock guards every field but `address`. */
struct sync_node {
    struct sync_node *next_queue; /* in the first node of a queue: the chain's next queue */
    uintptr_t address; /* atomic: a waiter reads it to find its bucket, and a requeue changes it */
    uint32_t kind;
    bool queued;      /* it is in a queue. A node in the inbox is not */
    uint8_t priority; /* it queues ahead of nodes with a lower one. Nearly always 0 */
    /* These two count only in the first node of a queue. */
    bool armed;         /* the slot must tell wakers of this address to look in the bucket */
    uint8_t slot_hints; /* further bits for the slot to show; see slot.h */
    struct sync_node *prev, *next;
};

SYNC_IMPL_INLINE void sync_node_init(struct sync_node *node, sync_park_key_t key, bool armed)
{
    *node = (struct sync_node){.kind = key.kind, .armed = armed};
    SYNC_IMPL_STORE(&node->address, (uintptr_t)key.address, RELAXED);
}

SYNC_IMPL_INLINE sync_park_key_t sync_node_key(const struct sync_node *node)
{
    return sync_park_key((const void *)SYNC_IMPL_LOAD(&node->address, RELAXED), node->kind);
}

/* The first node with the key, or NULL. */
struct sync_node *sync_queue_first(sync_park_key_t key);

/* The node behind `node` in the queue that starts with `first`, or NULL. */
static inline struct sync_node *sync_queue_next(const struct sync_node *first,
                                                const struct sync_node *node)
{
    return node->next == first ? NULL : node->next;
}

/* Puts the node behind all others of its priority. Returns whether it is first in its queue. */
bool sync_queue_append(struct sync_node *node);

/* The same, but it goes ahead of the others of its priority, except the first in the queue. */
bool sync_queue_insert_second(struct sync_node *node);

/* Returns the queue's first node afterwards, or NULL. */
struct sync_node *sync_queue_remove(struct sync_node *node);

/*
 * A record that hears of each change to the queues of waiters at its address. If an address has
 * several, only the oldest does. The callbacks run with the bucket locked, and change no queue.
 */
struct sync_queue_watcher {
    struct sync_node node;
    void (*on_insert)(struct sync_node *inserted);
    void (*on_remove)(struct sync_node *first); /* of the queue, unless that is now empty */
};

#endif
