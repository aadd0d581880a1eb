#include "agent/explore/store_history.h"

#include "agent/explore/allocation.h"
#include "agent/explore/choice.h"
#include "agent/explore/explained_stack.h"
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/missing_order.h"
#include "agent/explore/polling.h"
#include "agent/explore/trace.h"
#include "agent/explore/virtual_time.h"

enum {
    MAX_STORES = 16, /* in one history. Older ones can no longer be read */
    /*
     * The language promises that a store becomes visible in a finite time. Here that is once loads
     * have passed it over this often, or once this many nanoseconds of virtual time have gone by.
     */
    MAX_MISSES = 16,
    MAX_DELAY = 1000000,
    LARGEST_ATOMIC = 16,
};

struct store {
    struct atomic_value value;
    struct vector_clock released; /* what a load that acquires it comes after */
    struct vector_clock seen;     /* `ordered` is each thread's first epoch to write or read it */
    struct store_origin origin;
    int64_t time;
    unsigned misses;
};

struct location {
    struct location *next;
    uintptr_t address;
    size_t size;
    uint32_t count;
    struct store *stores[MAX_STORES]; /* in modification order. There is always one */
    bool is_retired; /* some bytes have since been used with another size. The rest keep its release
                      */
};

static void free_store(struct store *store)
{
    clock_clear(&store->released);
    clock_clear(&store->seen);
    arena_free(store, sizeof *store);
}

static struct store *last_store(const struct location *location)
{
    return location->stores[location->count - 1];
}

/* If `released` is not NULL, it gets what the last stores of the dropped variables released. */
static void drop_overlapping(uintptr_t address, size_t size, struct vector_clock *released)
{
    for (uintptr_t at = address - address % LARGEST_ATOMIC; at < address + size;
         at += GRANULE_SIZE) {
        struct granule *granule = shadow_find(at);

        for (struct location **link = granule ? &granule->locations : NULL; link && *link;) {
            struct location *location = *link;

            if (location->address >= address + size ||
                address >= location->address + location->size) {
                link = &location->next;
                continue;
            }
            if (released)
                clock_join(released, &last_store(location)->released);
            if (released && location->size > size) {
                location->is_retired = true;
                link = &location->next;
                continue;
            }
            *link = location->next;
            while (location->count)
                free_store(location->stores[--location->count]);
            arena_free(location, sizeof *location);
        }
    }
}

void history_forget_granule(struct granule *granule, uintptr_t address, void *unused)
{
    (void)unused;
    granule->written = 0;
    if (granule->locations)
        drop_overlapping(address, GRANULE_SIZE, NULL);
}

static void mark_written(uintptr_t address, size_t size)
{
    for (uintptr_t at = address - address % GRANULE_SIZE; at < address + size; at += GRANULE_SIZE)
        shadow_at(at)->written |= granule_bytes(at, address, address + size);
}

void history_note_plain_write(uintptr_t address, size_t size)
{
    if (size > LARGEST_SHADOWED_ACCESS) {
        shadow_visit(address, size, history_forget_granule, NULL);
        return;
    }
    drop_overlapping(address, size, NULL);
    mark_written(address, size);
}

static struct location *find_location(const volatile void *address, size_t size)
{
    const struct granule *granule = shadow_find((uintptr_t)address);
    struct location *location = granule ? granule->locations : NULL;

    while (location && (location->address != (uintptr_t)address || location->size != size ||
                        location->is_retired))
        location = location->next;
    return location;
}

bool history_knows(const volatile void *address, size_t size)
{
    const struct location *location = find_location(address, size);

    return location && same_value(last_store(location)->value, value_at(address, size));
}

void history_acquire(const volatile void *address, size_t size)
{
    const struct location *location = find_location(address, size);
    const bool was_busy = thread_enter_scheduler();

    footprint_read(address, size);
    if (location)
        clock_join(&current_thread->clock, &last_store(location)->released);
    thread_set_in_scheduler(current_thread, was_busy);
}

