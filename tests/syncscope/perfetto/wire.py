"""Decodes protobuf's wire format, with field names from Perfetto's schema."""
from typing import Any, Iterator

Message = dict[str, Any]
# By message and field number: the field's name, and its type or the name of its message.
Schema = dict[str, dict[int, tuple[str, str]]]

VARINT, FIXED64, BYTES = 0, 1, 2
SCALARS = {3: "int64", 4: "uint64", 5: "int32", 6: "fixed64", 9: "string", 13: "uint32", 14: "enum"}

# Chromium embeds the schema of events only. These are the messages around them.
ENVELOPE: Schema = {
    "Trace": {1: ("packet", "TracePacket")},
    "TracePacket": {
        8: ("timestamp", "uint64"), 10: ("trusted_packet_sequence_id", "uint32"),
        11: ("track_event", "TrackEvent"), 12: ("interned_data", "InternedData"),
        13: ("sequence_flags", "uint32"), 60: ("track_descriptor", "TrackDescriptor"),
    },
    "TrackDescriptor": {
        1: ("uuid", "uint64"), 2: ("name", "string"), 3: ("process", "ProcessDescriptor"),
        4: ("thread", "ThreadDescriptor"), 5: ("parent_uuid", "uint64"),
    },
    "ProcessDescriptor": {1: ("pid", "int32"), 6: ("process_name", "string")},
    "ThreadDescriptor": {1: ("pid", "int32"), 2: ("tid", "int32"), 5: ("thread_name", "string")},
    "InternedData": {
        1: ("event_categories", "EventCategory"), 2: ("event_names", "EventName"),
        3: ("debug_annotation_names", "DebugAnnotationName"),
        29: ("debug_annotation_string_values", "InternedString"),
    },
    "InternedString": {1: ("iid", "uint64"), 2: ("name", "string")},
}


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(data: bytes) -> Iterator[tuple[int, int, Any]]:
    """Yields each field's number, wire type and value."""
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        value: Any
        if tag & 7 == VARINT:
            value, at = varint(data, at)
        elif tag & 7 == FIXED64:
            value, at = int.from_bytes(data[at:at + 8], "little"), at + 8
        else:
            size, at = varint(data, at)
            assert tag & 7 == BYTES and at + size <= len(data), "a malformed field"
            value, at = data[at:at + size], at + size
        yield tag >> 3, tag & 7, value


def values(data: bytes, number: int) -> list[Any]:
    return [value for found, _, value in fields(data) if found == number]


def embedded_file(program: bytes, name: str) -> bytes:
    """Finds a FileDescriptorProto, which is an entry of a FileDescriptorSet, by its first field."""
    path = f"protos/perfetto/trace/track_event/{name}.proto".encode()
    start = program.find(bytes([0x0A, len(path)]) + path)
    assert start >= 0, f"this Chromium does not embed {name}.proto"
    entry = next(at for at in range(start - 2, start - 5, -1)
                 if program[at] == 0x0A and varint(program, at + 1)[1] == start)
    return program[start:start + varint(program, entry + 1)[0]]


def read_schema(chromium: bytes) -> Schema:
    """The numbers here are those of protobuf's own descriptor.proto."""
    schema = dict(ENVELOPE)
    for name in "track_event", "debug_annotation":
        for message in values(embedded_file(chromium, name), 4):
            members = schema[values(message, 1)[0].decode()] = {}
            for field in values(message, 2):
                kind = SCALARS.get(values(field, 5)[0])
                inner = b"".join(values(field, 6)).decode().split(".")[-1]
                members[values(field, 3)[0]] = values(field, 1)[0].decode(), kind or inner
    return schema


def decode(schema: Schema, kind: str, data: bytes) -> Message:
    """Each field becomes a list. A field that the schema lacks, or types differently, fails."""
    message: Message = {}
    for number, wire_type, value in fields(data):
        assert number in schema[kind], f"{kind} has no field {number}"
        name, inner = schema[kind][number]
        is_bytes = inner == "string" or inner in schema
        assert wire_type == (BYTES if is_bytes else FIXED64 if inner == "fixed64" else VARINT), name
        if is_bytes:
            value = value.decode() if inner == "string" else decode(schema, inner, value)
        message.setdefault(name, []).append(value)
    return message
