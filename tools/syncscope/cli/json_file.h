/* The file of --json. A regular one always has a whole document, even if the command is killed. */
#ifndef SYNCSCOPE_CLI_JSON_FILE_H
#define SYNCSCOPE_CLI_JSON_FILE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* All zero is none. */
struct json_file {
    FILE *stream;
    bool is_regular; /* and so can be written again and again */
};

/* Ends the command if it cannot. */
struct json_file json_file_open(const char *path);

/* Whether a write would do anything. A pipe or a terminal gets only the last. */
static inline bool json_file_takes(const struct json_file *file, bool is_last)
{
    return file->stream && (is_last || file->is_regular);
}

/* Takes over the document. Returns false, with errno set, if it fails. */
bool json_file_write(struct json_file *file, json_t *document);

#endif
