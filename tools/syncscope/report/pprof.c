/* Shaped like Go's mutex profile. It is fully symbolized, so that pprof opens no binary. */
#define ZLIB_CONST
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "pprof.pb-c.h"
#include "report/report.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

/* The message is a tree of small objects, which are freed together. */
struct block {
    struct block *next;
    max_align_t contents[];
};

struct writer {
    const struct report *report;
    struct block *blocks;
    Pprof__Profile message;
};

static void *take(struct writer *writer, size_t count, size_t size)
{
    struct block *block = allocate(1, sizeof *block + count * size);

    block->next = writer->blocks;
    writer->blocks = block;
    return block->contents;
}

static void *copy(struct writer *writer, const void *bytes, size_t size)
{
    return memcpy(take(writer, 1, size), bytes, size);
}

#define NEW(type, ...) ((type *)copy(writer, &(type)__VA_ARGS__, sizeof(type)))

static int64_t name(const struct writer *writer, const char *text)
{
    return string_of(writer->report->profile, text);
}

static Pprof__ValueType *value_type(struct writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType *value = NEW(Pprof__ValueType, PPROF__VALUE_TYPE__INIT);

    value->type = name(writer, type);
    value->unit = name(writer, unit);
    return value;
}

/* Each location has a function of its own. Both are numbered from 1, as they are added. */
static void add_location(struct writer *writer, struct place_key place)
{
    Pprof__Function *function = NEW(Pprof__Function, PPROF__FUNCTION__INIT);
    Pprof__Location *location = NEW(Pprof__Location, PPROF__LOCATION__INIT);
    Pprof__Line *line = NEW(Pprof__Line, PPROF__LINE__INIT);

    writer->message.function[writer->message.n_function++] = function;
    writer->message.location[writer->message.n_location++] = location;
    function->id = location->id = line->function_id = writer->message.n_location;
    function->name = place.function;
    function->filename = place.file;
    line->line = place.line;
    location->mapping_id = 1;
    location->n_line = 1;
    location->line = NEW(Pprof__Line *, {line});
}

/* By lock, the lock is the innermost frame of its holders' stacks. */
static void add_sample(struct writer *writer, const struct charge *charge)
{
    const struct report *report = writer->report;
    Pprof__Sample *sample = NEW(Pprof__Sample, PPROF__SAMPLE__INIT);
    Pprof__Label *label = NEW(Pprof__Label, PPROF__LABEL__INIT);
    const int64_t values[] = {
        (int64_t)charge->metrics[NOW].count - (int64_t)charge->metrics[BEFORE].count,
        (int64_t)charge->metrics[NOW].total - (int64_t)charge->metrics[BEFORE].total,
    };
    size_t depth = 1;

    for (uint32_t call = charge->key.call; call != NO_ROW; call = report_call(report, call)->caller)
        depth++;

    uint64_t *ids = sample->location_id = take(writer, depth, sizeof *ids);
    if (report->options.by == BY_LOCK)
        ids[sample->n_location_id++] = (uint64_t)report->places.count + charge->key.lock + 1;
    for (uint32_t call = charge->key.call; call != NO_ROW; call = report_call(report, call)->caller)
        ids[sample->n_location_id++] = (uint64_t)report_call(report, call)->place + 1;
    sample->n_value = 2;
    sample->value = copy(writer, values, sizeof values);
    label->key = name(writer, "lock");
    label->str = report_lock(report, charge->key.lock)->key.name;
    sample->n_label = 1;
    sample->label = NEW(Pprof__Label *, {label});
    writer->message.sample[writer->message.n_sample++] = sample;
}

static void add_stacks(struct writer *writer)
{
    const struct report *report = writer->report;
    const size_t most_locations = (size_t)report->places.count + report->locks.count;

    writer->message.function = take(writer, most_locations, sizeof(void *));
    writer->message.location = take(writer, most_locations, sizeof(void *));
    writer->message.sample = take(writer, report->charges.count, sizeof(void *));
    for (uint32_t i = 0; i < report->places.count; i++)
        add_location(writer, ((const struct place *)table_row(&report->places, i))->key);
    for (uint32_t i = 0; report->options.by == BY_LOCK && i < report->locks.count; i++)
        add_location(writer, (struct place_key){.function = report_lock(report, i)->key.name});
    for (uint32_t i = 0; i < report->charges.count; i++) {
        const struct charge *charge = table_row(&report->charges, i);

        if (charge->key.role == (report->options.by == BY_WAITER ? ROLE_WAITER : ROLE_HOLDER) &&
            report_lock(report, charge->key.lock)->key.idle == report->options.idle)
            add_sample(writer, charge);
    }
}

static void add_heading(struct writer *writer)
{
    const struct report *report = writer->report;
    Pprof__Profile *message = &writer->message;
    Pprof__Mapping *mapping = NEW(Pprof__Mapping, PPROF__MAPPING__INIT);

    message->n_sample_type = 2;
    message->sample_type = take(writer, 2, sizeof(void *));
    message->sample_type[0] = message->period_type = value_type(writer, "contentions", "count");
    message->sample_type[1] = value_type(writer, "delay", "nanoseconds");
    message->period = 1;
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
    message->comment = take(writer, report->notes.count, sizeof *message->comment);
    for (uint32_t i = 0; i < report->notes.count; i++)
        message->comment[i] =
            (int64_t)((const struct note *)table_row(&report->notes, i))->key.text;
}

/* Last, since the others add strings. pprof prints them as they are. */
static void add_strings(struct writer *writer)
{
    const uint32_t count = writer->report->profile->strings.count;

    writer->message.n_string_table = count;
    writer->message.string_table = take(writer, count, sizeof(void *));
    for (uint32_t i = 0; i < count; i++) {
        char *text = escaped(report_string(writer->report, i), ESCAPE_CONTROLS);

        writer->message.string_table[i] = copy(writer, text, strlen(text) + 1);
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
    for (struct block *block = writer.blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
