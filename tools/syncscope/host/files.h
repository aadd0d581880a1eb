/*
 * Checks on the files that a command is about to write. They are made before the program runs, so
 * that a mistyped name neither wastes the run nor destroys another file.
 */
#ifndef SYNCSCOPE_HOST_FILES_H
#define SYNCSCOPE_HOST_FILES_H

#include <stdbool.h>

enum file_content {
    CONTENT_NONE, /* the file is missing or empty, or is a pipe, a device or a folder */
    CONTENT_PROFILE,
    CONTENT_SCHEDULE,
    CONTENT_JSON_REPORT, /* from check, explore or report */
    CONTENT_OTHER,
    CONTENT_UNREADABLE,
};

/* What writing to `path` would destroy. A profile or a schedule may be truncated or damaged. */
enum file_content file_content_of(const char *path);

/* Whether the file holds nothing, or only an earlier output of the same kind. */
bool may_replace(const char *path, enum file_content replacement);

/* Exits unless a regular file can be created or replaced at `path`. */
void require_writable(const char *path);

/* False if either does not exist. */
bool are_one_file(const char *path, const char *other);

#endif
