// The headers from C++.
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

extern "C" {
#include <cmocka.h>
}

#include <sync/all.h>

static void waits_take_std_atomic_and_plain_types(void ** /*state*/)
{
    enum class Phase : uint16_t {
        early,
        late,
    };
    const sync_deadline_t now = sync_deadline_at(0);
    std::atomic<int64_t> wide{-1};
    std::atomic<Phase> phase{Phase::late};
    const void *pointer = nullptr;

    assert_false(sync_atomic_wait_until(&wide, -1, now));
    assert_true(sync_atomic_wait_until(&wide, UINT32_MAX, now));
    assert_false(sync_atomic_wait_until(&phase, Phase::late, now));
    assert_false(sync_atomic_wait_until(&pointer, nullptr, now));
    sync_atomic_wait(&phase, Phase::early);
    sync_atomic_notify_all(&phase);
}

static void an_exception_releases_the_guard(void ** /*state*/)
{
    sync_microlock_t lock = SYNC_MICROLOCK_INIT;

    try {
        SYNC_MICROLOCK_GUARD(&lock);
        assert_true(sync_microlock_is_locked(&lock));
        throw std::runtime_error("leaving");
    } catch (const std::runtime_error &) {
        assert_false(sync_microlock_is_locked(&lock));
    }
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(waits_take_std_atomic_and_plain_types),
        cmocka_unit_test(an_exception_releases_the_guard),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
