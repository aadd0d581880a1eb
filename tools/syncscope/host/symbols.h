/* Names for a profile's raw addresses, from the program's files and their debug files. */
#ifndef SYNCSCOPE_HOST_SYMBOLS_H
#define SYNCSCOPE_HOST_SYMBOLS_H

#include "model/profile.h"

struct module_finding {
    enum module_state state;
    bool had_labels; /* it is not found, but the profile has kept its names */
};

struct symbol_options {
    const char *debug_folder; /* searched before the system's, or NULL */
    bool skip_libc;           /* its debug file takes 80 ms to unpack */
    bool is_urgent;           /* a program waits for the result, so no long download is made */
};

/*
 * Replaces the labels of each module whose file is still the one that was recorded. Returns a
 * finding for each module, to be freed.
 */
struct module_finding *symbolize(struct profile *profile, struct symbol_options options);

/* For an address that has no name: a string of `into`, such as "libfoo.so+0x1f0". */
uint32_t name_by_offset(struct profile *into, const struct profile *from, uint64_t module,
                        uint64_t address);

#endif
