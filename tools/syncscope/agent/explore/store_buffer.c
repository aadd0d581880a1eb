/*
 * A thread's atomic stores become visible to other threads in program order, but perhaps late.
 * Nothing else is reordered.
 *
 * An entry keeps the value from before its store, and another thread's atomic load may be given
 * that value. To *drain* a store is to drop its entry, after which every thread sees the store.
 */
#include "agent/explore/store_buffer.h"

#include "agent/explore/atomic_value.h"
#include "agent/explore/choice.h"
#include "agent/explore/explained_stack.h"
#include "agent/explore/polling.h"
#include "agent/explore/trace.h"

enum {
    MAX_BUFFERED = 64, /* in all threads together */
    /*
     * A store becomes visible after this many stale reads. Otherwise a loop that counts its
     * iterations, and so is not recognized as polling, might never see it.
     */
    MAX_STALE_READS = 16,
};

/*
 * The buffers of all threads, oldest entry first. All the entries that overlap one byte belong to
 * one thread. An entry of size 0 is not a store: it marks where in its sequence of stores the
 * thread released that address.
 */
static struct buffered_store {
    const struct explored_thread *thread;
    uintptr_t address;
    size_t size;
    uint64_t before, after;
    const struct stack *stack; /* for the report, or NULL */
    unsigned stale_reads;
} stores[MAX_BUFFERED];
static size_t store_count;

/* Drains the thread's entries whose index is below `end`. */
static void drain(const struct explored_thread *thread, size_t end)
{
    size_t kept = 0;

    for (size_t at = 0; at < store_count; at++) {
        if (at >= end || stores[at].thread != thread)
            stores[kept++] = stores[at];
    }
    store_count = kept;
}

static bool overlaps(const struct buffered_store *store, const volatile void *address, size_t size)
{
    return store->size && store->address < (uintptr_t)address + size &&
           (uintptr_t)address < store->address + store->size;
}

/*
 * Drains every store to those bytes, and with it the earlier stores of its thread. The stores of
 * `except`, which may be NULL, are left.
 */
static void drain_location(const volatile void *address, size_t size,
                           const struct explored_thread *except)
{
    for (size_t at = store_count; at-- > 0;) {
        if (stores[at].thread != except && overlaps(&stores[at], address, size)) {
            drain(stores[at].thread, at + 1);
            at = store_count;
        }
    }
}

static void append(struct buffered_store entry)
{
    if (store_count == MAX_BUFFERED)
        drain(stores[0].thread, 1);
    stores[store_count++] = entry;
}

/*
 * Returns another thread's oldest buffered store to those bytes, if the value before it can still
 * be read. It cannot if the stores differ from the load in size or address, or if uninstrumented
 * code has written there since, which shows in that memory no longer has the last buffered value.
 */
static struct buffered_store *find_hidable_store(const volatile void *address, size_t size,
                                                 uint64_t newest)
{
    struct buffered_store *oldest = NULL;
    const struct buffered_store *last = NULL;

    for (struct buffered_store *store = stores; store < stores + store_count; store++) {
        if (store->thread == current_thread || !overlaps(store, address, size))
            continue;
        if (store->address != (uintptr_t)address || store->size != size)
            return NULL;
        if (!oldest)
            oldest = store;
        last = store;
    }
    return last && last->after == newest ? oldest : NULL;
}

/* A plain store is never buffered, so even the thread's own earlier stores there must drain. */
void store_buffer_access(const volatile void *address, size_t size, bool writes)
{
    drain_location(address, size, writes ? NULL : current_thread);
}

uint64_t store_buffer_load(const volatile void *address, size_t size)
{
    const uint64_t newest = value_at(address, size).words[0];
    struct buffered_store *store = find_hidable_store(address, size, newest);
    /* Both values are the same, so the load proves nothing and the stores can stay buffered. */
    if (store && store->before == newest)
        return newest;
    if (store && !polling_is_polled(address) && store->stale_reads++ < MAX_STALE_READS &&
        choose_option(OP_PICK_VALUE, 2)) {
        trace_note_unseen_store(&(struct store_origin){store->thread, .stack = store->stack});
        current_thread->has_read_stale = true;
        return store->before;
    }
    drain_location(address, size, current_thread);
    return newest;
}

void store_buffer_store(const volatile void *address, size_t size, uint64_t before, uint64_t after,
                        int order)
{
    drain_location(address, size, current_thread);
    if (order == __ATOMIC_SEQ_CST)
        drain(current_thread, store_count);
    else
        append((struct buffered_store){current_thread, (uintptr_t)address, size, before, after,
                                       .stack = explained_stack()});
}

void store_buffer_drain(void)
{
    drain(current_thread, store_count);
}

void store_buffer_drain_all(void)
{
    store_count = 0;
}

bool store_buffer_has_stores(void)
{
    for (size_t at = 0; at < store_count; at++) {
        if (stores[at].thread == current_thread && stores[at].size)
            return true;
    }
    return false;
}

void store_buffer_release(const volatile void *address)
{
    if (store_buffer_has_stores())
        append((struct buffered_store){current_thread, .address = (uintptr_t)address});
}

void store_buffer_acquire(const volatile void *address)
{
    for (size_t at = store_count; at-- > 0;) {
        if (!stores[at].size && stores[at].address == (uintptr_t)address &&
            stores[at].thread != current_thread) {
            drain(stores[at].thread, at + 1);
            at = store_count;
        }
    }
}
