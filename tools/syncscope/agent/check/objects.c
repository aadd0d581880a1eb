#include "agent/check/objects.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/check/order.h"
#include "agent/glibc.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

/* Addresses of more than 48 bits share the lists of lower ones. */
enum {
    LINE_BITS = 6, /* a list has the objects of so many bytes */
    LEAF_BITS = 10,
    BRANCH_BITS = 14,
    ROOT_BITS = 18,
    SHARD_BITS = 6,
    LONGEST_PEEK = 64,
    SERIAL_STAMPED = 2,
};

typedef struct known_object *_Atomic list_t;

/* Of branches, which are arrays of leaves, which are arrays of lists. None is ever freed. */
static void *_Atomic root[1 << ROOT_BITS];

/*
 * A shard's lock covers changes to its lists, and the details of their objects. Each change is one
 * store, so a reader with no lock, and a child of fork, always find whole lists.
 */
static struct shard {
    _Alignas(64) struct timed_lock guard;
    struct known_object *_Atomic spares;
} shards[1 << SHARD_BITS];

static _Atomic uint64_t serials;

uint64_t serial_salt;
_Atomic uint64_t doubted_stamps[(1 << DOUBT_BITS) / 64];

void stamp_doubt(const volatile void *address)
{
    const size_t bit = sync_impl_hash(address, DOUBT_BITS);

    if (!stamp_is_doubted(address))
        atomic_fetch_or_explicit(&doubted_stamps[bit / 64], UINT64_C(1) << bit % 64,
                                 memory_order_relaxed);
}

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

static struct known_object *follow(list_t *link)
{
    /* Pairs with the release in point(). */
    return atomic_load_explicit(link, memory_order_acquire);
}

static void point(list_t *link, struct known_object *object)
{
    /* Pairs with the acquire in follow(). */
    atomic_store_explicit(link, object, memory_order_release);
}

static uintptr_t address_of(const struct known_object *object)
{
    /* Pairs with the release in add(), for a reader that reached the record in its former life. */
    return atomic_load_explicit(&object->address, memory_order_acquire);
}

static uint16_t tag_in(const struct known_object *object)
{
    return atomic_load_explicit(&object->tag, memory_order_relaxed);
}

/* A record that is removed under us leads into some other list, so the walk has a bound. */
struct known_object *object_peek(const volatile void *address, uint16_t tag)
{
    list_t *link = find_list((uintptr_t)address);

    for (int steps = 0; link && steps < LONGEST_PEEK; steps++) {
        struct known_object *object = follow(link);

        if (!object || (address_of(object) == (uintptr_t)address && tag_in(object) == tag))
            return object;
        link = &object->next;
    }
    return NULL;
}

/* With the shard locked, as are the next two. */
static struct known_object *search(uintptr_t address, uint16_t tag)
{
    list_t *list = find_list(address);
    struct known_object *object = list ? follow(list) : NULL;

    while (object && (address_of(object) != address || (tag_in(object) & TAG_IDENTITY) != tag))
        object = follow(&object->next);
    return object;
}

/* Both steps can be undone, so no two of the first 2^40 are equal. */
static uint64_t next_serial(uintptr_t address, bool stamped)
{
    const uint64_t count = atomic_fetch_add_explicit(&serials, 1, memory_order_relaxed);
    const uint64_t own_bits = UINT64_MAX << (SERIAL_ADDRESS_BITS + 2);
    const uint64_t spread = count * UINT64_C(0x9e3779b97f4a7c15) << (SERIAL_ADDRESS_BITS + 2);

    return ((spread ^ spread >> 20) & own_bits) | serial_bits_of((const void *)address) |
           (stamped ? SERIAL_STAMPED : 0);
}

static struct known_object *add(struct shard *shard, uintptr_t address, uint16_t tag, bool stamped)
{
    list_t *list = make_list(address);
    struct known_object *object = list ? follow(&shard->spares) : NULL;

    if (object)
        point(&shard->spares, follow(&object->next));
    else if (!list || !(object = arena_allocate(sizeof *object)))
        return NULL;
    if (object->details)
        *object->details = (struct details){0};
    atomic_store_explicit(&object->tag, tag, memory_order_relaxed);
    atomic_store_explicit(&object->number, 0, memory_order_relaxed);
    atomic_store_explicit(&object->serial, next_serial(address, stamped), memory_order_relaxed);
    /* Pairs with the acquire in address_of(). */
    atomic_store_explicit(&object->address, address, memory_order_release);
    point(&object->next, follow(list));
    point(list, object);
    return object;
}

struct known_object *object_find(const volatile void *address, uint16_t tag)
{
    struct shard *shard = shard_of((uintptr_t)address);

    if (!timed_lock(&shard->guard))
        return NULL;

    struct known_object *object = search((uintptr_t)address, tag);
    timed_unlock(&shard->guard);
    return object;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
struct known_object *object_get(const volatile void *address, uint16_t tag, uint64_t *stamp)
{
    struct shard *shard = shard_of((uintptr_t)address);

