/*
 * The file of --json. A regular one is replaced as a whole each time, so that a reader never sees a
 * part of a document, even if the command is killed.
 */
#ifndef SYNCSCOPE_HOST_JSON_FILE_H
#define SYNCSCOPE_HOST_JSON_FILE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "support/options.h"

/* All zero is none. */
struct json_file {
    const char *path;
    bool is_regular;
    FILE *stream; /* of any other */
};

/*
 * Finds --json before any other option is judged, so that the caller can clear the last run's
 * result first. Ends the command if the file cannot be written, or has something that syncscope did
 * not write.
 */
struct json_file json_file_of_options(int argc, char **argv, const char *letters,
                                      const struct option *options);

/* Whether a write would do anything. A pipe or a terminal gets only the last. */
static inline bool json_file_takes(const struct json_file *file, bool is_last)
{
    return file->path && (is_last || file->is_regular);
}

/* Opens a pipe or a terminal now, while the path still means it. */
void json_file_open(struct json_file *file);

/* Takes over the document. Returns false, with errno set, if it fails. */
bool json_file_write(struct json_file *file, json_t *document);

#endif
