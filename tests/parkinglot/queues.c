/* The table itself, with waiters that are only nodes: no threads, and so any number of them. */
#include <stdlib.h>
#include <sys/mman.h>

#include "parkinglot/bucket.h"
#include "parkinglot/park.h"
#include "support/slots.h"
#include "tests/harness/harness.h"

enum {
    KEYS = 6,
    NODES = 40,
    CROWD = 5000,
};

static uint8_t pool[SLOT_POOL_SIZE];

/* Three addresses of one slot, with two kinds each. */
static sync_park_key_t key_at(size_t index)
{
    uint8_t *address = pool;

    for (size_t i = 0; i < index / 2; i++)
        address = next_in_slot(pool, address + 1, pool + sizeof pool);
    return sync_park_key(address, (uint32_t)index % 2);
}

TEST(buckets_share_no_cache_line)
{
    assert_int_equal(sizeof(struct sync_bucket) % 64, 0);
    assert_int_equal((uintptr_t)sync_buckets % 64, 0);
}

TEST(neighbouring_bytes_and_common_strides_spread_over_the_slots)
{
    for (uintptr_t stride = 1; stride <= (uintptr_t)1 << 20; stride *= 2) {
        bool used[SYNC_SLOT_COUNT] = {false};
        size_t distinct = 0;

        for (uintptr_t i = 0; i < 64; i++) {
            const size_t slot = sync_slot_of((void *)(0x10000000 + i * stride));

            distinct += !used[slot];
            used[slot] = true;
        }
        assert_in_range(distinct, 60, 64);
    }
}

/* A seeded walk of appends and removals, against the order of arrival kept in `arrivals`. */
TEST(queues_in_one_slot_keep_their_members_and_order)
{
    static struct sync_node nodes[NODES];
    uintptr_t arrivals[NODES] = {0};
    sync_park_key_t keys[KEYS];
    size_t lengths[KEYS] = {0};
    size_t key_of[NODES] = {0};
    uint64_t seed = 2026;
    sigset_t mask;

    for (size_t k = 0; k < KEYS; k++)
        keys[k] = key_at(k);
    sync_bucket_lock(sync_bucket_of(pool), &mask);
    for (uintptr_t step = 1; step <= 20000 + NODES; step++) {
        const size_t n = step > 20000 ? step - 20001 : next_random(&seed) % NODES;

        if (nodes[n].queued) {
            const bool more = sync_queue_remove(&nodes[n]) != NULL;

            assert_int_equal(more, --lengths[key_of[n]] > 0);
        } else if (step <= 20000) {
            key_of[n] = next_random(&seed) % KEYS;
            sync_node_init(&nodes[n], keys[key_of[n]], false);
            arrivals[n] = step;
            assert_int_equal(sync_queue_append(&nodes[n]), lengths[key_of[n]]++ == 0);
        }
        for (size_t k = 0; k < KEYS; k++) {
            const struct sync_node *first = sync_queue_first(keys[k]);
            uintptr_t arrival = 0;
            size_t length = 0;

            for (const struct sync_node *w = first; w; w = sync_queue_next(first, w), length++) {
                assert_true(key_of[w - nodes] == k && arrivals[w - nodes] > arrival);
                arrival = arrivals[w - nodes];
            }
            assert_int_equal(length, lengths[k]);
        }
    }
    sync_bucket_unlock(sync_bucket_of(pool), &mask);
}

/* Each letter of `order` is a node, by its index. */
static void assert_order(sync_park_key_t key, const struct sync_node *nodes, const char *order)
{
    const struct sync_node *first = sync_queue_first(key);
    char found[NODES + 1] = "", *end = found;

    for (const struct sync_node *node = first; node; node = sync_queue_next(first, node)) {
        assert_ptr_equal(node->next->prev, node);
        *end++ = (char)('a' + (node - nodes));
    }
    assert_string_equal(found, order);
}

