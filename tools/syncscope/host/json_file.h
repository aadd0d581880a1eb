/*
 * The file that --json names. A regular file is replaced atomically each time, so that a reader
 * never sees part of a document, even if the command is killed. A pipe or a terminal cannot be
 * rewritten, so it gets only the final document.
 */
#ifndef SYNCSCOPE_HOST_JSON_FILE_H
#define SYNCSCOPE_HOST_JSON_FILE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct json_file {
    const char *path; /* NULL if there is no such file, or nothing more can be written to it */
    bool is_regular;
    FILE *stream; /* of one that is not regular */
};

/*
 * `path` may be NULL. Exits if the file cannot be written, or holds something other than a report
 * of syncscope's.
 */
struct json_file json_file_at(const char *path);

/*
 * Opens a file that is not regular. Call it before the command redirects its standard streams,
 * after which a path such as /dev/stdout would mean something else.
 */
void json_file_open(struct json_file *file);

/* Whether the caller should write a document now. `is_final` says that no later one is planned. */
static inline bool json_file_accepts(const struct json_file *file, bool is_final)
{
    return file->path && (is_final || file->is_regular);
}

/* Frees the document. Returns false, with errno set, if it fails. */
bool json_file_write(struct json_file *file, json_t *document);

#endif
