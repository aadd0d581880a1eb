/*
 * A report in pprof's format, with the sample types of Go's mutex profile. It is fully symbolized,
 * so that pprof does not need to open any binary.
 */
#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "model/alloc.h"
#include "pprof.pb-c.h"
#include "report/escape.h"
#include "report/writers.h"

struct writer {
    const struct report *report;
    Pprof__Profile message;
    struct memory_region memory; /* holds everything that `message` points to */
};

#define NEW(type, ...) ((type *)region_copy(&writer->memory, &(type)__VA_ARGS__, sizeof(type)))

/* The profile's string table becomes the message's, so their numbers are the same. */
static int64_t string_number(const struct writer *writer, const char *text)
{
    return string_of(writer->report->profile, text);
}

static Pprof__ValueType *value_type(struct writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType *value = NEW(Pprof__ValueType, PPROF__VALUE_TYPE__INIT);

    value->type = string_number(writer, type);
    value->unit = string_number(writer, unit);
    return value;
}

/* Each location has a function of its own. Both are numbered from 1, as they are added. */
static void add_location(struct writer *writer, struct location_key key)
{
    Pprof__Function *function = NEW(Pprof__Function, PPROF__FUNCTION__INIT);
    Pprof__Location *location = NEW(Pprof__Location, PPROF__LOCATION__INIT);
    Pprof__Line *line = NEW(Pprof__Line, PPROF__LINE__INIT);

    writer->message.function[writer->message.n_function++] = function;
    writer->message.location[writer->message.n_location++] = location;
    function->id = location->id = line->function_id = writer->message.n_location;
    function->name = key.function;
    function->filename = key.file;
    line->line = key.line;
    location->mapping_id = 1;
    location->n_line = 1;
    location->line = NEW(Pprof__Line *, {line});
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, int64_t text)
{
    Pprof__Label *label = sample->label[sample->n_label++] = NEW(Pprof__Label, PPROF__LABEL__INIT);

    label->key = string_number(writer, key);
    label->str = text;
}

/* In the view by lock, the lock is added as the innermost frame of its holders' stacks. */
static void add_sample(struct writer *writer, const struct attribution *attribution)
{
    const struct report *report = writer->report;
    Pprof__Sample *sample = NEW(Pprof__Sample, PPROF__SAMPLE__INIT);
    const int64_t values[] = {
        (int64_t)attribution->metrics[SIDE_NEW].count -
            (int64_t)attribution->metrics[SIDE_OLD].count,
        (int64_t)attribution->metrics[SIDE_NEW].total -
            (int64_t)attribution->metrics[SIDE_OLD].total,
    };
    size_t depth = 1;

    for (uint32_t call = attribution->key.call; call != NO_ROW;
         call = report_call(report, call)->caller)
        depth++;

    uint64_t *ids = sample->location_id = region_allocate(&writer->memory, depth, sizeof *ids);
    if (report->options.by == BY_LOCK)
        ids[sample->n_location_id++] =
            (uint64_t)report->locations.count + attribution->key.lock + 1;
    for (uint32_t call = attribution->key.call; call != NO_ROW;
         call = report_call(report, call)->caller)
        ids[sample->n_location_id++] = (uint64_t)report_call(report, call)->location + 1;
    sample->n_value = 2;
    sample->value = region_copy(&writer->memory, values, sizeof values);
    sample->label = region_allocate(&writer->memory, 2, sizeof(void *));
    add_label(writer, sample, "lock", report_lock(report, attribution->key.lock)->key.name);
    if (report->options.by == BY_CAUSE)
        add_label(writer, sample, "activity",
                  report_location(report, attribution->key.call)->key.function);
    writer->message.sample[writer->message.n_sample++] = sample;
}

