/*
 * Wrappers that record who holds a C++ static's guard, an Abseil mutex or a GLib mutex. Those
 * libraries sleep through syscall(), so wrap/syscall.c reports the waits.
 */
#include "agent/check/holds.h"
#include "agent/foreign_symbols.h"
#include "agent/wrap/wait.h"

static void forget_wanted_lock(void *unused)
{
    (void)unused;
    wanted_lock.address = NULL;
}

static uintptr_t call_wanting(foreign_call_t *function, void *lock, struct lock_mode mode)
{
    struct _pthread_cleanup_buffer cleanup;

    wanted_lock = (struct wanted_lock){lock, mode};
    _pthread_cleanup_push(&cleanup, forget_wanted_lock, NULL);

    const uintptr_t result = function(lock, NULL, 0);
    _pthread_cleanup_pop(&cleanup, true);
    return result;
}

/* Gives the mode of the caller's hold, if it has one. */
static bool is_held(const void *lock, struct lock_mode *mode)
{
    struct guard guard;

    if (!this_thread || !guard_enter(&guard))
        return false;

    const struct hold *hold = holds_find(this_thread, lock, *mode);
    if (hold)
        *mode = hold->mode;
    guard_leave(&guard);
    return hold != NULL;
}

/* `succeeded` is an expression of `result`, whose upper bits mean nothing if it is a bool. */
#define WRAP_LOCK(function, symbol, succeeded, ...)                                            \
    DEFINE_FOREIGN(function, symbol)                                                           \
    {                                                                                          \
        const uintptr_t result = call_wanting(FOREIGN(symbol), first, LOCK_MODE(__VA_ARGS__)); \
                                                                                               \
        if (succeeded)                                                                         \
            (void)event_lock_ends(first, LOCK_MODE(__VA_ARGS__), 0);                           \
        return result;                                                                         \
    }

#define WRAP_UNLOCK(function, symbol, ...)                  \
    DEFINE_FOREIGN(function, symbol)                        \
    {                                                       \
        event_unlock_begins(first, LOCK_MODE(__VA_ARGS__)); \
        return FOREIGN(symbol)(first, second, third);       \
    }

/* For a wait on a condition, during which `lock` is not held. */
#define WRAP_WAIT(function, symbol, lock, kind)                         \
    DEFINE_FOREIGN(function, symbol)                                    \
    {                                                                   \
        struct lock_mode mode = LOCK_MODE(kind);                        \
        const bool was_held = is_held(lock, &mode);                     \
                                                                        \
        if (was_held)                                                   \
            event_unlock_begins(lock, mode);                            \
                                                                        \
        const uintptr_t result = FOREIGN(symbol)(first, second, third); \
        if (was_held)                                                   \
            (void)event_lock_ends(lock, mode, 0);                       \
        return result;                                                  \
    }

WRAP_LOCK(wrap_guard_acquire, "__cxa_guard_acquire", (int)result, KIND_STATIC_GUARD)
WRAP_UNLOCK(wrap_guard_release, "__cxa_guard_release", KIND_STATIC_GUARD)
WRAP_UNLOCK(wrap_guard_abort, "__cxa_guard_abort", KIND_STATIC_GUARD)

WRAP_LOCK(wrap_glib_lock, "g_mutex_lock", true, KIND_GLIB_MUTEX)
WRAP_LOCK(wrap_glib_trylock, "g_mutex_trylock", (int)result, KIND_GLIB_MUTEX, .may_fail = true)
WRAP_UNLOCK(wrap_glib_unlock, "g_mutex_unlock", KIND_GLIB_MUTEX)
WRAP_WAIT(wrap_glib_wait, "g_cond_wait", second, KIND_GLIB_MUTEX)
#if __WORDSIZE == 64 /* a time is one word */
WRAP_WAIT(wrap_glib_wait_until, "g_cond_wait_until", second, KIND_GLIB_MUTEX)

#define ABSL(space, rest) "_ZN4absl" #space rest
#define ABSL_TIMEOUT "NS0_24synchronization_internal13KernelTimeoutE"

#define WRAP_ABSL_MODE(space, tag, lock, trylock, unlock, is_read)                              \
    WRAP_LOCK(wrap_##space##tag##_lock, ABSL(space, "5Mutex" lock "Ev"), true, KIND_ABSL_MUTEX, \
              .reads = is_read)                                                                 \
    WRAP_LOCK(wrap_##space##tag##_trylock, ABSL(space, "5Mutex" trylock "Ev"), (uint8_t)result, \
              KIND_ABSL_MUTEX, .reads = is_read, .may_fail = true)                              \
    WRAP_UNLOCK(wrap_##space##tag##_unlock, ABSL(space, "5Mutex" unlock "Ev"), KIND_ABSL_MUTEX, \
                .reads = is_read)

#define WRAP_ABSL_WAITS(space)                                                                    \
    WRAP_WAIT(wrap_##space##_wait, ABSL(space, "7CondVar10WaitCommonEPNS0_5MutexE" ABSL_TIMEOUT), \
              second, KIND_ABSL_MUTEX)                                                            \
    WRAP_WAIT(wrap_##space##_await,                                                               \
              ABSL(space, "5Mutex11AwaitCommonERKNS0_9ConditionE" ABSL_TIMEOUT), first,           \
              KIND_ABSL_MUTEX)

/* Each release of Abseil has a namespace of its own, which is given here in its mangled form. */
#define WRAP_ABSL(space)                                                                    \
    WRAP_ABSL_MODE(space, _write, "4Lock", "7TryLock", "6Unlock", false)                    \
    WRAP_ABSL_MODE(space, _read, "10ReaderLock", "13ReaderTryLock", "12ReaderUnlock", true) \
    WRAP_ABSL_WAITS(space)

/* From August 2025 the functions have the names of std::shared_mutex's. */
#define WRAP_NEW_ABSL(space)                                                                    \
    WRAP_ABSL_MODE(space, _write, "4lock", "8try_lock", "6unlock", false)                       \
    WRAP_ABSL_MODE(space, _read, "11lock_shared", "15try_lock_shared", "13unlock_shared", true) \
    WRAP_ABSL_WAITS(space)

WRAP_ABSL(7debian3)
WRAP_ABSL(7debian5)
WRAP_ABSL(7debian7)
WRAP_ABSL(12lts_20220623)
WRAP_ABSL(12lts_20230125)
WRAP_ABSL(12lts_20230802)
WRAP_ABSL(12lts_20240116)
WRAP_ABSL(12lts_20240722)
WRAP_ABSL(12lts_20250127)
WRAP_ABSL(12lts_20250512)
WRAP_NEW_ABSL(12lts_20250814)
WRAP_NEW_ABSL(12lts_20260107)
#endif
