/*
 * libsyncscope-explore.so: the functions that -fsanitize=thread makes a compiler call. Without the
 * agent a program that is linked with it runs as usual.
 */
#include <string.h>

#include "agent/explore/hooks.h"

#pragma weak syncscope_explore_access
#pragma weak syncscope_explore_store
#pragma weak syncscope_explore_modify
#pragma weak syncscope_explore_fence
#pragma weak syncscope_explore_modified
#pragma weak syncscope_explore_load
#pragma weak syncscope_explore_release
#pragma weak syncscope_explore_acquire

#define TELL(hook, ...) (syncscope_explore_##hook ? syncscope_explore_##hook(__VA_ARGS__) : (void)0)

/* By this the agent tells us from TSan. */
HOOK const char syncscope_explore_runtime = 1;

/* gcc adds bits for lock elision and for the __sync builtins. */
static int plain(int order)
{
    return order & 7;
}

#define ACCESS(name, size, writes)           \
    HOOK void __tsan_##name(void *address)   \
    {                                        \
        TELL(access, address, size, writes); \
    }

#define ACCESSES(prefix, size) \
    ACCESS(prefix##read##size, size, false) ACCESS(prefix##write##size, size, true)
#define SIZE(size)   \
    ACCESSES(, size) \
    ACCESSES(unaligned_, size) ACCESSES(volatile_, size) ACCESSES(unaligned_volatile_, size)

/* clang-format off */
SIZE(1) SIZE(2) SIZE(4) SIZE(8) SIZE(16)
ACCESS(vptr_read, sizeof(void *), false)
    /* clang-format on */

    HOOK void __tsan_vptr_update(void *address, void *value)
{
    (void)value;
    TELL(access, address, sizeof(void *), true);
}

HOOK void __tsan_read_range(void *address, size_t size)
{
    TELL(access, address, size, false);
}

HOOK void __tsan_write_range(void *address, size_t size)
{
    TELL(access, address, size, true);
}

HOOK void *__tsan_memmove(void *to, const void *from, size_t size)
{
    TELL(access, from, size, false);
    TELL(access, to, size, true);
    return memmove(to, from, size);
}

HOOK void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    return __tsan_memmove(to, from, size);
}

HOOK void *__tsan_memset(void *to, int byte, size_t size)
{
    TELL(access, to, size, true);
    return memset(to, byte, size);
}

/* Every operation here is sequentially consistent. The agent is what makes some weaker. */
#define MODIFY(bits, name, builtin)                                                   \
    HOOK uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at,     \
                                                     uint##bits##_t value, int order) \
    {                                                                                 \
        TELL(modify, at, sizeof *at);                                                 \
                                                                                      \
        const uint##bits##_t old = __atomic_##builtin(at, value, __ATOMIC_SEQ_CST);   \
        TELL(modified, at, sizeof *at, old, plain(order));                            \
        return old;                                                                   \
    }

#define ATOMICS(bits)                                                                            \
    HOOK uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at, int order) \
    {                                                                                            \
        uint64_t value;                                                                          \
                                                                                                 \
        if (syncscope_explore_load &&                                                            \
            syncscope_explore_load(at, sizeof *at, plain(order), &value))                        \
            return (uint##bits##_t)value;                                                        \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                            \
    }                                                                                            \
                                                                                                 \
    HOOK void __tsan_atomic##bits##_store(volatile uint##bits##_t *at, uint##bits##_t value,     \
                                          int order)                                             \
    {                                                                                            \
        TELL(store, at, sizeof *at, value, plain(order));                                        \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                           \
    }                                                                                            \
                                                                                                 \
    HOOK uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                              \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value, int order,   \
        int failure)                                                                             \
    {                                                                                            \
        TELL(modify, at, sizeof *at);                                                            \
        const bool swapped = __atomic_compare_exchange_n(at, &expected, value, false,            \
                                                         __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);    \
        TELL(modified, at, sizeof *at, expected, plain(swapped ? order : failure));              \
        return expected;                                                                         \
    }                                                                                            \
                                                                                                 \
    HOOK int __tsan_atomic##bits##_compare_exchange_strong(                                      \
        volatile uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value, int order,  \
        int failure)                                                                             \
    {                                                                                            \
        const uint##bits##_t wanted = *expected;                                                 \
        const uint##bits##_t old =                                                               \
            __tsan_atomic##bits##_compare_exchange_val(at, wanted, value, order, failure);       \
                                                                                                 \
        if (old != wanted)                                                                       \
            *expected = old;                                                                     \
        return old == wanted;                                                                    \
    }                                                                                            \
                                                                                                 \
    HOOK __typeof__(__tsan_atomic##bits##_compare_exchange_strong)                               \
        __tsan_atomic##bits##_compare_exchange_weak                                              \
        __attribute__((alias("__tsan_atomic" #bits "_compare_exchange_strong")));                \
                                                                                                 \
    MODIFY(bits, exchange, exchange_n)                                                           \
    MODIFY(bits, fetch_add, fetch_add)                                                           \
    MODIFY(bits, fetch_sub, fetch_sub)                                                           \
    MODIFY(bits, fetch_and, fetch_and)                                                           \
    MODIFY(bits, fetch_or, fetch_or)                                                             \
    MODIFY(bits, fetch_xor, fetch_xor)                                                           \
    MODIFY(bits, fetch_nand, fetch_nand)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

HOOK void __tsan_atomic_thread_fence(int order)
{
    TELL(fence, plain(order));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* These tell of the orderings in a library that is not instrumented, such as libsync.so. */

HOOK void __tsan_release(void *address)
{
    TELL(release, address);
}

HOOK void __tsan_acquire(void *address)
{
    TELL(acquire, address);
}

HOOK int __tsan_mutex_pre_unlock(void *address, unsigned flags)
{
    (void)flags;
    TELL(release, address);
    return 0;
}

HOOK void __tsan_mutex_post_lock(void *address, unsigned flags, int recursion)
{
    const unsigned try_lock_failed = 1 << 5;

    (void)recursion;
    if (!(flags & try_lock_failed))
        TELL(acquire, address);
}

/* These are of use only to a race detector. Whatever their arguments, the caller clears them. */
#define IGNORE(name)             \
    HOOK int __tsan_##name(void) \
    {                            \
        return 0;                \
    }

/* clang-format off */
IGNORE(init) IGNORE(func_entry) IGNORE(func_exit) IGNORE(atomic_signal_fence)
IGNORE(ignore_thread_begin) IGNORE(ignore_thread_end)
IGNORE(mutex_create) IGNORE(mutex_destroy) IGNORE(mutex_pre_lock)
IGNORE(mutex_post_unlock) IGNORE(mutex_pre_signal)
IGNORE(mutex_post_signal) IGNORE(mutex_pre_divert) IGNORE(mutex_post_divert)
    /* clang-format on */
