/*
 * Sets that only grow, and that any thread can search and add to without a lock. An entry never
 * moves, so comparing the addresses of two entries compares their keys.
 */
#ifndef SYNCSCOPE_AGENT_INTERN_H
#define SYNCSCOPE_AGENT_INTERN_H

#include <stddef.h>
#include <stdint.h>

/* The first member of every entry. The key is stored after the entry's struct. */
struct interned {
    struct interned *next;
    uint64_t hash;
    const void *key;
    size_t key_size;
};

enum {
    INTERN_CHAIN_BITS = 16
};

/* All zero is empty. */
struct intern_set {
    struct interned *_Atomic chains[1 << INTERN_CHAIN_BITS];
};

/* Returns NULL if the key is not in the set. */
void *intern_find(struct intern_set *set, const void *key, size_t key_size);

/*
 * Adds a copy of `entry` and of the key, unless the key is there. Returns the set's entry, or NULL
 * if there is no memory.
 */
void *intern_add(struct intern_set *set, const void *entry, size_t entry_size, const void *key,
                 size_t key_size);

#endif
