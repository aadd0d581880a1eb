/*
 * The *footprint* of a transition: the shared state that it reads and writes. A *transition* is
 * what one thread does from one scheduling point to its next. Two transitions of different threads
 * commute unless their footprints conflict.
 */
#ifndef SYNCSCOPE_MODEL_FOOTPRINT_H
#define SYNCSCOPE_MODEL_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_EXTENTS = 8 /* a footprint that needs more is made total */
};

/* Some bytes of memory. The explorer's own state has addresses that the program cannot have. */
struct extent {
    uint64_t start, end;
    bool is_written;
    bool enables; /* until this use, no waiter that conflicts with it could have the object */
};

struct footprint {
    bool is_total; /* it conflicts with every other */
    uint32_t count;
    struct extent extents[MAX_EXTENTS];
};

static inline bool extents_conflict(const struct extent *one, const struct extent *other)
{
    return (one->is_written || other->is_written) && one->start < other->end &&
           other->start < one->end;
}

static inline bool footprint_conflicts_with(const struct footprint *footprint,
                                            const struct extent *extent)
{
    for (uint32_t i = 0; i < footprint->count && i < MAX_EXTENTS; i++) {
        if (extents_conflict(&footprint->extents[i], extent))
            return true;
    }
    return footprint->is_total;
}

static inline bool footprints_conflict(const struct footprint *one, const struct footprint *other)
{
    for (uint32_t i = 0; i < other->count && i < MAX_EXTENTS; i++) {
        if (footprint_conflicts_with(one, &other->extents[i]))
            return true;
    }
    return one->is_total || other->is_total;
}

/* If the footprint has those bytes already, its earlier use of them decides `enables`. */
static inline void footprint_add(struct footprint *footprint, struct extent extent)
{
    for (uint32_t i = 0; i < footprint->count && i < MAX_EXTENTS; i++) {
        struct extent *known = &footprint->extents[i];

        if (known->start == extent.start && known->end == extent.end) {
            known->is_written |= extent.is_written;
            return;
        }
    }
    if (footprint->count < MAX_EXTENTS)
        footprint->extents[footprint->count++] = extent;
    else
        footprint->is_total = true;
}

#endif
