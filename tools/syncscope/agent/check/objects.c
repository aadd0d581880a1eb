/* The radix tree from addresses to the records of objects. */
#include "agent/check/objects.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/check/edges.h"
#include "agent/check/serial.h"
#include "agent/glibc.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

/* The bits of an address, from the lowest. Addresses that differ only above bit 47 share a list. */
enum {
    LINE_BITS = 6, /* one list has the objects of each 64 bytes */
    LEAF_BITS = 10,
    BRANCH_BITS = 14,
    ROOT_BITS = 18,
    SHARD_BITS = 6,
    MAX_PEEK_STEPS = 64,
};

typedef struct known_object *_Atomic list_t;

/*
 * The root points to branches, a branch to leaves, and a leaf is an array of lists. None is freed.
 */
static void *_Atomic root[1 << ROOT_BITS];

/*
 * A shard's lock guards changes to its lists, and the details of their objects. Each change to a
 * list is one store, so a lock-free reader, or a child of fork, always finds a well-formed list.
 */
static struct shard {
    _Alignas(64) struct timed_lock lock;
    struct known_object *_Atomic free_list;
} shards[1 << SHARD_BITS];

static uint64_t line_of(uintptr_t address)
{
    return (uint64_t)address >> LINE_BITS;
}

static struct shard *shard_of(uintptr_t address)
{
    const uintptr_t low_bits = (uint32_t)line_of(address);

    return &shards[sync_impl_hash((void *)low_bits, SHARD_BITS)];
}

static void *_Atomic *in_root(uint64_t line)
{
    return &root[(line >> (LEAF_BITS + BRANCH_BITS)) % (1 << ROOT_BITS)];
}

static void *_Atomic *in_branch(void *branch, uint64_t line)
{
    return (void *_Atomic *)branch + (line >> LEAF_BITS) % (1 << BRANCH_BITS);
}

static list_t *in_leaf(void *leaf, uint64_t line)
{
    return (list_t *)leaf + line % (1 << LEAF_BITS);
}

static void *child_at(void *_Atomic *link)
{
    /* Pairs with the release in grow(). */
    return atomic_load_explicit(link, memory_order_acquire);
}

static void *grow(void *_Atomic *link, unsigned bits)
{
    void *child = child_at(link);
    void *fresh = child ? NULL : arena_allocate(sizeof(void *) << bits);

    if (!fresh)
        return child;
    /* Pairs with the acquire in child_at(), and with the one here. */
    if (atomic_compare_exchange_strong_explicit(link, &child, fresh, memory_order_acq_rel,
                                                memory_order_acquire))
        return fresh;
    arena_free(fresh, sizeof(void *) << bits);
    return child;
}

static inline list_t *find_list(uintptr_t address)
{
    const uint64_t line = line_of(address);
    void *branch = child_at(in_root(line));
    void *leaf = branch ? child_at(in_branch(branch, line)) : NULL;

    return leaf ? in_leaf(leaf, line) : NULL;
}

static list_t *make_list(uintptr_t address)
{
    const uint64_t line = line_of(address);
    void *branch = grow(in_root(line), BRANCH_BITS);
    void *leaf = branch ? grow(in_branch(branch, line), LEAF_BITS) : NULL;

    return leaf ? in_leaf(leaf, line) : NULL;
}

static struct known_object *load_link(list_t *link)
{
    /* Pairs with the release in point(). */
    return atomic_load_explicit(link, memory_order_acquire);
}

static void store_link(list_t *link, struct known_object *object)
{
    /* Pairs with the acquire in follow(). */
    atomic_store_explicit(link, object, memory_order_release);
}

static uintptr_t address_of(const struct known_object *object)
{
    /* Pairs with the release in add(), for a reader that found the record before it was reused. */
    return atomic_load_explicit(&object->address, memory_order_acquire);
}

static uint16_t tag_in(const struct known_object *object)
{
    return atomic_load_explicit(&object->tag, memory_order_relaxed);
}

/* A record that is removed meanwhile leads into some other list, so the walk must be bounded. */
struct known_object *object_peek(const volatile void *address, uint16_t tag)
{
    list_t *link = find_list((uintptr_t)address);

    for (int steps = 0; link && steps < MAX_PEEK_STEPS; steps++) {
        struct known_object *object = load_link(link);

        if (!object || (address_of(object) == (uintptr_t)address && tag_in(object) == tag))
            return object;
        link = &object->next;
    }
    return NULL;
}

