/*
 * The parker: how a waiter blocks, and how it is made runnable again. Threads use the platform's
 * futex. A scheduler of fibers can supply its own, and a wait then blocks only the calling fiber.
 *
 * Only waits for the program's objects go through the parker. A bucket's lock, and the rare calls
 * that poll, such as sync_observer_remove(), block the thread.
 *
 * This interface is internal, because it is not yet all that fibers need. Park hooks, checked
 * builds, reader shards and safepoints identify the caller by its thread, and so are wrong for a
 * fiber.
 */
#ifndef SYNC_PARKINGLOT_PARKER_H
#define SYNC_PARKINGLOT_PARKER_H

#include <sync/impl/atomic.h>

/* Neither function may change errno. A waker may use the struct after the wait has returned. */
struct sync_parker {
    /*
     * Blocks the caller if *word is `expected`, until an unpark of that word or the deadline on the
     * clock of sync_platform_now(). The comparison must be atomic with respect to unpark(). It may
     * return early. Only the caller parks on this word.
     */
    void (*park)(const uint32_t *word, uint32_t expected, int64_t deadline);
    /*
     * Makes whoever is parked on the word runnable, and returns whether anyone was. The word may
     * have been freed, so its address is only a key. Any thread may call this, also from a signal
     * handler or with a bucket locked, so it must not call libsync or switch to another fiber.
     */
    bool (*unpark)(const uint32_t *word);
};

extern __attribute__((visibility("hidden"))) const struct sync_parker sync_thread_parker;

/* Returns the parker of the calling thread or fiber. It must not allocate or call libsync. */
typedef const struct sync_parker *sync_parker_selector_t(void);

/* Atomic: a sync_parker_selector_t, or 0 if every caller is a thread. */
extern __attribute__((visibility("hidden"))) uintptr_t sync_parker_selector;

/* Call it before the first wait that needs another parker, and in an order that this wait sees. */
void sync_parker_set_selector(sync_parker_selector_t *selector);

static inline const struct sync_parker *sync_parker_current(void)
{
    const uintptr_t selector = SYNC_IMPL_LOAD(&sync_parker_selector, RELAXED);

    return SYNC_IMPL_LIKELY(!selector) ? &sync_thread_parker
                                       : ((sync_parker_selector_t *)selector)();
}

#endif
