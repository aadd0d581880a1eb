#include "agent/explore/search_random.h"

static uint64_t state, salt;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

/* Maps random bits to a number below `bound`, without a division. */
static uint32_t scale(uint64_t bits, uint32_t bound)
{
    return (uint32_t)((bits >> 32) * bound >> 32);
}

void random_start(uint64_t seed)
{
    state = mix(seed);
    salt = mix(~seed);
}

uint32_t random_below(uint32_t bound)
{
    return scale(mix(state += UINT64_C(0x9e3779b97f4a7c15)), bound);
}

uint32_t random_for_key(uint64_t key, uint32_t bound)
{
    return scale(mix(key + salt), bound);
}

uint64_t random_join_keys(uint64_t one, uint64_t other)
{
    return mix(~one) + other;
}
