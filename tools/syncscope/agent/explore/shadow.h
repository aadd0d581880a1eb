/*
 * Shadow memory: what the explorer remembers of each *granule*, which is eight aligned bytes of the
 * program's memory. It exists only near addresses that instrumented code or a simulated call has
 * used.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SHADOW_H
#define SYNCSCOPE_AGENT_EXPLORE_SHADOW_H

#include <stddef.h>
#include <stdint.h>

enum {
    GRANULE_SIZE = 8,
    /* Shadow is ten times the size of its memory, so a larger access than this adds none. */
    LARGEST_SHADOWED_ACCESS = 64 << 10,
};

/* The bits that stand for the bytes of the granule at `granule` that lie in a range. */
static inline uint8_t granule_bytes(uintptr_t granule, uintptr_t start, uintptr_t end)
{
    const unsigned from = start > granule ? (unsigned)(start - granule) : 0;
    const unsigned to = end - granule < GRANULE_SIZE ? (unsigned)(end - granule) : GRANULE_SIZE;

    return (uint8_t)((1U << to) - (1U << from));
}

/* Each member belongs to the file that is named. */
struct granule {
    struct access *accesses;     /* races.c */
    struct location *locations;  /* store_history.c: the atomics that begin here */
    struct sync_object *objects; /* happens_before.c */
    uint8_t written;             /* store_history.c: a bit for each byte that was seen written */
};

/* A granule never moves. shadow_find() returns NULL where shadow_at() would have to add one. */
struct granule *shadow_at(uintptr_t address);
struct granule *shadow_find(uintptr_t address);

/* Calls `visit`, in no particular order, for each granule that exists and overlaps the range. */
void shadow_visit(uintptr_t start, size_t size,
                  void (*visit)(struct granule *granule, uintptr_t address, void *context),
                  void *context);

#endif
