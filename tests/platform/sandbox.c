/* Under a seccomp filter libsync falls back: it neither spins on an error nor loses a wake. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/sandbox.h"
#include "tests/harness/primitives.h"

static int error;

/* Runs in a new image of this program, whose library was loaded under the filter. */
static void check_works_without_membarrier(void)
{
    static sync_microlock_t lock;

    CHECK(!sync_membarrier_is_enabled());
    CHECK(contend(&lock, pass_lock));
    for (int i = 0; i < 10000; i++)
        sync_atomic_notify_one(&lock);
    CHECK(!sync_impl_slot_is_quiet(&lock));
    sync_membarrier_disable();
}

static void start_again(void)
{
    execl("/proc/self/exe", "sandbox", "again", (char *)NULL);
    CHECK(false);
}

static void refuse_membarrier_from_the_start(void)
{
    sandbox_refuse(SYS_membarrier, error);
    start_again();
}

static void refuse_membarrier_later(void)
{
    static uint8_t byte;
    static sync_microlock_t lock;
    struct task waiter = {wait_for_byte, .object = &byte};
    int64_t interval = 0;

    use_fake_clock();
    make_quiet(&byte);
    make_quiet(&lock);
    sandbox_refuse(SYS_membarrier, error);
    start(&waiter);

    /* It polls, ever more rarely, down to once a second. */
    for (int poll = 0; poll < 12; poll++) {
        await_asleep(&waiter);
        const int64_t next = waiter.sleep_deadline - sync_deadline_after(0).nanoseconds;
        CHECK(next > interval - 10 * MICROSECOND && next <= SECOND);
        interval = next;
        advance_clock(interval);
        interrupt(&waiter);
    }
    CHECK(interval > SECOND / 2);

    /* As if a waker had missed the slot's change: a store with no wake. */
    await_asleep(&waiter);
    __atomic_store_n(&byte, 1, __ATOMIC_RELEASE);
    advance_clock(SECOND);
    interrupt(&waiter);
    CHECK(finish(&waiter));

    CHECK(!sync_membarrier_enable());
    CHECK(contend(&lock, pass_lock));
    check_works_without_membarrier();
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void refuse_membarrier_to_revokers(void)
{
    static sync_mutex_t idle[2], held;
    struct task first = {try_mutex, &idle[0]}, second = {try_mutex, &idle[1]};
    struct task waiter = {pass_mutex, &held};

    make_biased(&idle[0]);
    make_biased(&idle[1]);
    make_biased(&held);
    sync_mutex_lock(&held);
    sandbox_refuse(SYS_membarrier, error);

    /* Only the first waits for the owners' stores. */
    const int64_t began = now_ns();
    start(&first);
    CHECK(finish(&first) && first.naps > 0 && now_ns() - began >= 25 * MILLISECOND);
    start(&second);
    CHECK(finish(&second) && second.naps == 0);

    start_asleep(&waiter);
    sync_mutex_unlock(&held);
    CHECK(finish(&waiter));
    for (int i = 0; i < 10000; i++) {
        SYNC_MUTEX_GUARD(&held);
        CHECK(!is_biased(&held));
    }
}

static void lock_without_futex(struct task *task)
{
    sandbox_refuse_in_thread(SYS_futex, error);
    pass_lock(task);
    stop_here();
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void refuse_futex(void)
{
    static sync_microlock_t lock;
    static struct task waiter = {lock_without_futex, .object = &lock};

    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    sync_microlock_unlock(&lock);
    await_stopped(&waiter);
    CHECK(waiter.result);
    /* Never resumed: libc itself needs the futex to end a thread. */
}

static void assert_passes_with_either_error(void (*body)(void))
{
    error = EPERM;
    assert_passes_in_child(body);
    error = ENOSYS;
    assert_passes_in_child(body);
}

TEST(membarrier_refused_from_the_start)
{
    assert_passes_with_either_error(refuse_membarrier_from_the_start);
}

TEST(membarrier_refused_later_makes_waiters_poll)
{
    assert_passes_with_either_error(refuse_membarrier_later);
}

TEST(membarrier_refused_later_ends_the_biases)
{
    assert_passes_with_either_error(refuse_membarrier_to_revokers);
}

TEST(futex_refused_makes_waiters_nap)
{
    assert_passes_with_either_error(refuse_futex);
}

static void forbid_membarrier_from_the_start(void)
{
    setenv("LIBSYNC_MEMBARRIER", "0", true);
    sandbox_forbid(SYS_membarrier);
    start_again();
}

TEST(the_environment_can_keep_us_from_asking)
{
    assert_passes_in_child(forbid_membarrier_from_the_start);
}

static void disable_then_forbid(void)
{
    static sync_microlock_t lock;
    static sync_mutex_t mutex;
    struct task revoker = {try_mutex, &mutex};

    make_quiet(&lock);
    make_biased(&mutex);
    sync_membarrier_disable();
    sandbox_forbid(SYS_membarrier);
    start(&revoker);
    CHECK(finish(&revoker));
    CHECK(contend(&lock, pass_lock));
    check_works_without_membarrier();
}

TEST(after_disable_a_killing_filter_is_safe)
{
    assert_passes_in_child(disable_then_forbid);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(membarrier_refused_from_the_start),
        CASE(membarrier_refused_later_makes_waiters_poll),
        CASE(membarrier_refused_later_ends_the_biases),
        CASE(futex_refused_makes_waiters_nap),
        CASE(the_environment_can_keep_us_from_asking),
        CASE(after_disable_a_killing_filter_is_safe),
    };

    if (argc == 2 && strcmp(argv[1], "again") == 0) {
        check_works_without_membarrier();
        return 0;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
