/*
 * Sleep until a word of 8, 16, 32 or 64 bits changes, as with C++20's atomic wait.
 *
 *     static _Atomic uint8_t ready;
 *
 *     sync_atomic_wait(&ready, 0);            // one thread
 *
 *     atomic_store_explicit(&ready, 1, memory_order_release);   // another
 *     sync_atomic_notify_all(&ready);
 *
 * Contract
 *   - A wait returns only after an acquire load has seen a value other than `old`: there are no
 *     spurious returns. It can miss a change that is undone before it looks.
 *   - The store before a notify needs only release order, or none if it publishes nothing.
 *   - Notify never reads the word, so the woken thread may free it while notify still runs.
 *   - Waiters are matched by exact address, and notify_one wakes the one that has slept longest. If
 *     it does not find that thread asleep, as when it is running a signal handler, it wakes the
 *     next too.
 *   - The word is aligned to its size and private to the process. No other byte is touched.
 *   - No call allocates, changes errno or is a cancellation point. None is async-signal-safe.
 */
#ifndef SYNC_ATOMIC_WAIT_H
#define SYNC_ATOMIC_WAIT_H

#include <sync/deadline.h>
#include <sync/impl/slot.h>

SYNC_IMPL_BEGIN

/* One word of a sync_atomic_wait_any(). Only the low `size` bytes of `old` count. */
typedef struct sync_atomic_watch {
    const volatile void *address;
    size_t size; /* 1, 2, 4 or 8 */
    uint64_t old;
} sync_atomic_watch_t;

/* An initializer for one, given a pointer to an integer: plain, _Atomic or std::atomic. */
/* clang-format off */
#define SYNC_ATOMIC_WATCH(ptr, old) {(ptr), SYNC_IMPL_WORD_SIZE(ptr), (uint64_t)(old)}
/* clang-format on */

/* Each word takes about 100 bytes of the caller's stack. */
#define SYNC_ATOMIC_WAIT_ANY_MAX 128

SYNC_API size_t sync_impl_atomic_sleep_any(const sync_atomic_watch_t *watches, size_t count,
                                           sync_deadline_t deadline);
SYNC_API bool sync_impl_atomic_sleep(const volatile void *addr, size_t size, uint64_t old,
                                     sync_deadline_t deadline);
SYNC_API SYNC_IMPL_HOT void sync_impl_atomic_notify(const volatile void *addr, bool all);

SYNC_IMPL_INLINE bool sync_impl_atomic_wait(const volatile void *addr, size_t size, uint64_t old,
                                            sync_deadline_t deadline)
{
    /* Pairs with the caller's release store. It is inline so that the caller's TSan sees it. */
    while (sync_impl_load_acquire(addr, size) == old) {
        if (!sync_impl_atomic_sleep(addr, size, old, deadline))
            return sync_impl_load_acquire(addr, size) != old;
    }
    return true;
}

SYNC_INLINE void sync_atomic_wait_u8(const volatile void *addr, uint8_t old)
{
    (void)sync_impl_atomic_wait(addr, sizeof old, old, sync_deadline_never());
}

SYNC_INLINE void sync_atomic_wait_u16(const volatile void *addr, uint16_t old)
{
    (void)sync_impl_atomic_wait(addr, sizeof old, old, sync_deadline_never());
}

SYNC_INLINE void sync_atomic_wait_u32(const volatile void *addr, uint32_t old)
{
    (void)sync_impl_atomic_wait(addr, sizeof old, old, sync_deadline_never());
}

SYNC_INLINE void sync_atomic_wait_u64(const volatile void *addr, uint64_t old)
{
    (void)sync_impl_atomic_wait(addr, sizeof old, old, sync_deadline_never());
}

/* The timed waits return false if the deadline has passed and the word still holds `old`. */

SYNC_INLINE bool sync_atomic_wait_until_u8(const volatile void *addr, uint8_t old,
                                           sync_deadline_t deadline)
{
    return sync_impl_atomic_wait(addr, sizeof old, old, deadline);
}

SYNC_INLINE bool sync_atomic_wait_until_u16(const volatile void *addr, uint16_t old,
                                            sync_deadline_t deadline)
{
    return sync_impl_atomic_wait(addr, sizeof old, old, deadline);
}

SYNC_INLINE bool sync_atomic_wait_until_u32(const volatile void *addr, uint32_t old,
                                            sync_deadline_t deadline)
{
    return sync_impl_atomic_wait(addr, sizeof old, old, deadline);
}