/* Call this and add() with the shard locked. */
static struct known_object *search(uintptr_t address, uint16_t tag)
{
    list_t *list = find_list(address);
    struct known_object *object = list ? load_link(list) : NULL;

    while (object && (address_of(object) != address || (tag_in(object) & TAG_IDENTITY) != tag))
        object = load_link(&object->next);
    return object;
}

static struct known_object *add(struct shard *shard, uintptr_t address, uint16_t tag,
                                bool is_embedded)
{
    list_t *list = make_list(address);
    struct known_object *object = list ? load_link(&shard->free_list) : NULL;

    if (object)
        store_link(&shard->free_list, load_link(&object->next));
    else if (!list || !(object = arena_allocate(sizeof *object)))
        return NULL;
    if (object->details)
        *object->details = (struct details){0};
    atomic_store_explicit(&object->tag, tag, memory_order_relaxed);
    atomic_store_explicit(&object->waiter_count, 0, memory_order_relaxed);
    atomic_store_explicit(&object->serial, serial_make((const void *)address, is_embedded),
                          memory_order_relaxed);
    /* Pairs with the acquire in address_of(). */
    atomic_store_explicit(&object->address, address, memory_order_release);
    store_link(&object->next, load_link(list));
    store_link(list, object);
    return object;
}

struct known_object *object_find(const volatile void *address, uint16_t tag)
{
    struct shard *shard = shard_of((uintptr_t)address);

    if (!timed_lock(&shard->lock))
        return NULL;

    struct known_object *object = search((uintptr_t)address, tag);
    timed_unlock(&shard->lock);
    return object;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
struct known_object *object_get(const volatile void *address, uint16_t tag, uint64_t *embedded)
{
    struct shard *shard = shard_of((uintptr_t)address);

    while (timed_lock(&shard->lock)) {
        struct known_object *object = search((uintptr_t)address, tag);

        if (!object && (object = add(shard, (uintptr_t)address, tag, embedded != NULL)) && embedded)
            __atomic_store_n(embedded, object_serial(object), __ATOMIC_RELAXED);

        const uint64_t serial = object ? object_serial(object) : 0;
        const bool replaced =
            object && embedded && __atomic_load_n(embedded, __ATOMIC_RELAXED) != serial;
        timed_unlock(&shard->lock);
        if (!replaced)
            return object;
        object_forget(object, serial);
    }
    return NULL;
}

static uint64_t *embedded_serial_in(const struct known_object *object, void *lock)
{
    return (tag_in(object) & TAG_IDENTITY) == KIND_MUTEX ? mutex_spare_word(lock)
                                                         : rwlock_spare_word(lock);
}

bool object_is_stale(const struct known_object *object)
{
    const uint64_t serial = object_serial(object);
    void *lock = (void *)address_of(object);
    uint64_t embedded;

    if (!lock || !(serial & SERIAL_IS_EMBEDDED))
        return !lock;

    const struct iovec theirs = {embedded_serial_in(object, lock), sizeof embedded};
    if (process_vm_readv(gettid(), &(struct iovec){&embedded, sizeof embedded}, 1, &theirs, 1, 0) <
        0)
        return errno == EFAULT;
    return embedded != serial;
}

static void add_to_free_list(struct shard *shard, struct known_object *object)
{
    store_link(&object->next, load_link(&shard->free_list));
    store_link(&shard->free_list, object);
}

/* A record never changes shards, so any address that it has ever had gives the right one. */
void object_forget(struct known_object *object, uint64_t serial)
{
    const uintptr_t address = address_of(object);
    struct shard *shard = shard_of(address);

    if (!address || !serial || !timed_lock(&shard->lock))
        return;
    if (object_serial(object) != serial) {
        timed_unlock(&shard->lock);
        return;
    }

    if (serial & SERIAL_IS_EMBEDDED)
        embedded_serial_distrust((const void *)address);

    list_t *link = find_list(address_of(object));
    while (load_link(link) != object)
        link = &load_link(link)->next;
    store_link(link, load_link(&object->next));
    atomic_store_explicit(&object->address, 0, memory_order_relaxed);
    /*
     * This store and load pair with those in edges_admit_object(): either that finds the object
     * gone, or this finds it in the graph.
     */
    atomic_store_explicit(&object->serial, 0, memory_order_seq_cst);
    const bool is_in_graph = atomic_load_explicit(&object->is_in_graph, memory_order_seq_cst);
    if (!is_in_graph)
        add_to_free_list(shard, object);
    timed_unlock(&shard->lock);

    if (is_in_graph && edges_remove_all(object) && timed_lock(&shard->lock)) {
        add_to_free_list(shard, object);
        timed_unlock(&shard->lock);
    }
}

/* The next list from `*line` on that is not empty, or NULL if there is none up to `last`. */
static inline list_t *next_list(uint64_t *line, uint64_t last)
{
    while (*line <= last) {
        void *branch = child_at(in_root(*line));
        void *leaf = branch ? child_at(in_branch(branch, *line)) : NULL;
        const uint64_t end = *line | ((1U << (branch ? LEAF_BITS : LEAF_BITS + BRANCH_BITS)) - 1);

        for (uint64_t at = *line; leaf && at <= end && at <= last; at++) {
            if (load_link(in_leaf(leaf, at)))
                return in_leaf(leaf, *line = at);
        }
        *line = end + 1;
    }
    return NULL;
}

/*
 * No real mapping is larger than the tree covers, but a call that is about to fail may claim to be.
 */
static bool is_range(uintptr_t start, size_t size)
{
    return size && start + size > start &&
           !(line_of(size) >> (LEAF_BITS + BRANCH_BITS + ROOT_BITS));
}

bool objects_may_be_in(uintptr_t start, size_t size)
{
    uint64_t line = line_of(start);

    return is_range(start, size) && next_list(&line, line_of(start + size - 1));
}

/* Finds any object of the list that is in the range. Returns its serial, or 0 if there is none. */
static uint64_t pick_in_range(list_t *list, uint64_t line, uintptr_t start, size_t size,
                              struct known_object **object)
{
    struct shard *shard = shard_of((uintptr_t)(line << LINE_BITS));

