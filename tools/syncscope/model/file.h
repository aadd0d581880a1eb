/* Reads and writes a profile's file: a header with a checksum, then the body of format.h. */
#ifndef SYNCSCOPE_MODEL_FILE_H
#define SYNCSCOPE_MODEL_FILE_H

#include "model/profile.h"

/* Why a call failed, in words that can follow the file's name and a colon. */
struct file_error {
    char text[160];
};

/* Calls profile_init() first, so profile_free() must follow either way. */
bool profile_read(struct profile *profile, const char *path, struct file_error *error);

/* Whether the file exists, is not empty, and does not start like a profile. True if unreadable. */
bool holds_other_data(const char *path);

/* Replaces the file atomically. A symbolic link is followed. */
bool profile_write(const struct profile *profile, const char *path, struct file_error *error);

#endif
