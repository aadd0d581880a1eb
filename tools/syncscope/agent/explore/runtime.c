/*
 * libsyncscope-explore.so: takes the place of TSan's runtime. It defines the functions that
 * -fsanitize=thread makes a compiler call, and forwards them to the agent (see hooks.h). Without
 * the agent, a program that is linked with it runs normally.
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

#define CALL_HOOK(hook, ...) \
    (syncscope_explore_##hook ? syncscope_explore_##hook(__VA_ARGS__) : (void)0)

/* The agent looks for this symbol, to tell this library from TSan's own runtime. */
HOOK const char syncscope_explore_runtime = 1;

/* Removes the flags that gcc adds to a memory order, for lock elision and the __sync builtins. */
static int base_order(int order)
{
    return order & 7;
}

#define ACCESS(name, size, writes)                \
    HOOK void __tsan_##name(void *address)        \
    {                                             \
        CALL_HOOK(access, address, size, writes); \
    }

#define ACCESSES(prefix, size) \
    ACCESS(prefix##read##size, size, false) ACCESS(prefix##write##size, size, true)
#define SIZE(size)   \
    ACCESSES(, size) \
    ACCESSES(unaligned_, size) ACCESSES(volatile_, size) ACCESSES(unaligned_volatile_, size)

/* clang-format off */
SIZE(1) SIZE(2) SIZE(4) SIZE(8) SIZE(16)
ACCESS(vptr_read, sizeof(void *), false)

HOOK void __tsan_vptr_update(void *address, void *value)
{
    (void)value;
    CALL_HOOK(access, address, sizeof(void *), true);
}
/* clang-format on */

HOOK void __tsan_read_range(void *address, size_t size)
{
    CALL_HOOK(access, address, size, false);
}

HOOK void __tsan_write_range(void *address, size_t size)
{
    CALL_HOOK(access, address, size, true);
}

HOOK void *__tsan_memmove(void *to, const void *from, size_t size)
{
    CALL_HOOK(access, from, size, false);
    CALL_HOOK(access, to, size, true);
    return memmove(to, from, size);
}

HOOK void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    return __tsan_memmove(to, from, size);
}

HOOK void *__tsan_memset(void *to, int byte, size_t size)
{
    CALL_HOOK(access, to, size, true);
    return memset(to, byte, size);
}

/* The real operations are all seq_cst. Only the agent's memory model makes some appear weaker. */
#define MODIFY(bits, name, builtin)                                                   \
    HOOK uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at,     \
                                                     uint##bits##_t value, int order) \
    {                                                                                 \
        CALL_HOOK(modify, at);                                                        \
                                                                                      \
        const uint##bits##_t old = __atomic_##builtin(at, value, __ATOMIC_SEQ_CST);   \
        CALL_HOOK(modified, at, sizeof *at, old, base_order(order));                  \
        return old;                                                                   \
    }

#define ATOMICS(bits)                                                                            \
    HOOK uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at, int order) \
    {                                                                                            \
        uint64_t value;                                                                          \
                                                                                                 \
        if (syncscope_explore_load &&                                                            \
            syncscope_explore_load(at, sizeof *at, base_order(order), &value))                   \
            return (uint##bits##_t)value;                                                        \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                            \
    }                                                                                            \
                                                                                                 \
    HOOK void __tsan_atomic##bits##_store(volatile uint##bits##_t *at, uint##bits##_t value,     \
                                          int order)                                             \
    {                                                                                            \
        CALL_HOOK(store, at, sizeof *at, value, base_order(order));                              \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                           \
    }                                                                                            \
                                                                                                 \
    HOOK uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                              \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value, int order,   \
        int failure)                                                                             \
    {                                                                                            \
        CALL_HOOK(modify, at);                                                                   \
        const bool swapped = __atomic_compare_exchange_n(at, &expected, value, false,            \
                                                         __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);    \
        CALL_HOOK(modified, at, sizeof *at, expected, base_order(swapped ? order : failure));    \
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
    CALL_HOOK(fence, base_order(order));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* With these, a library that is not instrumented, such as libsync.so, declares its orderings. */

HOOK void __tsan_release(void *address)
{
    CALL_HOOK(release, address);
}

HOOK void __tsan_acquire(void *address)
{
    CALL_HOOK(acquire, address);
}

HOOK int __tsan_mutex_pre_unlock(void *address, unsigned flags)
{
    (void)flags;
    CALL_HOOK(release, address);
    return 0;
}

HOOK void __tsan_mutex_post_lock(void *address, unsigned flags, int recursion)
{
    const unsigned try_lock_failed = 1 << 5;

    (void)recursion;
    if (!(flags & try_lock_failed))
        CALL_HOOK(acquire, address);
}

/*
 * Only a race detector needs these. They can all be defined without parameters, because in the C
 * calling conventions the caller removes the arguments.
 */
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
