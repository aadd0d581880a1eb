/* Replaces a file atomically, so that a reader sees either all of the old one or all of the new. */
#ifndef SYNCSCOPE_BASE_REPLACE_FILE_H
#define SYNCSCOPE_BASE_REPLACE_FILE_H

#include <stdbool.h>
#include <stdio.h>

/*
 * `path` must name a regular file, a symbolic link to one, or nothing. `write` fills a temporary
 * file beside it and closes that; it returns false, with errno set, if it fails. The new file gets
 * the permissions of the old one.
 *
 * Returns false, with errno set and the old file unchanged, if anything fails. EEXIST means that
 * the old file is not a regular one.
 */
bool replace_file(const char *path, bool (*write)(FILE *file, const void *content),
                  const void *content);

#endif
