#include "model/frame_origin.h"

#include <ctype.h>

#include "base/text.h"

bool is_libc(const char *module)
{
    return strcmp(base_name(module), "libc.so.6") == 0;
}

bool is_shared_libsync(const char *module)
{
    return starts_with(base_name(module), "libsync.so");
}

bool is_lock_library(const char *module)
{
    const char *name = base_name(module);

    return starts_with(name, "libstdc++.") || starts_with(name, "libc++") ||
           starts_with(name, "libabsl_") || starts_with(name, "libgomp.");
}

/*
 * Matches paths such as /usr/include/c++/12/mutex, .../include/c++/v1/thread and
 * .../include/c++/bits/std_mutex.h.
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

/*
 * These prefixes are reserved, so no program's own function has one. The file is checked too,
 * because DWARF names some functions without their namespace.
 */
bool is_language_runtime(const char *function, const char *file)
{
    return is_standard_header(file) || starts_with(file, "/rustc/") ||
           starts_with(function, "std::") || starts_with(function, "<std::") ||
           starts_with(function, "__rust_") || strstr(function, "core::ops::function::") ||
           starts_with(function, "__gthread_") || starts_with(function, "libsync::") ||
           starts_with(function, "__interceptor_");
}
