#include "agent/explore/buffers.h"

#include <sync/impl/slot.h>

#include "agent/explore/genuine.h"
#include "agent/explore/hooks.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/trace.h"
#include "agent/stack.h"

enum {
    MAX_BUFFERED = 64, /* in all threads */
    WRITTEN_BITS = 15,
    /* A thread that counts its polls does not seem to be polling. */
    MAX_STALE_READS = 16,
};

/*
 * Oldest first. All those that overlap one place are of one thread. An entry of size 0 is no store,
 * but marks where among its stores the thread released that address.
 */
static struct buffered {
    const struct explored_thread *actor;
    uintptr_t address;
    size_t size;
    uint64_t before, after;
    const struct stack *stack; /* or NULL */
    unsigned stale_reads;
} stores[MAX_BUFFERED];
static size_t store_count;

/* The thread's stores before `end`. */
static void drain_to(const struct explored_thread *actor, size_t end)
{
    size_t kept = 0;

    for (size_t at = 0; at < store_count; at++) {
        if (at >= end || (actor && stores[at].actor != actor))
            stores[kept++] = stores[at];
    }
    store_count = kept;
}

void buffers_drain(const struct explored_thread *actor)
{
    drain_to(actor, store_count);
}

bool buffers_hold(const struct explored_thread *actor)
{
    for (size_t at = 0; at < store_count; at++) {
        if (stores[at].actor == actor && stores[at].size)
            return true;
    }
    return false;
}

static bool overlaps(const struct buffered *store, const volatile void *address, size_t size)
{
    return store->size && store->address < (uintptr_t)address + size &&
           (uintptr_t)address < store->address + store->size;
}

/* Makes all stores to those bytes visible, but for those of `spared`, which may be NULL. */
static void drain_place(const volatile void *address, size_t size,
                        const struct explored_thread *spared)
{
    for (size_t at = store_count; at-- > 0;) {
        if (stores[at].actor != spared && overlaps(&stores[at], address, size)) {
            drain_to(stores[at].actor, at + 1);
            at = store_count;
        }
    }
}

static uint64_t value_at(const volatile void *address, size_t size)
{
    switch (size) {
    case 1:
        return *(const volatile uint8_t *)address;
    case 2:
        return *(const volatile uint16_t *)address;
    case 4:
        return *(const volatile uint32_t *)address;
    default:
        return *(const volatile uint64_t *)address;
    }
}

/* Whether the thread has looked here before, with no change of its own since. */
static bool is_polling(const volatile void *address)
{
    for (uint32_t i = 0; i < this_actor->look_count && i < RECENT_STEPS; i++) {
        if (this_actor->looks[i].address == address)
            return this_actor->looks[i].times % 4 == 0;
    }
    return false;
}

/* Uninstrumented code may have written there since, and then the old value is no longer to be had.
 */
uint64_t buffers_load(const volatile void *address, size_t size)
{
    const uint64_t present = value_at(address, size);
    struct buffered *oldest = NULL;
    bool can_be_stale = true;
    uint64_t newest = present;

    for (struct buffered *store = stores; store < stores + store_count; store++) {
        if (store->actor == this_actor || !overlaps(store, address, size))
            continue;
        oldest = oldest ? oldest : store;
        can_be_stale &= store->address == (uintptr_t)address && store->size == size;
        newest = store->after;
    }
    if (!oldest)
        return present;
    can_be_stale &= newest == present;
    if (can_be_stale && oldest->before == present)
        return present;
    if (can_be_stale && !is_polling(address) && oldest->stale_reads++ < MAX_STALE_READS &&
        scheduler_pick(OP_PICK_VALUE, 2)) {
        story_note_unseen_store(oldest->actor, oldest->stack);
        this_actor->has_read_stale = true;
        return oldest->before;
    }
    drain_place(address, size, this_actor);
    return present;
}

/* Two addresses may share a bit, but not often. */
typedef uint8_t address_set_t[(1 << WRITTEN_BITS) / 8];

/* The atomics that instrumented code has written, and those that it has used in any way. */
static address_set_t written, used;

