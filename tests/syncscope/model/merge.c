/* Merging random profiles loses no wait, and moves none to another stack or lock. */
#include "tests/syncscope/model/common.h"

static uint64_t hash_text(const struct profile *p, uint64_t string)
{
    return hash_bytes(profile_string(p, string), strlen(profile_string(p, string)));
}

#define HASH(...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t hash_place(const struct profile *p, uint64_t module, uint64_t address)
{
    if (module == NO_ROW)
        return address;

    const struct module_key key = profile_module(p, module)->key;
    return HASH(hash_text(p, key.path), hash_text(p, key.build_id), key.size, key.modified,
                address);
}

static uint64_t hash_stack(const struct profile *p, uint32_t node)
{
    uint64_t hash = 0;

    for (; node >= ROOT_COUNT && node != NO_ROW; node = profile_node(p, node)->key.parent) {
        const struct frame_key key = profile_frame(p, profile_node(p, node)->key.frame)->key;

        hash = HASH(hash, hash_place(p, key.module, key.address));
    }
    return HASH(hash, node);
}

static uint64_t hash_lock(const struct profile *p, uint32_t lock, bool pooled)
{
    const struct lock_key key = profile_lock(p, lock)->key;
    const struct process_key process = profile_process(p, key.process)->key;
    const uint64_t kept = HASH(key.kind, hash_text(p, key.name), hash_text(p, process.command),
                               hash_place(p, key.module, key.module == NO_ROW ? 0 : key.address));

    return pooled ? kept : HASH(kept, process.id, key.address, key.bit, hash_stack(p, key.pool));
}

/*
 * The sum of all counts and times, each multiplied by a hash of its stack or lock. Row numbers play
 * no part, so the digest of a merged profile is the sum of the digests of its parts.
 */
static uint64_t digest(const struct profile *p, bool pooled)
{
    uint64_t sum = p->dropped * HASH(1) + p->unfinished * HASH(2);

    for (uint32_t i = 0; i < p->locks.count; i++) {
        const struct lock *lock = profile_lock(p, i);
        const uint64_t of = hash_lock(p, i, pooled);

        sum += lock->waits.count * of + lock->waits.total * HASH(of);
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            sum += lock->histogram[bucket] * HASH(of, bucket);
    }
    for (uint32_t i = 0; i < p->samples.count; i++) {
        const struct sample *s = profile_sample(p, i);
        const uint64_t of =
            HASH(hash_stack(p, s->key.node), hash_lock(p, s->key.lock, pooled), s->key.role);

        sum += s->metrics.count * of + s->metrics.total * HASH(of);
    }
    return sum;
}

static uint32_t row_count(const struct profile *p)
{
    return p->strings.count + p->modules.count + p->frames.count + p->nodes.count +
           p->processes.count + p->locks.count + p->samples.count;
}

TEST(totals_are_kept_and_a_second_merge_adds_no_rows)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        const bool pooled = seed % 2;
        struct profile into = random_profile(seed, 30), from = random_profile(~seed, 30);
        const uint64_t before = digest(&into, pooled), added = digest(&from, pooled);
        const uint32_t processes = into.processes.count, locks = into.locks.count;

        assert_true(profile_merge(&into, &from, pooled));
        assert_int_equal(digest(&into, pooled), before + added);
        const uint32_t rows = row_count(&into);
        assert_true(profile_merge(&into, &from, pooled));
        assert_int_equal(digest(&into, pooled), before + 2 * added);
        assert_int_equal(row_count(&into), rows);
        for (uint32_t i = processes; pooled && i < into.processes.count; i++)
            assert_int_equal(profile_process(&into, i)->key.id, 0);
        for (uint32_t i = locks; pooled && i < into.locks.count; i++) {
            const struct lock_key key = profile_lock(&into, i)->key;

            assert_true(key.module != NO_ROW || key.name || key.pool != NO_ROW);
        }
        profile_free(&into);
        profile_free(&from);
    }
}

TEST(a_lock_keeps_its_longest_wait_and_gathers_flags)
{
    struct profile into = random_profile(1, 30), from = random_profile(1, 30);

    assert_true(into.locks.count >= 2);
    for (uint32_t i = 0; i < 2; i++) {
        profile_lock(&into, i)->flags = LOCK_SAMPLED;
        profile_lock(&from, i)->flags = LOCK_WAITER_WOKE;
        profile_lock(&into, i)->longest = i ? 5 : 9;
        profile_lock(&from, i)->longest = i ? 9 : 5;
    }
    assert_true(profile_merge(&into, &from, false));
    for (uint32_t i = 0; i < 2; i++) {
        assert_int_equal(profile_lock(&into, i)->flags, LOCK_SAMPLED | LOCK_WAITER_WOKE);
        assert_int_equal(profile_lock(&into, i)->longest, 9);
    }
    profile_free(&into);
    profile_free(&from);
}

TEST(a_merge_that_runs_out_of_memory_leaves_a_usable_profile)
{
    struct profile from = random_profile(1, 30);

    for (unsigned nth = 1, merged = false; !merged; nth++) {
        struct profile into = random_profile(2, 4);

        failing_allocation = nth;
        merged = profile_merge(&into, &from, false);
        assert_int_equal(merged, failing_allocation != 0);
        failing_allocation = 0;
        const uint64_t before = digest(&into, false);
        assert_true(profile_merge(&into, &from, false));
        assert_int_equal(digest(&into, false), before + digest(&from, false));
        profile_free(&into);
    }
    profile_free(&from);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(totals_are_kept_and_a_second_merge_adds_no_rows),
        CASE(a_lock_keeps_its_longest_wait_and_gathers_flags),
        CASE(a_merge_that_runs_out_of_memory_leaves_a_usable_profile),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
