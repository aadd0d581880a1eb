#include "agent/explore/sim_random.h"

#include <sys/random.h>

#include "agent/explore/footprint.h"
#include "agent/explore/thread_table.h"
#include "agent/real.h"
#include "base/table.h"

/* The real call comes first, so that it fails where it would. */
ssize_t repeatable_random(void *buffer, size_t size, unsigned flags)
{
    static uint64_t counter[2] = {0, UINT64_C(0x9e3779b97f4a7c15)};
    const ssize_t done = REAL(syscall)(SYS_getrandom, buffer, size, flags);

    footprint_write(STATE_OF_KERNEL, 1);
    for (ssize_t i = 0; i < done; i++) {
        const uint64_t once = hash_bytes(counter, sizeof counter);
        const uint64_t folded = once ^ once >> 32;

        ((uint8_t *)buffer)[i] = (uint8_t)(hash_bytes(&folded, sizeof folded) >> 56);
        counter[0]++;
    }
    return done;
}

WRAPPER ssize_t getrandom(void *buffer, size_t length, unsigned flags)
{
    return thread_is_controlled() ? repeatable_random(buffer, length, flags)
                                  : REAL(getrandom)(buffer, length, flags);
}

WRAPPER int getentropy(void *buffer, size_t length)
{
    const int result = REAL(getentropy)(buffer, length);

    if (result == 0 && thread_is_controlled())
        (void)repeatable_random(buffer, length, 0);
    return result;
}