static void add_stacks(struct writer *writer)
{
    const struct report *report = writer->report;
    const size_t most_locations = (size_t)report->locations.count + report->locks.count;

    writer->message.function = region_allocate(&writer->memory, most_locations, sizeof(void *));
    writer->message.location = region_allocate(&writer->memory, most_locations, sizeof(void *));
    writer->message.sample =
        region_allocate(&writer->memory, report->attributions.count, sizeof(void *));
    for (uint32_t i = 0; i < report->locations.count; i++)
        add_location(writer, ((const struct location *)table_row(&report->locations, i))->key);
    for (uint32_t i = 0; report->options.by == BY_LOCK && i < report->locks.count; i++)
        add_location(writer, (struct location_key){.function = report_lock(report, i)->key.name});
    for (uint32_t i = 0; i < report->attributions.count; i++) {
        const struct attribution *attribution = table_row(&report->attributions, i);

        if (attribution->key.role == role_in_view(report->options.by) &&
            report_lock(report, attribution->key.lock)->key.idle == report->options.idle)
            add_sample(writer, attribution);
    }
}

static void add_heading(struct writer *writer)
{
    const struct report *report = writer->report;
    Pprof__Profile *message = &writer->message;
    Pprof__Mapping *mapping = NEW(Pprof__Mapping, PPROF__MAPPING__INIT);

    message->n_sample_type = 2;
    message->sample_type = region_allocate(&writer->memory, 2, sizeof(void *));
    message->sample_type[0] = message->period_type = value_type(writer, "contentions", "count");
    message->sample_type[1] = value_type(writer, "delay", "nanoseconds");
    message->period = 1;
    /* A cause's stack ends in its activity, which would get all of the function's flat time. */
    if (report->options.by == BY_CAUSE)
        message->drop_frames = string_number(writer, "\\[(running|blocked)\\]");
    message->time_nanos = (int64_t)report->profile->started;
    message->duration_nanos = (int64_t)report->profile->duration;
    mapping->id = 1;
    mapping->filename =
        report->profile->processes.count ? profile_process(report->profile, 0)->key.command : 0;
    mapping->has_functions = mapping->has_filenames = true;
    mapping->has_line_numbers = mapping->has_inline_frames = true;
    message->n_mapping = 1;
    message->mapping = NEW(Pprof__Mapping *, {mapping});
    message->n_comment = report->notes.count;
    message->comment =
        region_allocate(&writer->memory, report->notes.count, sizeof *message->comment);
    for (uint32_t i = 0; i < report->notes.count; i++)
        message->comment[i] = (int64_t)report_note(report, i);
}

/* Must come last, since the others add strings. pprof does no escaping of its own. */
static void add_strings(struct writer *writer)
{
    const uint32_t count = writer->report->profile->strings.count;

    writer->message.n_string_table = count;
    writer->message.string_table = region_allocate(&writer->memory, count, sizeof(void *));
    for (uint32_t i = 0; i < count; i++) {
        char *text = escaped(report_string(writer->report, i), ESCAPE_CONTROLS);

        writer->message.string_table[i] = region_copy(&writer->memory, text, strlen(text) + 1);
        free(text);
    }
}

static void put_gzipped(FILE *out, const uint8_t *bytes, size_t size)
{
    enum {
        GZIP_WINDOW = 15 + 16,
        MEMORY_LEVEL = 8
    };
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};
    uint8_t chunk[1 << 16];

    require_memory(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        (void)fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

void write_pprof(const struct report *report, FILE *out)
{
    struct writer writer = {.report = report, .message = PPROF__PROFILE__INIT};

    add_heading(&writer);
    add_stacks(&writer);
    add_strings(&writer);

    const size_t size = pprof__profile__get_packed_size(&writer.message);
    uint8_t *bytes = size < INT32_MAX ? malloc(size) : NULL; /* protobuf's own limit */
    require_memory(bytes);
    put_gzipped(out, bytes, pprof__profile__pack(&writer.message, bytes));
    free(bytes);
    region_free(&writer.memory);
}
