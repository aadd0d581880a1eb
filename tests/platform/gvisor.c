/* As under gVisor, this program's children of fork are not registered for membarrier. */
#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/harness/harness.h"

static pid_t registered_process;

long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_membarrier && (int)a == MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
        registered_process = getpid();
    if (number == SYS_membarrier && registered_process != getpid()) {
        errno = EPERM;
        return -1;
    }
    return __real_syscall(number, a, b, c, d, e, f);
}

static void park_in_a_quiet_slot(void)
{
    static uint8_t byte;
    const size_t before = sync_membarrier_count();

    make_quiet(&byte);
    CHECK(!sync_atomic_wait_until_u8(&byte, 0, sync_deadline_after(100 * MILLISECOND)));
    CHECK(sync_membarrier_is_enabled() && sync_membarrier_count() > before);
    CHECK(registered_process == getpid());
}

TEST(a_child_registers_again)
{
    assert_passes_in_child(park_in_a_quiet_slot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(a_child_registers_again)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
