/*
 * Serial numbers, which tell an object from earlier ones at the same address. A serial is never 0,
 * and looks random so that sums of serials make good hashes.
 *
 *   bit 0        clear, for the use of whoever stores a serial
 *   bit 1        SERIAL_IS_EMBEDDED
 *   bits 2-23    a hash of the object's address
 *   bits 24-63   unique
 *
 * A pthread mutex or rwlock has a word that glibc only ever sets to zero. The checker *embeds* the
 * serial there. Any other value in that word shows that the lock has been initialized again. A
 * value with the right address bits identifies the lock with no need to find its record.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_SERIAL_H
#define SYNCSCOPE_AGENT_CHECK_SERIAL_H

#include <sync/impl/slot.h>

#include "agent/guard.h"

enum {
    SERIAL_IS_EMBEDDED = 2,
    SERIAL_ADDRESS_SHIFT = 2,
    SERIAL_ADDRESS_BITS = 22,
    DISTRUST_BITS = 14,
};

/* Set it before the first serial is made, to a number that differs from run to run. */
extern AGENT_HIDDEN uint64_t serial_salt;

/*
 * A bit for each hash of an address at which an embedded serial may have outlived its object. No
 * bit is ever cleared.
 */
extern AGENT_HIDDEN _Atomic uint64_t distrusted_addresses[(1 << DISTRUST_BITS) / 64];

uint64_t serial_make(const volatile void *address, bool is_embedded);

static inline uint64_t serial_address_bits(const volatile void *address)
{
    const uint64_t hash = ((uintptr_t)address + serial_salt) * UINT64_C(0x9e3779b97f4a7c15);

    return (hash >> (64 - SERIAL_ADDRESS_BITS) | 1) << SERIAL_ADDRESS_SHIFT;
}

/*
 * From now on, a lock at this address is identified through its record. Relaxed order is enough,
 * because the program itself must order this call before the lock's next use.
 */
void embedded_serial_distrust(const volatile void *address);

static inline bool embedded_serial_is_distrusted(const volatile void *address)
{
    const size_t bit = sync_impl_hash(address, DISTRUST_BITS);

    return atomic_load_explicit(&distrusted_addresses[bit / 64], memory_order_relaxed) >> bit % 64 &
           1;
}

/*
 * Whether the word read from a lock is the serial of the object that is at that address now. One
 * that was copied from another lock, or left by another run, passes once in two million times.
 */
static inline bool embedded_serial_is_current(uint64_t embedded, const volatile void *address)
{
    const uint64_t mask = ((UINT64_C(1) << SERIAL_ADDRESS_BITS) - 1) << SERIAL_ADDRESS_SHIFT;

    return (embedded & mask) == serial_address_bits(address) &&
           !embedded_serial_is_distrusted(address);
}

#endif
