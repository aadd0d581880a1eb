/* The value of an atomic variable of 1, 2, 4, 8 or 16 bytes. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_ATOMIC_VALUE_H
#define SYNCSCOPE_AGENT_EXPLORE_ATOMIC_VALUE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The variable's bytes, and then zeros. */
struct atomic_value {
    uint64_t words[2];
};

/* What a read-modify-write needs to choose the value that it reads. */
struct modification {
    const void *expected; /* NULL unless it is a compare-and-swap */
    int order, failure_order;
};

/* What real memory has there. This is not an operation of the memory model. */
static inline struct atomic_value value_at(const volatile void *address, size_t size)
{
    struct atomic_value value = {{0}};

    memcpy(value.words, (const void *)address, size);
    return value;
}

static inline bool same_value(struct atomic_value one, struct atomic_value other)
{
    return one.words[0] == other.words[0] && one.words[1] == other.words[1];
}

#endif
