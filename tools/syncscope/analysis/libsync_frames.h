/*
 * Finds libsync's own frames at the inner end of a stack. libsync reports a wait from deep inside
 * the library, but profiles and findings should show where the program called it.
 */
#ifndef SYNCSCOPE_ANALYSIS_LIBSYNC_FRAMES_H
#define SYNCSCOPE_ANALYSIS_LIBSYNC_FRAMES_H

#include <stdbool.h>
#include <stddef.h>

struct frame_name {
    const char *function, *module;
};

/* Gives a stack's next frame, from the innermost outwards. Returns false after the outermost. */
typedef bool frame_reader_t(void *cursor, struct frame_name *frame);

/* How many innermost frames to drop. The outermost frame is never one of them. */
size_t count_libsync_frames(frame_reader_t *read_frame, void *cursor);

#endif