/* The queue is between two others on the chain, which a new first node must keep whole. */
TEST(a_node_queues_ahead_of_those_with_a_lower_priority)
{
    static const struct {
        bool (*insert)(struct sync_node *node);
        uint8_t priority;
        const char *order;
    } steps[] = {
        {sync_queue_append, 0, "a"},
        {sync_queue_append, 2, "ba"},
        {sync_queue_append, 1, "bca"},
        {sync_queue_append, 1, "bcda"},
        {sync_queue_append, 2, "becda"},
        {sync_queue_append, 0, "becdaf"},
        {sync_queue_insert_second, 2, "bgecdaf"},
        {sync_queue_insert_second, 1, "bgehcdaf"},
        {sync_queue_insert_second, 0, "bgehcdiaf"},
        {sync_queue_insert_second, UINT8_MAX, "jbgehcdiaf"},
    };
    struct sync_node nodes[COUNT_OF(steps)], before, after;
    sigset_t mask;

    sync_node_init(&before, key_at(1), false);
    sync_node_init(&after, key_at(2), false);
    sync_bucket_lock(sync_bucket_of(pool), &mask);
    assert_true(sync_queue_append(&before));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        sync_node_init(&nodes[i], key_at(0), false);
        nodes[i].priority = steps[i].priority;
        assert_int_equal(steps[i].insert(&nodes[i]), (size_t)(steps[i].order[0] - 'a') == i);
        assert_true(i > 0 || sync_queue_append(&after));
        assert_order(key_at(0), nodes, steps[i].order);
        assert_true(sync_queue_first(key_at(1)) == &before &&
                    sync_queue_first(key_at(2)) == &after);
    }
    for (const char *rest = steps[COUNT_OF(steps) - 1].order; *rest; rest++) {
        (void)sync_queue_remove(&nodes[*rest - 'a']);
        assert_order(key_at(0), nodes, rest + 1);
    }
    assert_true(!sync_queue_remove(&before) && !sync_queue_remove(&after));
    sync_bucket_unlock(sync_bucket_of(pool), &mask);
}

/* All of the crowd but its first is in memory that faults while the other address is served. */
TEST(a_wake_does_not_visit_another_addresses_crowd)
{
    const size_t size = CROWD * sizeof(struct sync_waiter);
    struct sync_waiter *crowd =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sync_waiter first;
    struct task waiter = {wait_for_byte, .object = (void *)key_at(2).address};

    assert_ptr_not_equal(crowd, MAP_FAILED);
    sync_waiter_init(&first, key_at(0), false, SYNC_NEVER);
    sync_park_enter(&first, false);
    for (size_t i = 0; i < CROWD; i++) {
        sync_waiter_init(&crowd[i], key_at(0), false, SYNC_NEVER);
        sync_park_enter(&crowd[i], false);
    }
    assert_int_equal(mprotect(crowd, size, PROT_NONE), 0);
    start_asleep(&waiter);
    set_and_notify(waiter.object);
    assert_true(finish(&waiter));

    assert_int_equal(mprotect(crowd, size, PROT_READ | PROT_WRITE), 0);
    assert_int_equal(sync_parkinglot_unpark_all(key_at(0), NULL, NULL).unparked, CROWD + 1);
    munmap(crowd, size);
}

TEST(a_wake_reaches_its_own_address_in_a_shared_slot)
{
    struct task older = {wait_for_byte, .object = (void *)key_at(0).address};
    struct task newer = {wait_for_byte, .object = (void *)key_at(4).address};

    start_asleep(&older);
    start_asleep(&newer);
    const unsigned sleeps = older.sleeps;
    __atomic_store_n((uint8_t *)newer.object, 1, __ATOMIC_RELEASE);
    sync_atomic_notify_one(newer.object);
    assert_true(finish(&newer));
    assert_int_equal(older.sleeps, sleeps);
    set_and_notify(older.object);
    assert_true(finish(&older));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(buckets_share_no_cache_line),
        CASE(neighbouring_bytes_and_common_strides_spread_over_the_slots),
        CASE(queues_in_one_slot_keep_their_members_and_order),
        CASE(a_node_queues_ahead_of_those_with_a_lower_priority),
        CASE(a_wake_does_not_visit_another_addresses_crowd),
        CASE(a_wake_reaches_its_own_address_in_a_shared_slot),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
