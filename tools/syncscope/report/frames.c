#include "report/frames.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "libsync_functions.h"
#include "report/words.h"
#include "support/system.h"

enum {
    DEEPEST_ENTRY = 32
};

bool is_libc(const char *module)
{
    return strcmp(base_name(module), "libc.so.6") == 0;
}

bool is_shared_libsync(const char *module)
{
    return starts_with(base_name(module), "libsync.so");
}

/* As in /usr/include/c++/12/mutex, .../include/c++/v1/thread and .../include/c++/bits/std_mutex.h.
 */
static bool is_standard_header(const char *file)
{
    const char *include = strstr(file, "/include/");
    const char *rest = include ? strstr(include, "/c++/") : NULL;

    if (!rest)
        return false;
    rest += strlen("/c++/");
    return isdigit((unsigned char)*rest) || starts_with(rest, "v1/") ||
           starts_with(rest, "bits/") || strstr(rest, "/bits/gthr") || !strpbrk(rest, "./");
}

/* No program may use these names. The file tells for a function that DWARF names without its scope.
 */
bool is_language_runtime(const char *function, const char *file)
{
    return is_standard_header(file) || starts_with(file, "/rustc/") ||
           starts_with(function, "std::") || starts_with(function, "__gthread_") ||
           starts_with(function, "libsync::") || starts_with(function, "__interceptor_");
}

static int compare_names(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

#define IS_AMONG(name, list) \
    (bsearch(name, list, COUNT_OF(list), sizeof *list, compare_names) != NULL)

/*
 * A frame is libsync's if its address is in libsync.so, or in one of the functions that the headers
 * declare. Where a copy is linked into the program, so are the frames inside those, since the event
 * came from there, and the copy's own functions that lie between two of them.
 */
bool libsync_frames_add(struct libsync_frames *inner, const char *function, const char *module)
{
    if (inner->seen++ == 0)
        inner->is_embedded = !is_shared_libsync(module);
    if (is_shared_libsync(module) || starts_with(function, "sync_impl_") ||
        IS_AMONG(function, libsync_public_functions)) {
        inner->frames = inner->seen;
        return true;
    }
    if (!inner->is_embedded || !IS_AMONG(function, libsync_private_functions))
        return inner->frames == 0 && inner->seen < DEEPEST_ENTRY;
    /* The entry point has left the stack if it ended in a jump. A static name may be anyone's. */
    if (starts_with(function, "sync_"))
        inner->frames = inner->seen;
    return true;
}
