#include "parkinglot/queue.h"

#include "platform/assert.h"

static void change_length(const struct sync_node *node, uint32_t change)
{
    uint32_t *length = &sync_bucket_of(sync_node_key(node).address)->length;

    SYNC_IMPL_STORE(length, SYNC_IMPL_LOAD(length, RELAXED) + change, RELAXED);
}

static bool has_key(const struct sync_node *node, sync_park_key_t key)
{
    const sync_park_key_t own = sync_node_key(node);

    return own.address == key.address && own.kind == key.kind;
}

/* The link in the chain that points to the key's queue, or the NULL at the chain's end. */
static struct sync_node **find_link(sync_park_key_t key)
{
    struct sync_node **link = &sync_bucket_of(key.address)->chain;

    SYNC_ASSERT(sync_bucket_is_held(sync_bucket_of(key.address)));
    while (*link && !has_key(*link, key))
        link = &(*link)->next_queue;
    return link;
}

struct sync_node *sync_queue_first(sync_park_key_t key)
{
    return *find_link(key);
}

static const struct sync_queue_watcher *watcher_of(const struct sync_node *node)
{
    if (node->kind & SYNC_KIND_RECORD)
        return NULL;
    return (const struct sync_queue_watcher *)sync_queue_first(
        sync_park_key(sync_node_key(node).address, SYNC_KIND_WATCHER));
}

/* The node that a new one goes behind, or NULL if it goes at the front. */
static struct sync_node *place_of(const struct sync_node *node, struct sync_node *first,
                                  bool at_back)
{
    struct sync_node *behind = at_back ? first->prev : first;

    if (node->priority > first->priority)
        return NULL;
    while (at_back && behind->priority < node->priority)
        behind = behind->prev;
    while (!at_back && behind->next != first && behind->next->priority > node->priority)
        behind = behind->next;
    return behind;
}

static bool insert_node(struct sync_node *node, bool at_back)
{
    const struct sync_queue_watcher *watcher = watcher_of(node);
    struct sync_node **link = find_link(sync_node_key(node));
    struct sync_node *first = *link;

    SYNC_ASSERT(!node->queued);
    node->queued = true;
    change_length(node, 1);
    if (first) {
        struct sync_node *behind = place_of(node, first, at_back);

        if (!behind) {
            node->next_queue = first->next_queue;
            *link = node;
        }
        node->prev = behind ? behind : first->prev;
        node->next = node->prev->next;
        node->prev->next = node;
        node->next->prev = node;
    } else {
        node->next_queue = NULL;
        node->prev = node;
        node->next = node;
        *link = node;
    }
    if (watcher)
        watcher->on_insert(node);
    return *link == node;
}

bool sync_queue_append(struct sync_node *node)
{
    return insert_node(node, true);
}

bool sync_queue_insert_second(struct sync_node *node)
{
    return insert_node(node, false);
}

struct sync_node *sync_queue_remove(struct sync_node *node)
{
    struct sync_node **link = find_link(sync_node_key(node));

    SYNC_ASSERT(node->queued && *link);
    node->queued = false;
    change_length(node, UINT32_MAX);
    if (node->next == node) {
        *link = node->next_queue;
        return NULL;
    }
    node->prev->next = node->next;
    node->next->prev = node->prev;
    if (*link == node) {
        node->next->next_queue = node->next_queue;
        *link = node->next;
    }

    const struct sync_queue_watcher *watcher = watcher_of(node);
    if (watcher)
        watcher->on_remove(*link);
    return *link;
}
