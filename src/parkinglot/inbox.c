#include "parkinglot/inbox.h"

#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "platform/assert.h"
#include "platform/tsan.h"

/* What a cell holds when it has no waiter's ticket. A ticket is never issued twice. */
enum {
    CELL_FREE,
    CELL_BUSY, /* one thread is filling it or emptying it */
    FIRST_TICKET,
};

void sync_ticket_issue(struct sync_waiter *waiter)
{
    struct sync_bucket *bucket = sync_bucket_of(sync_node_key(&waiter->node).address);

    sync_table_reset_if_forked();
    sync_bucket_mark_used(bucket);
    waiter->ticket = FIRST_TICKET + SYNC_IMPL_FETCH_ADD(&bucket->tickets, 1, RELAXED);
}

uint64_t sync_ticket_bound(const volatile void *address)
{
    return FIRST_TICKET + SYNC_IMPL_LOAD(&sync_bucket_of(address)->tickets, RELAXED);
}

static struct sync_cell *reserve_cell(struct sync_bucket *bucket)
{
    for (struct sync_cell *cell = bucket->inbox; cell < bucket->inbox + SYNC_INBOX_SIZE; cell++) {
        uint64_t expected = CELL_FREE;

        /* Pairs with the release in free_cell(). */
        if (SYNC_IMPL_CAS(&cell->ticket, &expected, CELL_BUSY, ACQUIRE, RELAXED))
            return cell;
    }
    return NULL;
}

static void free_cell(struct sync_cell *cell)
{
    /* Pairs with the acquires in reserve_cell() and ticket_in(). */
    SYNC_IMPL_STORE(&cell->ticket, CELL_FREE, RELEASE);
}

bool sync_inbox_post(struct sync_waiter *waiter, bool alone)
{
    const sync_park_key_t key = sync_node_key(&waiter->node);
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_cell *cell = waiter->node.priority ? NULL : reserve_cell(bucket);

    SYNC_ASSERT(waiter->ticket >= FIRST_TICKET && !waiter->node.queued);
    if (!cell)
        return false;
    if (waiter->node.armed &&
        !sync_slot_add_tag(key.address, (size_t)(cell - bucket->inbox), alone)) {
        free_cell(cell);
        return false;
    }
    waiter->cell = cell;
    /* These pair with the acquires of the key in ticket_in(). */
    SYNC_IMPL_STORE(&cell->address, (uintptr_t)key.address, RELEASE);
    SYNC_IMPL_STORE(&cell->kind, key.kind, RELEASE);
    SYNC_IMPL_STORE(&cell->waiter, (uintptr_t)waiter, RELAXED);
    SYNC_TELL_TSAN_RELEASE(cell);
    /* Pairs with the acquire of the ticket in ticket_in(). */
    SYNC_IMPL_STORE(&cell->ticket, waiter->ticket, RELEASE);
    return true;
}

/* Returns the cell's waiter, or NULL if the cell no longer has that ticket. */
static struct sync_waiter *take_cell(struct sync_cell *cell, uint64_t ticket)
{
    /*
     * The caller has posted this ticket itself, or has acquired it in ticket_in(). The release
     * pairs with that acquire: a semaphore's waiter that finds the one ahead of it gone no longer
     * stands by for it, and so must see the permit that woke it.
     */
    if (!SYNC_IMPL_CAS(&cell->ticket, &ticket, CELL_BUSY, RELEASE, RELAXED))
        return NULL;
    SYNC_TELL_TSAN_ACQUIRE(cell);
    return (struct sync_waiter *)SYNC_IMPL_LOAD(&cell->waiter, RELAXED);
}

static void empty_cell(struct sync_bucket *bucket, struct sync_cell *cell, bool armed)
{
    if (armed)
        sync_slot_remove_tag((size_t)(bucket - sync_buckets), (size_t)(cell - bucket->inbox));
    free_cell(cell);
}

bool sync_inbox_withdraw(struct sync_waiter *waiter)
{
    if (!waiter->cell || !take_cell(waiter->cell, waiter->ticket))
        return false;
    empty_cell(sync_bucket_of(sync_node_key(&waiter->node).address), waiter->cell,
               waiter->node.armed);
    return true;
}

/* The ticket of the cell's waiter, if it has one on this key, and otherwise 0. NULL is any key. */
static uint64_t ticket_in(const struct sync_cell *cell, const sync_park_key_t *key)
{
    /* Pairs with the releases in sync_inbox_post(), take_cell() and free_cell(). */
    const uint64_t ticket = SYNC_IMPL_LOAD(&cell->ticket, ACQUIRE);

    if (ticket < FIRST_TICKET)
        return 0;
    /*
     * The cell may have been reused since, after its waiter was moved to a queue. If we read the
     * new key, these acquires make sure that we also see that queue, or its bucket locked.
     */
    if (key && (SYNC_IMPL_LOAD(&cell->address, ACQUIRE) != (uintptr_t)key->address ||
                SYNC_IMPL_LOAD(&cell->kind, ACQUIRE) != key->kind))
        return 0;
    return ticket;
}

/* The cell with the lowest ticket below *bound, which it lowers to that ticket. NULL if none. */
static struct sync_cell *oldest_cell(struct sync_bucket *bucket, const sync_park_key_t *key,
                                     uint64_t *bound)
{
    struct sync_cell *oldest = NULL;

    for (struct sync_cell *cell = bucket->inbox; cell < bucket->inbox + SYNC_INBOX_SIZE; cell++) {
        const uint64_t ticket = ticket_in(cell, key);

        if (ticket && ticket < *bound) {
            *bound = ticket;
            oldest = cell;
        }
    }
    return oldest;
}

bool sync_inbox_dequeue(sync_park_key_t key, uint64_t bound, struct sync_waiter **dequeued)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);

    *dequeued = NULL;
    if (sync_table_is_inherited())
        return true;
    while (!*dequeued) {
        uint64_t ticket = bound;
        struct sync_cell *cell = oldest_cell(bucket, &key, &ticket);

        /*
         * This comes after the search. A waiter that is moved from the inbox to its queue meanwhile
         * is then seen in one place or the other.
         */
        if (sync_queue_may_exist(key))
            return false;
        if (!cell)
            return true;
        *dequeued = take_cell(cell, ticket);
        if (*dequeued)
            empty_cell(bucket, cell, (*dequeued)->node.armed);
    }
    return true;
}

size_t sync_inbox_count(sync_park_key_t key)
{
    const struct sync_cell *inbox = sync_bucket_of(key.address)->inbox;
    size_t count = 0;

    for (size_t i = 0; i < SYNC_INBOX_SIZE; i++)
        count += ticket_in(&inbox[i], &key) != 0;
    return count;
}

void sync_inbox_move_to_queues(struct sync_bucket *bucket)
{
    SYNC_ASSERT(sync_bucket_is_held(bucket));
    for (;;) {
        uint64_t ticket = SYNC_ANY_TICKET;
        struct sync_cell *cell = oldest_cell(bucket, NULL, &ticket);

        if (!cell)
            return;

        struct sync_waiter *waiter = take_cell(cell, ticket);
        if (!waiter)
            continue;
        (void)sync_queue_append(&waiter->node);
        /* Show the queue in the slot before removing the tag, so that wakers never see neither. */
        if (waiter->node.armed)
            sync_slot_publish((size_t)(bucket - sync_buckets));
        empty_cell(bucket, cell, waiter->node.armed);
    }
}
