#include "analysis/libsync_frames.h"

#include <stdlib.h>

#include "base/text.h"
#include "libsync_functions.h"
#include "model/frame_origin.h"

enum {
    /* If none of this many innermost frames is recognized as libsync's, the search gives up. */
    MAX_UNRECOGNIZED_FRAMES = 32
};

static int compare_names(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

#define IS_AMONG(name, list) \
    (bsearch(name, list, sizeof list / sizeof *list, sizeof *list, compare_names) != NULL)

static bool is_certainly_libsync(struct frame_name frame)
{
    return is_shared_libsync(frame.module) || starts_with(frame.function, "sync_impl_") ||
           IS_AMONG(frame.function, libsync_public_functions);
}

/*
 * A frame is libsync's if it is in libsync.so, or in a function that the public headers declare.
 * So are all the frames inside such a frame, since the event came from the library.
 *
 * If libsync is linked into the program, only names tell its frames apart. The program may have a
 * function with the same name as one of libsync's static functions, so a frame with such a name
 * counts only if another of libsync's frames lies outside it. A private function whose name starts
 * with "sync_" counts by itself, since the public one that called it may have made a tail call.
 */
size_t count_libsync_frames(frame_reader_t *read_frame, void *cursor)
{
    struct frame_name frame;
    struct frame_name caller;
    size_t count = 0;

    if (!read_frame(cursor, &frame))
        return 0;

    const bool is_linked_in = !is_shared_libsync(frame.module);
    for (size_t depth = 1; read_frame(cursor, &caller); depth++, frame = caller) {
        if (is_certainly_libsync(frame))
            count = depth;
        else if (is_linked_in && IS_AMONG(frame.function, libsync_private_functions))
            count = starts_with(frame.function, "sync_") ? depth : count;
        else if (count > 0 || depth >= MAX_UNRECOGNIZED_FRAMES)
            break;
    }
    return count;
}
