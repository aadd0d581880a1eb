/* Which frames of a stack are not the program's own. */
#ifndef SYNCSCOPE_REPORT_FRAMES_H
#define SYNCSCOPE_REPORT_FRAMES_H

#include <stdbool.h>
#include <stddef.h>

bool is_libc(const char *module);
bool is_shared_libsync(const char *module);

/* The standard library of C++ or Rust, a sanitizer's wrapper, or libsync's C++ header. */
bool is_language_runtime(const char *function, const char *file);

/*
 * The agent hears of a libsync object deep inside the library. This finds where the program called
 * in. Start with all zero, and give it each frame from the innermost outwards, until it returns
 * false. So many `frames` are then libsync's.
 */
struct libsync_frames {
    size_t frames, seen;
    bool is_embedded; /* in a module of the program's */
};

bool libsync_frames_add(struct libsync_frames *inner, const char *function, const char *module);

#endif
