/* The parsers of /proc, on texts as the kernel writes them and on this process's own files. */
#include "base/proc.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/common.h"

TEST(syscall_text_gives_the_number_and_arguments)
{
    const struct proc_syscall call =
        proc_parse_syscall("202 0x55d0c0de0040 0x80 0x2 0x0 0x0 0xffffffffffffffff 0x7ffc 0x7f1\n");
    const uint64_t arguments[] = {0x55d0c0de0040, 0x80, 2, 0, 0, UINT64_MAX};

    assert_int_equal(call.number, 202);
    assert_memory_equal(call.arguments, arguments, sizeof arguments);
    assert_int_equal(proc_parse_syscall("0 0x3").number, 0);
    assert_int_equal(proc_parse_syscall("running\n").number, PROC_NO_SYSCALL);
    assert_int_equal(proc_parse_syscall("-1 0x7ffc 0x7f1\n").number, PROC_NO_SYSCALL);
    assert_int_equal(proc_parse_syscall("").number, PROC_NO_SYSCALL);
}

TEST(only_a_futex_call_without_a_timeout_is_untimed)
{
    assert_true(proc_syscall_is_untimed_futex(&(struct proc_syscall){SYS_futex, {8, 0, 2, 0}}));
    assert_false(proc_syscall_is_untimed_futex(&(struct proc_syscall){SYS_futex, {8, 0, 2, 16}}));
    assert_false(proc_syscall_is_untimed_futex(&(struct proc_syscall){SYS_read, {0}}));
}

TEST(status_fields_match_by_their_whole_name)
{
    static const char status[] = "Name:\tPid:\t9\nPPid:\t12\nPid:\t34\nSigBlk:\t000000000001a000\n";

    assert_ptr_equal(proc_status_field(status, "Name"), status + strlen("Name:\t"));
    assert_int_equal(proc_status_number(status, "Pid", 10), 34);
    assert_int_equal(proc_status_number(status, "SigBlk", 16), 0x1a000);
    assert_string_equal(proc_status_field(status, "Sig"), "");
    assert_string_equal(proc_status_field("Name:\tx\nPid", "Pid"), "");
}

TEST(state_follows_the_last_parenthesis)
{
    assert_int_equal(proc_parse_state("7 (a) R (b) S 1 7"), 'S');
    assert_int_equal(proc_parse_state("7 (cut)"), '\0');
    assert_int_equal(proc_parse_state(""), '\0');
}

TEST(truncated_mappings_are_refused)
{
    static const char whole[] = "7f00-7f20 rw-s";
    struct proc_mapping mapping;

    for (size_t length = 0; length < strlen(whole); length++) {
        char *part = strndup(whole, length);

        assert_false(proc_parse_mapping(part, &mapping));
        free(part);
    }
    assert_true(proc_parse_mapping(whole, &mapping));
    assert_true(mapping.start == 0x7f00 && mapping.end == 0x7f20 && mapping.is_shared);
}

TEST(own_files_are_read)
{
    void *shared = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct proc_mapping mapping;
    struct proc_syscall call;
    char status[1024];

    assert_true(proc_read_task_file(getpid(), gettid(), "status", status, sizeof status) > 0);
    assert_int_equal(proc_status_number(status, "PPid", 10), getppid());
    assert_false(proc_read_syscall(PROC_SELF, INT_MAX, &call));
    assert_int_equal(call.number, PROC_NO_SYSCALL);
    assert_true(proc_find_mapping("/proc/self/maps", (uintptr_t)shared, &mapping));
    assert_true(mapping.is_shared);
    assert_true(proc_find_mapping("/proc/self/maps", (uintptr_t)status, &mapping));
    assert_false(mapping.is_shared);
    assert_false(proc_find_mapping("/proc/self/maps", 0, &mapping));
    assert_int_equal(munmap(shared, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syscall_text_gives_the_number_and_arguments),
        cmocka_unit_test(only_a_futex_call_without_a_timeout_is_untimed),
        cmocka_unit_test(status_fields_match_by_their_whole_name),
        cmocka_unit_test(state_follows_the_last_parenthesis),
        cmocka_unit_test(truncated_mappings_are_refused),
        cmocka_unit_test(own_files_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
