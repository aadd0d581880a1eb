/*
 * Finds what a consumer keeps for a fiber between its events. Only the fiber itself adds or removes
 * its entry, which is a member of the consumer's own record. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_FIBER_MAP_H
#define SYNCSCOPE_AGENT_FIBER_MAP_H

#include <stdbool.h>

struct fiber_entry {
    struct fiber_entry *next;
    const void *fiber;
};

/* These return false if a thread that has been suspended holds the map's lock. */
bool fiber_map_put(struct fiber_entry *entry);

/* Removes the fiber's entry, and sets `*entry` to it, or to NULL if there is none. */
bool fiber_map_take(const void *fiber, struct fiber_entry **entry);

/* Calls `visit` on each entry, which cannot be removed meanwhile. */
void fiber_map_visit(void (*visit)(void *context, struct fiber_entry *entry), void *context);

/* In a child of fork: forgets every entry. */
void fiber_map_after_fork(void);

#endif
