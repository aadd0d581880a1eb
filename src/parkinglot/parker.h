/*
 * The parker: how a waiter blocks, and how it is made runnable again. Every wait of every primitive
 * sleeps through one. Threads use the platform's futex. A scheduler of fibers can supply its own,
 * and then a wait blocks only the calling fiber.
 *
 * A bucket's lock is the exception, and always blocks the thread. Nobody parks while holding one.
 */
#ifndef SYNC_PARKINGLOT_PARKER_H
#define SYNC_PARKINGLOT_PARKER_H

#include <sync/impl/atomic.h>

/* Neither function may change errno. */
struct sync_parker {
    /*
     * Blocks the caller if *word is `expected`, until an unpark of that word or the deadline. The
     * comparison must be atomic with respect to unpark(). It may return early. Only the caller
     * parks on this word.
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

/* Returns the parker of the calling thread or fiber. */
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