    while (timed_lock(&shard->guard)) {
        struct known_object *object = search((uintptr_t)address, tag);

        if (!object && (object = add(shard, (uintptr_t)address, tag, stamp != NULL)) && stamp)
            __atomic_store_n(stamp, object_serial(object), __ATOMIC_RELAXED);

        const uint64_t serial = object ? object_serial(object) : 0;
        const bool replaced = object && stamp && __atomic_load_n(stamp, __ATOMIC_RELAXED) != serial;
        timed_unlock(&shard->guard);
        if (!replaced)
            return object;
        object_forget(object, serial);
    }
    return NULL;
}

static uint64_t *stamp_in(const struct known_object *object, void *lock)
{
    return (tag_in(object) & TAG_IDENTITY) == KIND_MUTEX ? mutex_spare_word(lock)
                                                         : rwlock_spare_word(lock);
}

bool object_is_stale(const struct known_object *object)
{
    const uint64_t serial = object_serial(object);
    void *lock = (void *)address_of(object);
    uint64_t stamp;

    if (!lock || !(serial & SERIAL_STAMPED))
        return !lock;

    const struct iovec theirs = {stamp_in(object, lock), sizeof stamp};
    if (process_vm_readv(gettid(), &(struct iovec){&stamp, sizeof stamp}, 1, &theirs, 1, 0) < 0)
        return errno == EFAULT;
    return stamp != serial;
}

static void keep_spare(struct shard *shard, struct known_object *object)
{
    point(&object->next, follow(&shard->spares));
    point(&shard->spares, object);
}

/* A record stays with one shard for good, so any address that it has had names the right one. */
void object_forget(struct known_object *object, uint64_t serial)
{
    const uintptr_t address = address_of(object);
    struct shard *shard = shard_of(address);

    if (!address || !serial || !timed_lock(&shard->guard))
        return;
    if (object_serial(object) != serial) {
        timed_unlock(&shard->guard);
        return;
    }

    if (serial & SERIAL_STAMPED)
        stamp_doubt((const void *)address);

    list_t *link = find_list(address_of(object));
    while (follow(link) != object)
        link = &follow(link)->next;
    point(link, follow(&object->next));
    atomic_store_explicit(&object->address, 0, memory_order_relaxed);
    /*
     * These two pair with the two in order.c's enrol(): it finds the object gone, or we its mark.
     */
    atomic_store_explicit(&object->serial, 0, memory_order_seq_cst);
    const bool ordered = atomic_load_explicit(&object->ordered, memory_order_seq_cst);
    if (!ordered)
        keep_spare(shard, object);
    timed_unlock(&shard->guard);

    if (ordered && order_forget(object) && timed_lock(&shard->guard)) {
        keep_spare(shard, object);
        timed_unlock(&shard->guard);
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
            if (follow(in_leaf(leaf, at)))
                return in_leaf(leaf, *line = at);
        }
        *line = end + 1;
    }
    return NULL;
}

/* No mapping is larger than the tree, but a call that fails may say so. */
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

/* Any one of the list's objects that is in the range. Returns its serial, or 0. */
static uint64_t pick(list_t *list, uint64_t line, uintptr_t start, size_t size,
                     struct known_object **object)
{
    struct shard *shard = shard_of((uintptr_t)(line << LINE_BITS));

    if (!timed_lock(&shard->guard))
        return 0;
    for (*object = follow(list); *object && address_of(*object) - start >= size;)
        *object = follow(&(*object)->next);

    const uint64_t serial = *object ? object_serial(*object) : 0;
    timed_unlock(&shard->guard);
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
        const uint64_t serial = pick(list, line, start, size, &object);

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

    if (timed_lock(&shard->guard)) {
        const struct known_object *object = search((uintptr_t)address, tag);

        if (object && object->details)
            details = *object->details;
        timed_unlock(&shard->guard);
    }
    return details;
}

/* NULL if it has gone, or there is no memory. Otherwise the shard is left locked. */
static struct details *lock_details(struct known_object *object, struct shard **shard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const uintptr_t address = address_of(object);

    *shard = shard_of(address);
    if (!address || !timed_lock(&(*shard)->guard))
        return NULL;
    if (object->details || (object->details = arena_allocate(sizeof *object->details)))
        return object->details;
    timed_unlock(&(*shard)->guard);
    return NULL;
}

void object_set_name(struct known_object *object, const char *name) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    struct shard *shard;
    struct details *details = lock_details(object, &shard);

    if (!details)
        return;
    (void)stpncpy(details->name, name, sizeof details->name - 1);
    timed_unlock(&shard->guard);
}

uint64_t object_count(struct known_object *object, uint64_t more, const struct last_wake *wake)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    struct shard *shard;
    struct details *details = lock_details(object, &shard);

    if (!details)
        return UNKNOWN_COUNT;

    const uint64_t before = details->count;
    details->count += more;
    if (wake)
        details->wake = *wake;
    timed_unlock(&shard->guard);
    return before;
}

void objects_after_fork(void)
{
    for (size_t i = 0; i < 1 << SHARD_BITS; i++)
        shards[i].guard = (struct timed_lock){0};
}
