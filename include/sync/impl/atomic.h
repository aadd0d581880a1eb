/*
 * The atomics layer. Every atomic operation in the headers and the library goes through it, so
 * that the model check can put its own in place and run the source unchanged.
 */
#ifndef SYNC_IMPL_ATOMIC_H
#define SYNC_IMPL_ATOMIC_H

#include <sync/impl/base.h>

#ifndef SYNC_IMPL_LOAD
#define SYNC_IMPL_LOAD(p, order) __atomic_load_n(p, __ATOMIC_##order)
#define SYNC_IMPL_STORE(p, value, order) __atomic_store_n(p, value, __ATOMIC_##order)
#define SYNC_IMPL_EXCHANGE(p, value, order) __atomic_exchange_n(p, value, __ATOMIC_##order)
#define SYNC_IMPL_FETCH_OR(p, value, order) __atomic_fetch_or(p, value, __ATOMIC_##order)
#define SYNC_IMPL_FETCH_AND(p, value, order) __atomic_fetch_and(p, value, __ATOMIC_##order)
#define SYNC_IMPL_FETCH_XOR(p, value, order) __atomic_fetch_xor(p, value, __ATOMIC_##order)
#define SYNC_IMPL_FETCH_ADD(p, value, order) __atomic_fetch_add(p, value, __ATOMIC_##order)
#define SYNC_IMPL_CAS(p, expected, value, success, failure) \
    __atomic_compare_exchange_n(p, expected, value, false, __ATOMIC_##success, __ATOMIC_##failure)
#define SYNC_IMPL_COMPILER_BARRIER() __asm__ __volatile__("" ::: "memory")
#endif

SYNC_IMPL_BEGIN

/* On i686 a plain uint64_t may be misaligned, and clang would call libatomic for it. */
typedef uint64_t sync_impl_u64 __attribute__((aligned(8)));

/* Runs `body(type)`, which must return, for the unsigned type of `size` bytes: 1, 2, 4 or 8. */
#define SYNC_IMPL_FOR_SIZE(size, body) \
    switch (size) {                    \
    case 1: {                          \
        body(uint8_t);                 \
    }                                  \
    case 2: {                          \
        body(uint16_t);                \
    }                                  \
    case 4: {                          \
        body(uint32_t);                \
    }                                  \
    default: {                         \
        body(sync_impl_u64);           \
    }                                  \
    }

/* sizeof(*p), which fails to compile unless it is 1, 2, 4 or 8. */
#define SYNC_IMPL_WORD_SIZE(p) \
    sizeof(char[sizeof(*(p)) <= 8 && !(sizeof(*(p)) & (sizeof(*(p)) - 1)) ? (int)sizeof(*(p)) : -1])

SYNC_IMPL_INLINE uint64_t sync_impl_load_relaxed(const volatile void *word, size_t size)
{
#define SYNC_IMPL_BODY(type) return SYNC_IMPL_LOAD((const volatile type *)word, RELAXED)
    SYNC_IMPL_FOR_SIZE(size, SYNC_IMPL_BODY);
#undef SYNC_IMPL_BODY
}

SYNC_IMPL_INLINE uint64_t sync_impl_load_acquire(const volatile void *word, size_t size)
{
#define SYNC_IMPL_BODY(type) return SYNC_IMPL_LOAD((const volatile type *)word, ACQUIRE)
    SYNC_IMPL_FOR_SIZE(size, SYNC_IMPL_BODY);
#undef SYNC_IMPL_BODY
}

SYNC_IMPL_END

#endif