static bool contains(const address_set_t set, const volatile void *address)
{
    const size_t hash = sync_impl_hash(address, WRITTEN_BITS);

    return set[hash / 8] >> hash % 8 & 1;
}

/* Returns whether it was there already. */
static bool add(address_set_t set, const volatile void *address)
{
    const size_t hash = sync_impl_hash(address, WRITTEN_BITS);
    const bool was = contains(set, address);

    set[hash / 8] |= (uint8_t)(1U << hash % 8);
    return was;
}

bool buffers_undo_stale_read(const uint32_t *futex)
{
    const bool is_suspect = this_actor->has_read_stale && *futex && !contains(used, futex);

    this_actor->has_read_stale = false;
    if (is_suspect)
        buffers_drain(NULL);
    return is_suspect;
}

/* Returns whether the thread is under control. */
static bool come_to(enum operation operation, const volatile void *address)
{
    if (!scheduler_controls())
        return false;
    stage.control->result.is_deep = true;
    if (operation >= OP_LOAD)
        (void)add(used, address);
    scheduler_point(operation, address);
    return true;
}

void syncscope_explore_access(const volatile void *address, size_t size, bool writes)
{
    if (!come_to(writes ? OP_WRITE : OP_READ, address))
        return;
    drain_place(address, size, writes ? NULL : this_actor);
    if (writes && !stack_is_own(address))
        scheduler_note_progress();
}

bool syncscope_explore_load(const volatile void *address, size_t size, int order, uint64_t *value)
{
    if (!come_to(OP_LOAD, address))
        return false;
    *value = buffers_load(address, size);
    /* Code that we do not see has released it, as libstdc++ does the guard of a static. */
    if (order != __ATOMIC_RELAXED && *value && !add(written, address))
        buffers_drain(NULL);
    return true;
}

static void append(struct buffered entry)
{
    if (store_count == MAX_BUFFERED)
        drain_to(stores[0].actor, 1);
    stores[store_count++] = entry;
}

void syncscope_explore_release(const volatile void *address)
{
    if (scheduler_controls() && buffers_hold(this_actor))
        append((struct buffered){this_actor, .address = (uintptr_t)address});
}

void syncscope_explore_acquire(const volatile void *address)
{
    for (size_t at = scheduler_controls() ? store_count : 0; at-- > 0;) {
        if (!stores[at].size && stores[at].address == (uintptr_t)address &&
            stores[at].actor != this_actor) {
            drain_to(stores[at].actor, at + 1);
            at = store_count;
        }
    }
}

static void note_store(const volatile void *address, size_t size, uint64_t before, uint64_t after,
                       int order)
{
    if (after != before) {
        scheduler_note_progress();
        (void)add(written, address);
    }
    if (order == __ATOMIC_SEQ_CST) {
        buffers_drain(this_actor);
        return;
    }
    append(
        (struct buffered){this_actor, (uintptr_t)address, size, before, after, story_stack(), 0});
}

void syncscope_explore_store(const volatile void *address, size_t size, uint64_t value, int order)
{
    if (!come_to(OP_STORE, address))
        return;
    drain_place(address, size, this_actor);
    note_store(address, size, value_at(address, size), value, order);
}

void syncscope_explore_modify(const volatile void *address, size_t size)
{
    if (come_to(OP_MODIFY, address))
        drain_place(address, size, this_actor);
}

/* As in C11 and on Arm, its store is buffered like any other. On x86 it would be a fence. */
void syncscope_explore_modified(const volatile void *address, size_t size, uint64_t before,
                                int order)
{
    if (scheduler_controls())
        note_store(address, size, before, value_at(address, size), order);
}

/* The weaker fences order nothing that is not in order already. */
void syncscope_explore_fence(int order)
{
    if (order == __ATOMIC_SEQ_CST && come_to(OP_FENCE, NULL))
        buffers_drain(this_actor);
}

/* An allocator orders a block's last use before its next. */
static void drain_and_free(void *block)
{
    if (scheduler_controls())
        buffers_drain(this_actor);
    GENUINE(free)(block);
}

void simulate_allocator(void)
{
    STAND_IN(free, drain_and_free);
}
