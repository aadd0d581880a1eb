/* Finds names for a profile's raw addresses, in the program's files and their debug files. */
#ifndef SYNCSCOPE_HOST_SYMBOLS_H
#define SYNCSCOPE_HOST_SYMBOLS_H

#include "model/profile.h"

struct symbol_options {
    const char *debug_folder; /* searched before the system's, or NULL */
    bool skip_libc;           /* its debug file takes 80 ms to decompress */
    bool libc_exports_only;   /* for the same reason, but it names what the library itself can */
    bool is_urgent;           /* someone is waiting for the result, so make no long download */
};

/*
 * Replaces the labels of each module whose file is still the one that was recorded, and keeps those
 * of the others. Sets each module's `state` and `has_stored_labels`.
 */
void symbolize_profile(struct profile *profile, struct symbol_options options);

#endif
