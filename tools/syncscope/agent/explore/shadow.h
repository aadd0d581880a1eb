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

/* Each list belongs to the file that is named. */
struct granule {
    struct access *accesses;     /* races.c */
    struct location *locations;  /* store_history.c: the atomics that begin here */
    struct sync_object *objects; /* happens_before.c */
};

/* A granule never moves. shadow_find() returns NULL where shadow_at() would have to add one. */
struct granule *shadow_at(uintptr_t address);
struct granule *shadow_find(uintptr_t address);

/* Calls `visit`, in no particular order, for each granule that exists and overlaps the range. */
void shadow_visit(uintptr_t start, size_t size,
                  void (*visit)(struct granule *granule, uintptr_t address, void *context),
                  void *context);

#endif
