/* Stubs through which calls are diverted. Each sets a flag, and jumps to the function. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STUBS_H
#define SYNCSCOPE_AGENT_EXPLORE_STUBS_H

#include <string.h>

#include "agent/modules.h"

/* On any other processor no call can be diverted, and no stub may be written. */
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define HAS_STUBS 1
#else
#define HAS_STUBS 0
#endif

struct stub {
    char code[24];
    volatile bool *flag;
    uintptr_t target;
};

/* Maps room for `count` stubs within reach of the module's direct calls. */
struct stub *stubs_open(const struct loaded_module *module, size_t count);

void stub_write(struct stub *stub, volatile bool *flag, uintptr_t target);

/* Makes them executable. */
void stubs_close(struct stub *stubs, size_t count);

/* The module's first segment of that type that has all those PF_ flags, or NULL. */
const ElfW(Phdr) *
    module_segment(const struct loaded_module *module, uint32_t type, uint32_t flags);

/* Makes the code or the relocations of a segment writable, or ends that. It accepts NULL. */
void segment_allow_writes(const struct loaded_module *module, const ElfW(Phdr) * segment,
                          bool allow);

/* Where an x86-64 displacement at that address leads, if it ends its instruction. */
static inline const uint8_t *displacement_target(const uint8_t *at)
{
    int32_t displacement;

    memcpy(&displacement, at, sizeof displacement);
    return (const uint8_t *)((uintptr_t)at + sizeof displacement +
                             (uintptr_t)(intptr_t)displacement);
}

static inline void displacement_set(uint8_t *at, const void *target)
{
    const int32_t displacement = (int32_t)((uintptr_t)target - (uintptr_t)at - sizeof(int32_t));

    memcpy(at, &displacement, sizeof displacement);
}

#endif