SYNC_INLINE bool sync_atomic_wait_until_u64(const volatile void *addr, uint64_t old,
                                            sync_deadline_t deadline)
{
    return sync_impl_atomic_wait(addr, sizeof old, old, deadline);
}

SYNC_INLINE void sync_atomic_notify_one(const volatile void *addr)
{
    if (!sync_impl_nobody_to_wake(addr))
        sync_impl_atomic_notify(addr, false);
}

SYNC_INLINE void sync_atomic_notify_all(const volatile void *addr)
{
    if (!sync_impl_nobody_to_wake(addr))
        sync_impl_atomic_notify(addr, true);
}

SYNC_IMPL_INLINE bool sync_impl_watch_differs(const sync_atomic_watch_t *watch, uint64_t value)
{
    return (value ^ watch->old) << (64 - 8 * watch->size) != 0;
}

/*
 * Waits until any of 1 to SYNC_ATOMIC_WAIT_ANY_MAX words differs from its old value, and gives the
 * index of the first that does. If it consumed a notify_one for another of the words, it passes
 * that on to the next waiter. Returns false, and leaves *changed alone, once the deadline has
 * passed. A bad count or size aborts. examples/cancel.c uses it for a wait that can be cancelled.
 */
SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_atomic_wait_any_until(const sync_atomic_watch_t *watches,
                                                               size_t count,
                                                               sync_deadline_t deadline,
                                                               size_t *changed)
{
    size_t index;

    while ((index = sync_impl_atomic_sleep_any(watches, count, deadline)) < count) {
        const sync_atomic_watch_t *watch = &watches[index];

        /* Pairs with the caller's release store, as in sync_impl_atomic_wait(). */
        if (sync_impl_watch_differs(watch, sync_impl_load_acquire(watch->address, watch->size))) {
            *changed = index;
            return true;
        }
    }
    return false;
}

SYNC_INLINE size_t sync_atomic_wait_any(const sync_atomic_watch_t *watches, size_t count)
{
    size_t changed = 0;

    (void)!sync_atomic_wait_any_until(watches, count, sync_deadline_never(), &changed);
    return changed;
}

/* Waits on the bits of the object at `old`, whatever its type. */
SYNC_IMPL_INLINE bool sync_impl_atomic_wait_bits(const volatile void *addr, size_t size,
                                                 const void *old, sync_deadline_t deadline)
{
#define SYNC_IMPL_BODY(type)                   \
    type bits;                                 \
    __builtin_memcpy(&bits, old, sizeof bits); \
    return sync_impl_atomic_wait(addr, sizeof bits, bits, deadline)
    SYNC_IMPL_FOR_SIZE(size, SYNC_IMPL_BODY);
#undef SYNC_IMPL_BODY
}

SYNC_IMPL_END

/*
 * sync_atomic_wait(ptr, old) and sync_atomic_wait_until(ptr, old, deadline) take the width from
 * `ptr`, which points to a scalar: plain, _Atomic or std::atomic. `old` is converted to that type
 * and compared bit for bit. Each argument is evaluated once.
 */
#ifdef __cplusplus

extern "C++" {
#include <atomic>

template <typename T> struct sync_impl_plain {
    using type = T;
};

template <typename T> struct sync_impl_plain<std::atomic<T>> {
    using type = T;
};

template <typename T>
SYNC_IMPL_INLINE bool sync_atomic_wait_until(const volatile T *ptr,
                                             typename sync_impl_plain<T>::type old,
                                             sync_deadline_t deadline)
{
    return sync_impl_atomic_wait_bits(ptr, SYNC_IMPL_WORD_SIZE(&old), &old, deadline);
}

template <typename T>
SYNC_IMPL_INLINE void sync_atomic_wait(const volatile T *ptr, typename sync_impl_plain<T>::type old)
{
    (void)sync_atomic_wait_until(ptr, old, sync_deadline_never());
}
}

#else

/* The comma operator strips the qualifiers, _Atomic among them. */
#define sync_atomic_wait_until(ptr, old, deadline)                                                 \
    sync_impl_atomic_wait_bits(ptr, SYNC_IMPL_WORD_SIZE(ptr), &(__typeof__((void)0, *(ptr))){old}, \
                               deadline)
#define sync_atomic_wait(ptr, old) ((void)sync_atomic_wait_until(ptr, old, sync_deadline_never()))

#endif

#endif