/* Whether a write that was seen, or the variable's initializer, can account for its value. */
static bool has_known_writer(uintptr_t address, size_t size)
{
    const struct granule *granule = shadow_find(address);
    const uintptr_t start = address - address % GRANULE_SIZE;

    return (granule && (granule->written & granule_bytes(start, address, address + size))) ||
           instrumented_has_initializer(address);
}

/*
 * Returns the variable, whose value in real memory is `value`. A history begins again with that
 * value after a plain write, an access of another size, or a write by code that is not
 * instrumented. If only the last of these can account for the value, it is not known which thread
 * wrote it, so it counts as a release by any of them.
 */
static struct location *locate(const volatile void *address, size_t size, struct atomic_value value)
{
    struct location *location = find_location(address, size);

    footprint_read(address, size);
    footprint_read(STATE_OF_UNSEEN_CODE, 1);
    if (location && same_value(last_store(location)->value, value))
        return location;

    struct store *first = allocate_or_stop(sizeof *first);
    first->value = value;
    if (location || !same_value(value, (struct atomic_value){{0}}))
        hb_join_unseen_writers(&first->released,
                               location || !has_known_writer((uintptr_t)address, size));
    drop_overlapping((uintptr_t)address, size, &first->released);

    struct granule *granule = shadow_at((uintptr_t)address);
    location = allocate_or_stop(sizeof *location);
    *location = (struct location){granule->locations, (uintptr_t)address, size, 1, {first}, false};
    granule->locations = location;
    return location;
}

static bool is_visible(const struct store *store, const struct vector_clock *clock)
{
    for (uint32_t thread = 0; thread < store->seen.capacity; thread++) {
        const uint32_t epoch = store->seen.threads[thread].ordered;

        if (epoch && epoch <= clock_at(clock, thread).visible)
            return true;
    }
    return store->seen.seq_cst && store->seen.seq_cst <= clock->seq_cst;
}

static bool has_spread(const struct store *store)
{
    return (store->misses >= MAX_MISSES || virtual_now - store->time >= MAX_DELAY) &&
           !run_is_exact();
}

/* By coherence, an access cannot go behind a store that is visible to it. Returns its index. */
static uint32_t last_visible(const struct location *location, int order)
{
    uint32_t at = location->count - 1;

    for (; at > 0; at--) {
        const struct store *store = location->stores[at];

        if (has_spread(store) || is_visible(store, &current_thread->clock) ||
            (order == __ATOMIC_SEQ_CST && is_visible(store, hb_seq_cst_clock())))
            break;
    }
    return at;
}

static void mark_seen(struct store *store, int order)
{
    const uint32_t self = current_thread->number;

    if (!clock_at(&store->seen, self).ordered) {
        (void)clock_tick(&store->seen, self);
        store->seen.threads[self].ordered = thread_epoch(current_thread);
    }
    if (order == __ATOMIC_SEQ_CST)
        footprint_read(STATE_OF_SEQ_CST, 1);
    if (order == __ATOMIC_SEQ_CST && !store->seen.seq_cst)
        store->seen.seq_cst = hb_seq_cst_access();
}

static void read_store(const struct location *location, uint32_t at, int order)
{
    struct explored_thread *self = current_thread;
    struct store *store = location->stores[at];

    /* The first seq_cst load of a store hides the older ones from every later seq_cst load. */
    if (order == __ATOMIC_SEQ_CST && !store->seen.seq_cst && at > 0)
        footprint_order((const void *)location->address);
    mark_seen(store, order);
    clock_join(order_acquires(order) ? &self->clock : &self->at_acquire_fence, &store->released);
    missing_order_note_read(&store->origin, &store->released, order_acquires(order));
}

static void note_stale_read(const struct location *location, uint32_t at)
{
    trace_note_unseen_store(&location->stores[at + 1]->origin);
    location->stores[at + 1]->misses++;
    current_thread->has_read_stale = true;
}

struct atomic_value history_load(const volatile void *address, size_t size, int order)
{
    const struct location *location = locate(address, size, value_at(address, size));
    const uint32_t last = location->count - 1;
    const uint32_t older = polling_is_polled(address) ? 0 : last - last_visible(location, order);
    const uint32_t at = last - (older ? choose_option(OP_PICK_VALUE, older + 1) : 0);

