/* Tests when a contention record starts and stops sampling, on a simulated clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/profile/sampler.h"
#include "support/system.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

static struct sampler sampler;
static int64_t now;

static int start_quiet(__attribute__((unused)) void **state)
{
    sampler = (struct sampler){0};
    now = 1000 * SECOND;
    return 0;
}

/* Simulates waits `gap` apart for `time`, which obey the stride. Returns how many joined. */
static int64_t wait_every(int64_t gap, int64_t time)
{
    int64_t joins = 0;

    for (const int64_t end = now + time; now < end; joins++) {
        now += gap * (sampler.stride ? sampler.stride : 1);
        sampler_note_join(&sampler, KIND_MUTEX, now);
    }
    return joins;
}

TEST(every_wait_joins_at_an_ordinary_rate)
{
    assert_int_equal(wait_every(5 * MICROSECOND, SECOND), 200000);
}

TEST(a_short_burst_is_not_sampled)
{
    assert_int_equal(wait_every(100, 100 * MICROSECOND), 1000);
    assert_int_equal(sampler.stride, 0);
}

TEST(joins_are_bounded_however_hot_the_lock)
{
    for (int64_t gap = 100; gap < 3500; gap += 100) {
        start_quiet(NULL);
        wait_every(gap, SECOND);
        assert_in_range(wait_every(gap, SECOND), 4000, 21000);
    }
}

TEST(the_stride_ends_as_the_lock_cools)
{
    wait_every(100, SECOND);
    wait_every(20 * MICROSECOND, SECOND);
    assert_int_equal(sampler.stride, 0);
}

TEST(the_stride_outlives_a_pause_but_not_a_long_one)
{
    wait_every(100, SECOND);
    sampler_expire_stride(&sampler, now + 50 * MILLISECOND);
    assert_int_not_equal(sampler.stride, 0);
    sampler_expire_stride(&sampler, now + SECOND);
    assert_int_equal(sampler.stride, 0);
}

TEST(releases_are_sampled_only_in_a_long_fast_run)
{
    int noted = 0;

    assert_false(sampler_note_release(&sampler, SECOND));
    while (!sampler_note_release(&sampler, 100))
        assert_in_range(++noted, 0, 3000);
    assert_in_range(noted, 1000, 3000);
    assert_true(sampler_note_release(&sampler, 5 * MICROSECOND));
    assert_false(sampler_note_release(&sampler, MILLISECOND));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_wait_joins_at_an_ordinary_rate, start_quiet),
        cmocka_unit_test_setup(a_short_burst_is_not_sampled, start_quiet),
        cmocka_unit_test_setup(joins_are_bounded_however_hot_the_lock, start_quiet),
        cmocka_unit_test_setup(the_stride_ends_as_the_lock_cools, start_quiet),
        cmocka_unit_test_setup(the_stride_outlives_a_pause_but_not_a_long_one, start_quiet),
        cmocka_unit_test_setup(releases_are_sampled_only_in_a_long_fast_run, start_quiet),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
