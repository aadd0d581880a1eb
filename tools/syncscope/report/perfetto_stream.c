#include "report/perfetto_stream.h"

#include "model/alloc.h"

/* The values of a packet's sequence_flags. */
enum {
    STARTS_INTERNING = 1,
    USES_INTERNING = 2,
};

struct interned_string {
    struct interned_string_key {
        uint64_t use, key;
    } key;
};

struct file_buffer {
    ProtobufCBuffer base;
    FILE *out;
};

struct perfetto_stream perfetto_open(FILE *out)
{
    return (struct perfetto_stream){.out = out, .strings = TABLE_OF(struct interned_string)};
}

void perfetto_close(struct perfetto_stream *stream)
{
    table_clear(&stream->strings);
}

static void append_to_file(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    (void)fwrite(bytes, 1, size, ((struct file_buffer *)buffer)->out);
}

static void put_packet(struct perfetto_stream *stream, Perfetto__Packet *packet)
{
    struct file_buffer buffer = {{append_to_file}, stream->out};
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;

    packet->trusted_packet_sequence_id = 1;
    packet->sequence_flags = stream->has_begun ? USES_INTERNING : STARTS_INTERNING;
    stream->has_begun = true;
    trace.packet = packet;
    (void)perfetto__trace__pack_to_buffer(&trace, &buffer.base);
}

uint64_t perfetto_find(const struct perfetto_stream *stream, enum string_use use, uint64_t key)
{
    const uint32_t row = table_find(&stream->strings, &(struct interned_string_key){use, key});

    return row == NO_ROW ? 0 : (uint64_t)row + 1;
}

uint64_t perfetto_intern(struct perfetto_stream *stream, enum string_use use, uint64_t key,
                         char *text)
{
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    Perfetto__Strings strings = PERFETTO__STRINGS__INIT;
    Perfetto__String string = PERFETTO__STRING__INIT;
    Perfetto__String *list[] = {&string};

    string.iid = (uint64_t)row_of(&stream->strings, &(struct interned_string_key){use, key}) + 1;
    string.text = text;
    strings.event_categories = strings.event_names = list;
    strings.debug_annotation_names = strings.debug_annotation_string_values = list;
    strings.n_event_categories = use == USE_CATEGORY;
    strings.n_event_names = use == USE_EVENT_NAME;
    strings.n_debug_annotation_names = use == USE_ANNOTATION_NAME;
    strings.n_debug_annotation_string_values = use == USE_ANNOTATION_VALUE;
    packet.interned_data = &strings;
    put_packet(stream, &packet);
    return string.iid;
}

void perfetto_put_track(struct perfetto_stream *stream, Perfetto__Track *track)
{
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;

    packet.track_descriptor = track;
    put_packet(stream, &packet);
}

void perfetto_put_event(struct perfetto_stream *stream, uint64_t time, Perfetto__Event *event)
{
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;

    packet.has_timestamp = true;
    packet.timestamp = time;
    packet.track_event = event;
    put_packet(stream, &packet);
}