    if (!timed_lock(&shard->lock))
        return 0;
    for (*object = load_link(list); *object && address_of(*object) - start >= size;)
        *object = load_link(&(*object)->next);

    const uint64_t serial = *object ? object_serial(*object) : 0;
    timed_unlock(&shard->lock);
    return serial;
}

void objects_forget_range(uintptr_t start, size_t size,
                          void (*last_look)(void *context, struct known_object *object),
                          void *context)
{
    uint64_t line = line_of(start);

    for (list_t *list;
         is_range(start, size) && (list = next_list(&line, line_of(start + size - 1)));) {
        struct known_object *object;
        const uint64_t serial = pick_in_range(list, line, start, size, &object);

        if (serial) {
            last_look(context, object);
            object_forget(object, serial);
        } else {
            line++;
        }
    }
}

struct details object_details(const volatile void *address, uint16_t tag)
{
    struct shard *shard = shard_of((uintptr_t)address);
    struct details details = {0};

    if (timed_lock(&shard->lock)) {
        const struct known_object *object = search((uintptr_t)address, tag);

        if (object && object->details)
            details = *object->details;
        timed_unlock(&shard->lock);
    }
    return details;
}

/*
 * Returns the details with `*shard` locked, or NULL if the object has gone or there is no memory.
 */
static struct details *lock_details(struct known_object *object, struct shard **shard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const uintptr_t address = address_of(object);

    *shard = shard_of(address);
    if (!address || !timed_lock(&(*shard)->lock))
        return NULL;
    if (object->details || (object->details = arena_allocate(sizeof *object->details)))
        return object->details;
    timed_unlock(&(*shard)->lock);
    return NULL;
}

void object_set_name(struct known_object *object, const char *name) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    struct shard *shard;
    struct details *details = lock_details(object, &shard);

    if (!details)
        return;
    (void)stpncpy(details->name, name, sizeof details->name - 1);
    timed_unlock(&shard->lock);
}

uint64_t object_count_events(struct known_object *object, uint64_t more,
                             const struct last_wake *wake) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    struct shard *shard;
    struct details *details = lock_details(object, &shard);

    if (!details)
        return UNKNOWN_COUNT;

    const uint64_t before = details->event_count;
    details->event_count += more;
    if (wake)
        details->wake = *wake;
    timed_unlock(&shard->lock);
    return before;
}

void objects_after_fork(void)
{
    for (size_t i = 0; i < 1 << SHARD_BITS; i++)
        shards[i].lock = (struct timed_lock){0};
}
