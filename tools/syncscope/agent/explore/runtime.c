/*
 * libsyncscope-explore.so: takes the place of TSan's runtime. It defines the functions that
 * -fsanitize=thread makes a compiler call, and forwards them to the agent (see hooks.h). Without
 * the agent, a program that is linked with it runs normally.
 */
#include <string.h>

#include "agent/explore/call_hook.h"

/* The agent looks for this symbol, to tell this library from TSan's own runtime. */
HOOK const char syncscope_explore_runtime = 1;

/* Removes the flags that gcc adds to a memory order, for lock elision and the __sync builtins. */
static int base_order(int order)
{
    return order & 7;
}

HOOK void __tsan_init(void)
{
    CALL_HOOK(loaded);
}

HOOK void __tsan_func_entry(void *caller)
{
    CALL_HOOK(enter, caller);
}

HOOK void __tsan_func_exit(void)
{
    CALL_HOOK(leave);
}

#define PLAIN(address, size, access_kind) \
    CALL_HOOK(access, address, size, access_kind, __builtin_return_address(0))

#define ACCESS(name, size, access_kind)    \
    HOOK void __tsan_##name(void *address) \
    {                                      \
        PLAIN(address, size, access_kind); \
    }

#define ACCESSES(prefix, size) \
    ACCESS(prefix##read##size, size, PLAIN_READ) ACCESS(prefix##write##size, size, PLAIN_WRITE)
#define SIZE(size)   \
    ACCESSES(, size) \
    ACCESSES(unaligned_, size) ACCESSES(volatile_, size) ACCESSES(unaligned_volatile_, size)

/* clang-format off */
SIZE(1) SIZE(2) SIZE(4) SIZE(8) SIZE(16)
ACCESS(vptr_read, sizeof(void *), PLAIN_READ)

HOOK void __tsan_vptr_update(void **address, void *value)
{
    PLAIN(address, sizeof *address, *address == value ? PLAIN_REWRITE : PLAIN_WRITE);
}
/* clang-format on */

HOOK void __tsan_read_range(void *address, size_t size)
{
    PLAIN(address, size, PLAIN_READ);
}

HOOK void __tsan_write_range(void *address, size_t size)
{
    PLAIN(address, size, PLAIN_WRITE);
}

HOOK void *__tsan_memmove(void *to, const void *from, size_t size)
{
    PLAIN(from, size, PLAIN_READ);
    PLAIN(to, size, PLAIN_WRITE);
    return memmove(to, from, size);
}

HOOK __typeof__(__tsan_memmove) __tsan_memcpy __attribute__((alias("__tsan_memmove")));

HOOK void *__tsan_memset(void *to, int byte, size_t size)
{
    PLAIN(to, size, PLAIN_WRITE);
    return memset(to, byte, size);
}

/* The real operations are all seq_cst. Only the agent's memory model makes some appear weaker. */
#define MODIFY(bits, name, builtin)                                                     \
    HOOK uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at,       \
                                                     uint##bits##_t value, int order)   \
    {                                                                                   \
        const struct modification how = {NULL, base_order(order), base_order(order)};   \
        uint##bits##_t stale;                                                           \
        volatile uint##bits##_t *target =                                               \
            ASK_HOOK(modify, at, sizeof *at, &how, &stale) ? &stale : at;               \
        const uint##bits##_t old = __atomic_##builtin(target, value, __ATOMIC_SEQ_CST); \
                                                                                        \
        CALL_HOOK(modified, at, sizeof *at, &old, target, how.order);                   \
        return old;                                                                     \
    }

#define COMPARE_EXCHANGE(bits, strength, is_weak)                                               \
    HOOK int __tsan_atomic##bits##_compare_exchange_##strength(                                 \
        volatile uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value, int order, \
        int failure)                                                                            \
    {                                                                                           \
        uint##bits##_t old = *expected;                                                         \
        const struct modification how = {&old, base_order(order), base_order(failure)};         \
        uint##bits##_t stale;                                                                   \
        volatile uint##bits##_t *target =                                                       \
            ASK_HOOK(modify, at, sizeof *at, &how, &stale) ? &stale : at;                       \
        bool swapped = false;                                                                   \
                                                                                                \
        if ((is_weak) && target == at && ASK_HOOK(fails_spuriously, ))                          \
            old = __atomic_load_n(at, __ATOMIC_SEQ_CST);                                        \
        else                                                                                    \
            swapped = __atomic_compare_exchange_n(target, &old, value, false, __ATOMIC_SEQ_CST, \
                                                  __ATOMIC_SEQ_CST);                            \
        CALL_HOOK(modified, at, sizeof *at, &old, swapped ? target : NULL,                      \
                  swapped ? how.order : how.failure_order);                                     \
        if (!swapped)                                                                           \
            *expected = old;                                                                    \
        return swapped;                                                                         \
    }

#define ATOMICS(bits)                                                                              \
    HOOK uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at, int order)   \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
                                                                                                   \
        return ASK_HOOK(load, at, sizeof *at, base_order(order), &value)                           \
                   ? value                                                                         \
                   : __atomic_load_n(at, __ATOMIC_SEQ_CST);                                        \
    }                                                                                              \
                                                                                                   \
    HOOK void __tsan_atomic##bits##_store(volatile uint##bits##_t *at, uint##bits##_t value,       \
                                          int order)                                               \
    {                                                                                              \
        if (!ASK_HOOK(store, at, sizeof *at, &value, base_order(order)))                           \
            __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                         \
    }                                                                                              \
                                                                                                   \
    COMPARE_EXCHANGE(bits, strong, false)                                                          \
    COMPARE_EXCHANGE(bits, weak, true)                                                             \
                                                                                                   \
    HOOK uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value, int order,     \
        int failure)                                                                               \
    {                                                                                              \
        (void)__tsan_atomic##bits##_compare_exchange_strong(at, &expected, value, order, failure); \
        return expected;                                                                           \
    }                                                                                              \
                                                                                                   \
    MODIFY(bits, exchange, exchange_n)                                                             \
    MODIFY(bits, fetch_add, fetch_add)                                                             \
    MODIFY(bits, fetch_sub, fetch_sub)                                                             \
    MODIFY(bits, fetch_and, fetch_and)                                                             \
    MODIFY(bits, fetch_or, fetch_or)                                                               \
    MODIFY(bits, fetch_xor, fetch_xor)                                                             \
    MODIFY(bits, fetch_nand, fetch_nand)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 uint128_t;
#ifdef __clang__
#pragma clang diagnostic ignored "-Watomic-alignment" /* these are meant to call libatomic */
#endif
ATOMICS(128)
#endif

HOOK void __tsan_atomic_thread_fence(int order)
{
    CALL_HOOK(fence, base_order(order));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* The call is itself a barrier to the compiler, and that is all that this fence is. */
HOOK void __tsan_atomic_signal_fence(int order)
{
    (void)order;
}
