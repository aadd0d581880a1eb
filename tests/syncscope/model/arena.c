/* Tests of the arena, and of the tables that are allocated in it. */
#include "tests/syncscope/model/common.h"

struct row {
    uint64_t key[2], value;
};

static bool is_filled(const unsigned char *block, size_t size, unsigned char byte)
{
    return block && block[0] == byte && memcmp(block, block + 1, size - 1) == 0;
}

TEST(blocks_are_aligned_and_come_back_zeroed)
{
    const size_t sizes[] = {1, 64, 65, 4097, 32768, 32769, 1 << 20};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t mapped = 0;

        for (int round = 0; round < (sizes[i] > 4096 ? 20 : 5000); round++) {
            unsigned char *block = arena_allocate(sizes[i]);

            assert_true(is_filled(block, sizes[i], 0));
            assert_int_equal((uintptr_t)block % 64, 0);
            arena_free(memset(block, 0xff, sizes[i]), sizes[i]);
            mapped = round ? mapped : arena_mapped();
        }
        assert_int_equal(arena_mapped(), mapped);
    }
}

TEST(the_limit_is_exact_and_a_refusal_costs_nothing)
{
    const size_t before = arena_mapped(), large = 1 << 20, small = 1 << 15;
    void *blocks[100];
    size_t count = 0;

    assert_null(arena_allocate(SIZE_MAX / 2));
    arena_set_limit(before + large);
    assert_null(arena_allocate(large + 1));
    void *all = arena_allocate(large);
    assert_non_null(all);
    while ((blocks[count] = arena_allocate(small)))
        assert_true(++count < COUNT_OF(blocks));
    assert_int_equal(arena_mapped(), before + large);
    arena_free(all, large);
    assert_non_null(blocks[count++] = arena_allocate(small));
    while (count > 0)
        arena_free(blocks[--count], small);
}

/* Allocates and frees many blocks. Returns NULL if another thread wrote to one of them. */
static void *churn(void *mark)
{
    const unsigned char byte = (unsigned char)(uintptr_t)mark;
    unsigned char *blocks[512] = {0};
    size_t sizes[COUNT_OF(blocks)] = {0};
    uint64_t random = byte;

    for (size_t step = 0, steps = 50000; step < steps + COUNT_OF(blocks); step++) {
        const size_t i = step % COUNT_OF(blocks);

        if (blocks[i] && !is_filled(blocks[i], sizes[i], byte))
            return NULL;
        arena_free(blocks[i], sizes[i]);
        if (step >= steps)
            continue;
        sizes[i] = 1 + next_random(&random) % 1024;
        blocks[i] = arena_allocate(sizes[i]);
        if (!is_filled(blocks[i], sizes[i], 0))
            return NULL;
        memset(blocks[i], byte, sizes[i]);
    }
    return mark;
}

TEST(threads_never_share_a_block)
{
    pthread_t threads[4];

    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(churn, (void *)(i + 1));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_non_null(join_thread(threads[i]));
}

TEST(rows_keep_their_numbers_through_growth_and_failure)
{
    struct table table = TABLE_OF(struct row);

    /* Growing allocates twice, and each round fails one of the two. */
    for (unsigned failing = 1; failing <= 2; failing++) {
        for (uint32_t i = 0; i < 5000; i++) {
            const uint64_t key[] = {i % 3, i / 3};
            const bool full = table.count == table.capacity;

            failing_allocation = full ? failing : 0;
            assert_int_equal(table_find(&table, key), NO_ROW);
            assert_int_equal(table_intern(&table, key), full ? NO_ROW : i);
            assert_int_equal(table_intern(&table, key), i);
            struct row *row = table_row(&table, i);
            assert_int_equal(row->value, 0);
            row->value = i + 1;
        }
        for (uint32_t i = 0; i < 5000; i++) {
            assert_int_equal(table_find(&table, (uint64_t[]){i % 3, i / 3}), i);
            assert_int_equal(((struct row *)table_row(&table, i))->value, i + 1);
        }
        table_clear(&table);
    }
}

TEST(strings_are_cut_and_told_apart_when_hashes_clash)
{
    static char text[MAX_STRING_LENGTH + 1];
    struct profile p;

    assert_true(profile_init(&p));
    memset(text, 'x', sizeof text);
    assert_int_equal(profile_intern_string(&p, text, sizeof text), 1);
    assert_int_equal(strlen(profile_string(&p, 1)), MAX_STRING_LENGTH);
    assert_int_equal(profile_intern_string(&p, "ab\0c", 4), 2);
    assert_int_equal(profile_intern_string(&p, "abc", 2), 2);
    /* Now another string has the hash of "ab". */
    ((struct string *)table_row(&p.strings, 2))->text[0] = 'z';
    assert_int_equal(profile_intern_string(&p, "ab", 2), 3);
    assert_int_equal(profile_intern_string(&p, "ab", 2), 3);
    profile_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(blocks_are_aligned_and_come_back_zeroed),
        CASE(the_limit_is_exact_and_a_refusal_costs_nothing),
        CASE(threads_never_share_a_block),
        CASE(rows_keep_their_numbers_through_growth_and_failure),
        CASE(strings_are_cut_and_told_apart_when_hashes_clash),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
