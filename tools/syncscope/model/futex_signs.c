#include "model/futex_signs.h"

const struct futex_sign futex_signs[] = {
    {"__cxa_guard_acquire", .kind = KIND_STATIC_GUARD},
    {"__atomic_futex_unsigned", .kind = KIND_FUTURE},
    {"::Condvar::wait", .kind = KIND_CONDVAR},
    {"::Mutex::lock_contended", .kind = KIND_RUST_LOCK},
    {"::Mutex>::lock_contended", .kind = KIND_RUST_LOCK},
    {"::Condvar>::wait", .kind = KIND_CONDVAR},
    {"::read_contended", .kind = KIND_RUST_LOCK},
    {"::write_contended", .kind = KIND_RUST_LOCK},
    {"::Once::call", .kind = KIND_ONCE},
    {"::Once>::call", .kind = KIND_ONCE},
    {"::CondVar::Wait", .kind = KIND_CONDVAR},
    {"::Mutex::Await", .kind = KIND_CONDVAR},
    {"::Mutex::LockWhen", .kind = KIND_CONDVAR},
    {"::Mutex::LockSlow", .kind = KIND_ABSL_MUTEX},
    {"g_cond_wait", .kind = KIND_CONDVAR},
    {"_bit_lock", .kind = KIND_GLIB_MUTEX},
    {NULL, "libglib-2.0", 2, KIND_GLIB_MUTEX},
    {NULL, "libgomp", UINT32_MAX, KIND_OPENMP_LOCK},
    {NULL, "libgomp", 0, KIND_OPENMP_BARRIER},
    {"std::__detail::__platform_wait", .kind = KIND_FUTEX},
    {"std::__atomic_wait", .kind = KIND_FUTEX},
    {"__libcpp_atomic_wait", .kind = KIND_FUTEX},
    {"::Parker::park", .kind = KIND_FUTEX},
    {"::Parker>::park", .kind = KIND_FUTEX},
    {"thread::park", .kind = KIND_FUTEX},
    {"Thread>::park", .kind = KIND_FUTEX},
    {"Thread::park", .kind = KIND_FUTEX},
};

const size_t futex_sign_count = sizeof futex_signs / sizeof *futex_signs;
