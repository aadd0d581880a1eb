/*
 * Sets that only grow, and that any thread searches and adds to without a lock. An entry never
 * moves, so its address stands for its key.
 */
#ifndef SYNCSCOPE_AGENT_INTERN_H
#define SYNCSCOPE_AGENT_INTERN_H

#include <stddef.h>
#include <stdint.h>

/* The first member of an entry. The key follows the entry's struct. */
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

void *intern_find(struct intern_set *set, const void *key, size_t key_size);

/*
 * Adds a copy of `entry` and of the key, unless the key is there. Returns the set's entry, or NULL
 * if there is no memory.
 */
void *intern_add(struct intern_set *set, const void *entry, size_t entry_size, const void *key,
                 size_t key_size);

#endif
