/* A thread's trie of the stacks that it has unwound, kept in a hash table of nodes. */
#include "agent/unwind_cache.h"

#include "agent/stack_bounds.h"

enum {
    MAX_NODES = 1 << 16, /* up to 7 MiB a thread; beyond that the cache is emptied */
    MAX_TRUSTED_FRAME_SIZE = 4096,
};

struct node {
    struct node_key {
        uint64_t parent; /* the parent's row; for a root, the complement of its slot's address */
        uint64_t value;
    } key;
    const uintptr_t *slot; /* the slot to read next, or NULL in a leaf */
    const struct stack *stack;
    uintptr_t likely_value; /* what the slot held last time, and the child that it led to */
    uint32_t likely_child;
};

static struct node_key first_key(const uintptr_t *slot, uintptr_t variant)
{
    return (struct node_key){~(uint64_t)(uintptr_t)slot, variant};
}

const struct stack *unwind_cache_find(struct unwind_cache *cache, const uintptr_t *slot,
                                      uintptr_t variant, struct site_key *site_key)
{
    const struct node_key first = first_key(slot, variant);
    unsigned depth = 0;

    if (cache->epoch != modules_epoch() || cache->nodes.count > MAX_NODES)
        unwind_cache_clear(cache);
    for (uint32_t at = table_find(&cache->nodes, &first); at != NO_ROW;) {
        struct node *node = (struct node *)cache->nodes.rows + at;

        if (!node->slot) {
            if (site_key) {
                site_key->epoch = cache->epoch;
                site_key->depth = depth;
            }
            return node->stack;
        }
        if (site_key && depth < SITE_DEPTH)
            site_key->frames[depth++] = (struct saved_return){node->slot, *node->slot};
        if (*node->slot != node->likely_value) {
            node->likely_value = *node->slot;
            node->likely_child = table_find(&cache->nodes, &(struct node_key){at, *node->slot});
        }
        at = node->likely_child;
    }
    if (site_key)
        site_key_clear(site_key);
    return NULL;
}

void unwind_cache_add(struct unwind_cache *cache, const struct raw_frame *frames, size_t depth,
                      uintptr_t variant, const struct stack *stack)
{
    for (size_t i = 0; i < depth; i++) {
        const uintptr_t size = i ? (uintptr_t)frames[i].slot - (uintptr_t)frames[i - 1].slot : 0;

        if (!frames[i].slot || (size > MAX_TRUSTED_FRAME_SIZE && !stack_is_own(frames[i].slot)))
            return;
    }
    if (!cache->nodes.row_size)
        cache->nodes = TABLE_OF(struct node);

    const struct node_key first = first_key(frames[0].slot, variant);
    uint32_t at = table_intern(&cache->nodes, &first);
    for (size_t i = 0; i < depth && at != NO_ROW; i++) {
        const uint32_t next =
            table_intern(&cache->nodes, &(struct node_key){at, frames[i].return_address});
        struct node *node = table_row(&cache->nodes, at);

        *node = (struct node){node->key, frames[i].slot, NULL, frames[i].return_address, next};
        at = next;
    }
    if (at != NO_ROW) {
        struct node *last = table_row(&cache->nodes, at);

        *last = (struct node){.key = last->key, .stack = stack};
    }
}

void unwind_cache_clear(struct unwind_cache *cache)
{
    table_clear(&cache->nodes);
    cache->epoch = modules_epoch();
}
