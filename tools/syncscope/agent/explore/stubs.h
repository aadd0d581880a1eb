/* Stubs through which calls are diverted. Each sets a flag, and jumps to the function. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STUBS_H
#define SYNCSCOPE_AGENT_EXPLORE_STUBS_H

#include "agent/modules.h"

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

#endif
