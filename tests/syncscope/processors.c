/* The quota of a cgroup, from a tree of files like the kernel's. */
#include "host/profile/processors.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/common.h"

static char root[] = "/tmp/syncscope-cgroups-XXXXXX";

static int make_tree(__attribute__((unused)) void **state)
{
    /* An entry with no text is a folder. */
    static const char *const entries[][2] = {
        {"pod"},
        {"pod/cpu.max", "250000 100000\n"},
        {"pod/open"},
        {"pod/open/cpu.max", "max 100000\n"},
        {"pod/tight"},
        {"pod/tight/cpu.max", "50000 100000\n"},
        {"cpu"},
        {"cpu/cpu.cfs_quota_us", "400000\n"},
        {"cpu/cpu.cfs_period_us", "100000\n"},
        {"cpu/open"},
        {"cpu/open/cpu.cfs_quota_us", "-1\n"},
        {"cpu/open/cpu.cfs_period_us", "100000\n"},
    };

    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!entries[i][1]) {
            assert_int_equal(mkdir(entries[i][0], 0700), 0);
            continue;
        }

        FILE *file = fopen(entries[i][0], "w");
        assert_true(file && fputs(entries[i][1], file) >= 0 && fclose(file) == 0);
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(__attribute__((unused)) void **state)
{
    return nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

TEST(the_least_quota_among_the_ancestors_counts)
{
    assert_int_equal(cgroup_quota("0::/pod/open\n", root), 3);
    assert_int_equal(cgroup_quota("0::/pod/tight\n", root), 1);
    assert_int_equal(cgroup_quota("0::/podium\n", root), UINT32_MAX);
    assert_int_equal(cgroup_quota("0::/\n", root), UINT32_MAX);
}

TEST(version_1_goes_by_the_cpu_controller)
{
    assert_int_equal(cgroup_quota("3:cpuset:/\n2:cpu,cpuacct:/open\n0::/\n", root), 4);
    assert_int_equal(cgroup_quota("1:cpu:/docker/not-mounted\n", root), 4);
    assert_int_equal(cgroup_quota("3:cpuset:/\n2:cpuacct:/\n", root), UINT32_MAX);
}

TEST(truncated_text_gives_no_quota)
{
    assert_int_equal(cgroup_quota("", root), UINT32_MAX);
    assert_int_equal(cgroup_quota("1:cpu,", root), UINT32_MAX);
    assert_int_equal(cgroup_quota("0::", root), UINT32_MAX);
}

TEST(a_quota_limits_the_count)
{
    struct processors processors = {0};

    assert_true(processors_count(&processors) >= 1);
    for (size_t cpu = 0; cpu < 8; cpu++)
        CPU_SET(cpu, &processors.allowed);
    assert_int_equal(processors_count(&processors), 8);
    processors.quota = 3;
    assert_int_equal(processors_count(&processors), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_quota_among_the_ancestors_counts),
        cmocka_unit_test(version_1_goes_by_the_cpu_controller),
        cmocka_unit_test(truncated_text_gives_no_quota),
        cmocka_unit_test(a_quota_limits_the_count),
    };

    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
