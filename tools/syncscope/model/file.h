/* Profiles on disk. See docs/format.md. */
#ifndef SYNCSCOPE_MODEL_FILE_H
#define SYNCSCOPE_MODEL_FILE_H

#include "model/profile.h"

/* Why a call failed, in words that can follow the file's name and a colon. */
struct file_error {
    char text[160];
};

/* Calls profile_init() first, so profile_free() must follow either way. */
bool profile_read(struct profile *profile, const char *path, struct file_error *error);

/* Whether a file is there that is neither empty nor, by its first bytes, a profile. */
bool holds_other_data(const char *path);

/* A reader of `path` sees the old file or the new one, whole. A symbolic link is followed. */
bool profile_write(const struct profile *profile, const char *path, struct file_error *error);

#include "base/replace_file.h" /* TRANSITIONAL */

#endif
