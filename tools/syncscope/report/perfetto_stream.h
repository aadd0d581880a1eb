/* Writes the packets of a Perfetto trace one at a time, and interns their strings. */
#ifndef SYNCSCOPE_REPORT_PERFETTO_STREAM_H
#define SYNCSCOPE_REPORT_PERFETTO_STREAM_H

#include <stdio.h>

#include "model/profile.h"
#include "perfetto.pb-c.h"

/* Perfetto keeps a table of strings for each of these. */
enum string_use {
    USE_CATEGORY,
    USE_EVENT_NAME,
    USE_ANNOTATION_NAME,
    USE_ANNOTATION_VALUE,
};

struct perfetto_stream {
    FILE *out;
    struct table strings;
    bool has_begun;
};

struct perfetto_stream perfetto_open(FILE *out);
void perfetto_close(struct perfetto_stream *stream);

/*
 * The id of the string that the caller knows by the number `key`, or 0 if perfetto_intern() has not
 * been given it for this use.
 */
uint64_t perfetto_find(const struct perfetto_stream *stream, enum string_use use, uint64_t key);

/* Writes the text, which must be valid UTF-8, and returns its id. */
uint64_t perfetto_intern(struct perfetto_stream *stream, enum string_use use, uint64_t key,
                         char *text);

void perfetto_put_track(struct perfetto_stream *stream, Perfetto__Track *track);
void perfetto_put_event(struct perfetto_stream *stream, uint64_t time, Perfetto__Event *event);

#endif
