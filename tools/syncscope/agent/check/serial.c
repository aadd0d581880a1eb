/* Makes serial numbers, and tracks the addresses at which an embedded one cannot be trusted. */
#include "agent/check/serial.h"

enum {
    UNIQUE_SHIFT = SERIAL_ADDRESS_SHIFT + SERIAL_ADDRESS_BITS
};

uint64_t serial_salt;
_Atomic uint64_t distrusted_addresses[(1 << DISTRUST_BITS) / 64];

static _Atomic uint64_t serials_made;

/*
 * The multiplication and the xor-shift are both invertible, so the first 2^40 serials all differ.
 */
uint64_t serial_make(const volatile void *address, bool is_embedded)
{
    const uint64_t count = atomic_fetch_add_explicit(&serials_made, 1, memory_order_relaxed);
    const uint64_t spread = count * UINT64_C(0x9e3779b97f4a7c15) << UNIQUE_SHIFT;

    return ((spread ^ spread >> 20) & UINT64_MAX << UNIQUE_SHIFT) | serial_address_bits(address) |
           (is_embedded ? SERIAL_IS_EMBEDDED : 0);
}

void embedded_serial_distrust(const volatile void *address)
{
    const size_t bit = sync_impl_hash(address, DISTRUST_BITS);

    if (!embedded_serial_is_distrusted(address))
        atomic_fetch_or_explicit(&distrusted_addresses[bit / 64], UINT64_C(1) << bit % 64,
                                 memory_order_relaxed);
}