    if (at < last)
        note_stale_read(location, at);
    read_store(location, at, order);
    return location->stores[at]->value;
}

/* Adds a store at index `at`, which is not 0. */
static struct store *insert(struct location *location, uint32_t at, struct atomic_value value,
                            int order)
{
    struct explored_thread *self = current_thread;
    struct store *store = allocate_or_stop(sizeof *store);

    *store = (struct store){value, .origin = {self, thread_epoch(self), .stack = explained_stack()},
                            .time = virtual_now};
    clock_join(&store->released, order_releases(order) ? &self->clock : &self->at_release_fence);
    hb_release_to_unseen_code(&store->released);
    mark_seen(store, order);
    mark_written(location->address, location->size);
    if (location->count == MAX_STORES) {
        free_store(location->stores[0]);
        for (uint32_t i = 1; i < at; i++)
            location->stores[i - 1] = location->stores[i];
        at--;
    } else {
        for (uint32_t i = location->count++; i > at; i--)
            location->stores[i] = location->stores[i - 1];
    }
    location->stores[at] = store;
    return store;
}

bool history_store(const volatile void *address, size_t size, struct atomic_value value, int order)
{
    struct location *location = locate(address, size, value_at(address, size));
    uint32_t places[MAX_STORES] = {location->count};
    uint32_t count = 1;

    /* No store may come just before a read-modify-write. */
    for (uint32_t at = location->count - 1, floor = last_visible(location, order); at > floor;
         at--) {
        if (!location->stores[at]->origin.is_modification)
            places[count++] = at;
    }

    footprint_write(address, size);

    const uint32_t choice = count > 1 ? choose_option(OP_PICK_PLACE, count) : 0;
    if (choice)
        trace_note_unseen_store(&location->stores[places[choice]]->origin);
    (void)insert(location, places[choice], value, order);
    return choice == 0;
}

uint32_t history_begin_modify(const volatile void *address, size_t size,
                              const struct modification *how, struct atomic_value *read)
{
    const struct location *location = locate(address, size, value_at(address, size));
    const uint32_t last = location->count - 1;
    const uint32_t floor_to_write = last_visible(location, how->order);
    const uint32_t floor_to_fail = last_visible(location, how->failure_order);
    uint32_t ages[MAX_STORES] = {0};
    uint32_t count = 1;

    /* If it writes, it comes just after the store that it reads. Only one operation can. */
    for (uint32_t at = polling_is_polled(address) ? 0 : last; at-- > 0;) {
        const bool fails = how->expected &&
                           !same_value(location->stores[at]->value, value_at(how->expected, size));

        if (fails ? at >= floor_to_fail
                  : at >= floor_to_write && !location->stores[at + 1]->origin.is_modification)
            ages[count++] = last - at;
    }

    const uint32_t age = ages[count > 1 ? choose_option(OP_PICK_VALUE, count) : 0];
    if (age)
        note_stale_read(location, last - age);
    *read = location->stores[last - age]->value;
    return age;
}

/* As in C++20, only a read-modify-write continues a release sequence. */
void history_end_modify(const volatile void *address, size_t size, uint32_t age,
                        struct atomic_value before, const struct atomic_value *after, int order)
{
    struct location *location = locate(address, size, age ? value_at(address, size) : before);
    /* A handler of a signal from outside may have made the history begin again. */
    const uint32_t at = age < location->count ? location->count - 1 - age : 0;
    struct vector_clock released = {0};

    read_store(location, at, order);
    if (!after)
        return;
    /* A loop that waits for a lock may keep exchanging it with the value that it has. */
    footprint_note(extent_at(address, size, true));
    if (!same_value(before, *after))
        footprint_write(address, size);

    clock_join(&released, &location->stores[at]->released); /* insert() may free that store */

    struct store *store = insert(location, at + 1, *after, order);
    store->origin.is_modification = true;
    clock_join(&store->released, &released);
    clock_clear(&released);
}
