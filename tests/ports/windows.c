/* What only the Windows back end does. */
#include <windows.h>

#include "tests/harness/harness.h"

TEST(membarrier_is_on_except_under_wine)
{
    const bool is_wine = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");

    assert_int_equal(sync_membarrier_enable(), !is_wine);
}

TEST(a_timeout_preserves_the_last_error)
{
    const uint8_t word = 0;
    const sync_deadline_t deadline = sync_deadline_after(20 * MILLISECOND);

    SetLastError(ERROR_BAD_FORMAT);
    assert_false(sync_atomic_wait_until_u8(&word, 0, deadline));
    assert_int_equal(GetLastError(), ERROR_BAD_FORMAT);
}

static sync_safepoint_group_t group;

static DWORD WINAPI attach_and_end(void *record)
{
    CHECK(sync_safepoint_attach(&group, record));
    return 0;
}

TEST(a_thread_of_create_thread_is_detached_when_it_ends)
{
    sync_safepoint_thread_t record = {0};
    const HANDLE thread = CreateThread(NULL, 0, attach_and_end, &record, 0, NULL);

    assert_int_equal(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
    CloseHandle(thread);
    assert_null(sync_safepoint_next(&group, NULL));
}

/* The end of a thread that has a group stopped is fatal, but the end of the process must not be. */
TEST(the_process_may_exit_with_a_group_stopped)
{
    static sync_safepoint_thread_t record;

    assert_true(sync_safepoint_attach(&group, &record));
    assert_int_equal(sync_safepoint_stop_all(&group, NULL, NULL, sync_deadline_never()),
                     SYNC_SAFEPOINT_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(membarrier_is_on_except_under_wine),
        CASE(a_timeout_preserves_the_last_error),
        CASE(a_thread_of_create_thread_is_detached_when_it_ends),
        CASE(the_process_may_exit_with_a_group_stopped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
