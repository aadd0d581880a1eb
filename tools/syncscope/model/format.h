/*
 * Encodes a profile as bytes, and decodes it. Those bytes are the body of a profile's file, and are
 * also what the agents send. docs/format.md specifies them.
 */
#ifndef SYNCSCOPE_MODEL_FORMAT_H
#define SYNCSCOPE_MODEL_FORMAT_H

#include "model/profile.h"

enum {
    FORMAT_VERSION = 2,
    MAX_BODY_SIZE = 256 << 20,
    MAX_ROWS = 1 << 24,
    MAX_LOCKS = 1 << 20,
};

/* A growing array of bytes in the arena. All zero is empty. */
struct buffer {
    unsigned char *bytes;
    size_t size, capacity;
    bool failed; /* there was no memory, and something is missing */
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_free(struct buffer *buffer);

/* Appends to `out`. */
void profile_encode(const struct profile *profile, struct buffer *out);

/*
 * Fills a profile that is fresh from profile_init(). Returns NULL, or what is wrong with the bytes.
 * After NULL, every row number in it is valid, every stack is within MAX_STACK_DEPTH, and no sum of
 * its counts or times reaches 2^63.
 */
const char *profile_decode_version(struct profile *profile, const unsigned char *bytes, size_t size,
                                   uint32_t version);

static inline const char *profile_decode(struct profile *profile, const unsigned char *bytes,
                                         size_t size)
{
    return profile_decode_version(profile, bytes, size, FORMAT_VERSION);
}

/* The one result of profile_decode() that does not mean that the bytes are damaged. */
extern const char decode_no_memory[];

#endif
