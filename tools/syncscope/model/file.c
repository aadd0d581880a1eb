#include "model/file.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/replace_file.h"
#include "model/format.h"

static const char magic[8] = {'\x89', 'S', 'Y', 'N', 'C', 'P', '\r', '\n'};

/* The start of the file. Its numbers are little-endian. */
struct header {
    char magic[sizeof magic];
    uint32_t version, body_size, body_crc;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct file_error *error, const char *format,
                                                       ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

static bool read_header(FILE *file, struct header *header, struct file_error *error)
{
    const size_t got = fread(header, 1, sizeof *header, file);

    if (ferror(file))
        return fail(error, "%s", strerror(errno));
    if (got == 0)
        return fail(error, "the file is empty");
    if (memcmp(header->magic, magic, got < sizeof magic ? got : sizeof magic) != 0)
        return fail(error, "not a syncscope profile");
    if (got < sizeof *header)
        return fail(error, "truncated: it ends inside its header");
    header->version = le32toh(header->version);
    header->body_size = le32toh(header->body_size);
    header->body_crc = le32toh(header->body_crc);
    if (header->version == 0)
        return fail(error, "corrupt: there is no format version 0");
    if (header->version > FORMAT_VERSION)
        return fail(error,
                    "its format is version %u, and this syncscope reads up to version %d; "
                    "use a newer one",
                    header->version, FORMAT_VERSION);
    if (header->body_size > MAX_BODY_SIZE)
        return fail(error, "too large: it claims %u bytes, and the limit is %d MiB",
                    header->body_size, MAX_BODY_SIZE >> 20);
    return true;
}

bool holds_other_data(const char *path)
{
    char start[sizeof magic];
    FILE *file = fopen(path, "re");

    if (!file)
        return errno != ENOENT;

    const size_t got = fread(start, 1, sizeof start, file);
    (void)fclose(file);
    return memcmp(start, magic, got) != 0;
}

static bool read_body(FILE *file, const struct header *header, unsigned char *body,
                      struct file_error *error)
{
    const size_t got = fread(body, 1, header->body_size, file);

    if (ferror(file))
        return fail(error, "%s", strerror(errno));
    if (got < header->body_size)
        return fail(error, "truncated: it has %zu of its %zu bytes", sizeof *header + got,
                    sizeof *header + header->body_size);
    if (fgetc(file) != EOF)
        return fail(error, "corrupt: it is longer than its header says");
    if (crc32(0, body, header->body_size) != header->body_crc)
        return fail(error, "corrupt: its checksum is wrong");
    return true;
}

static bool read_file(struct profile *profile, FILE *file, struct file_error *error)
{
    struct header header = {0};

    if (!read_header(file, &header, error))
        return false;

    unsigned char *body = arena_allocate(header.body_size);
    if (!body)
        return fail(error, "%s", strerror(ENOMEM));

    const bool whole = read_body(file, &header, body, error);
    const char *fault =
        whole ? profile_decode_version(profile, body, header.body_size, header.version) : NULL;
    arena_free(body, header.body_size);
    return fault ? fail(error, "%s%s", fault == decode_no_memory ? "" : "corrupt: ", fault) : whole;
}

bool profile_read(struct profile *profile, const char *path, struct file_error *error)
{
    if (!profile_init(profile))
        return fail(error, "%s", strerror(ENOMEM));

    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "%s", strerror(errno));

    const bool done = read_file(profile, file, error);
    (void)fclose(file);
    return done;
}

/* Closes the file. Sets errno on failure. */
static bool write_file(FILE *file, const void *content)
{
    const struct buffer *body = content;
    struct header header = {
        .version = htole32(FORMAT_VERSION),
        .body_size = htole32((uint32_t)body->size),
        .body_crc = htole32((uint32_t)crc32(0, body->bytes, (uInt)body->size)),
    };

    memcpy(header.magic, magic, sizeof magic);

    const bool written = fwrite(&header, sizeof header, 1, file) == 1 &&
                         fwrite(body->bytes, body->size, 1, file) == 1;
    return fclose(file) == 0 && written;
}

/* A file that the reader would refuse must not take the place of a good one. */
static bool is_within_limits(const struct profile *profile, size_t size)
{
    int64_t times = 0;
    bool overflow = false;

    for (uint32_t i = 0; i < profile->locks.count; i++)
        overflow |= __builtin_add_overflow(times, profile_lock(profile, i)->waits.total, &times);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        overflow |=
            __builtin_add_overflow(times, profile_sample(profile, i)->metrics.total, &times);
    for (uint32_t i = 0; i < profile->hold_sites.count; i++) {
        const struct hold_site *site = profile_hold_site(profile, i);

        overflow |= __builtin_add_overflow(times, site->holds.total, &times) ||
                    __builtin_add_overflow(times, site->sampled_waiting, &times) ||
                    __builtin_add_overflow(times, site->gain.most, &times);
    }
    for (uint32_t i = 0; i < profile->causes.count; i++)
        overflow |= __builtin_add_overflow(times, profile_hold_cause(profile, i)->time, &times);
    for (uint32_t i = 0; i < profile->unseen_waits.count; i++)
        overflow |= __builtin_add_overflow(times, profile_unseen_wait(profile, i)->time, &times);
    for (size_t i = 0; i < profile->timeline.count; i++)
        overflow |= __builtin_add_overflow(times, profile->timeline.spans[i].duration, &times) ||
                    __builtin_add_overflow(times, profile->timeline.spans[i].blame, &times);
    overflow |= __builtin_add_overflow(times, profile->delay, &times);
    return !overflow && size <= MAX_BODY_SIZE && profile->locks.count <= MAX_LOCKS &&
           profile->nodes.count <= MAX_ROWS && profile->samples.count <= MAX_ROWS &&
           profile->labels.count <= MAX_ROWS && profile->hold_sites.count <= MAX_ROWS &&
           profile->causes.count <= MAX_ROWS && profile->unseen_waits.count <= MAX_ROWS &&
           profile->threads.count <= MAX_ROWS;
}

bool profile_write(const struct profile *profile, const char *path, struct file_error *error)
{
    struct buffer body = {0};
    bool done;

    profile_encode(profile, &body);
    if (body.failed)
        done = fail(error, "%s", strerror(ENOMEM));
    else if (!is_within_limits(profile, body.size))
        done = fail(error, "the profile has outgrown the format's limits");
    else
        done = replace_file(path, write_file, &body) ||
               fail(error, "%s", errno == EEXIST ? "not a regular file" : strerror(errno));
    buffer_free(&body);
    return done;
}
