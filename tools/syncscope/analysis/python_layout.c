#include "analysis/python_layout.h"

#include <string.h>

/* Offsets that all these versions share. */
enum {
    TYPE_NAME = 24,
    BYTES_DATA = 32,
    TEXT_STATE = 32,

    MAX_LINE_TABLE = 1 << 20,
};

static const struct python_layout layout_3_11 = {
    11, 40, {0, 16, 0}, {8, 56, 160}, {48, 32, 56, 72, 8}, {112, 128, 136, 72, 96, 184}, 360, 872};
static const struct python_layout layout_3_12 = {
    12, 40, {0, 72, 384}, {8, 56, 144}, {8, 0, 56, 72, 24}, {112, 128, 136, 68, 96, 192}, 0, 880};

/*
 * From 3.13 on the runtime starts with a table of offsets, _Py_DebugOffsets. Each version orders it
 * differently. These layouts have, for each field, the index of its word in that table.
 * `globals` and `shared_keys` are not in the table, and are offsets here too.
 */
static const struct python_layout indexes[] = {
    {13, 5, {8, 9, 14}, {21, 23, 25}, {29, 30, 31, 32, 24}, {35, 37, 38, 39, 41, 43}, 0, 880},
    {14, 5, {8, 9, 15}, {24, 26, 28}, {32, 33, 34, 35, 24}, {40, 42, 43, 44, 46, 48}, 0, 880},
    {15, 5, {8, 9, 15}, {24, 26, 31}, {40, 41, 42, 43, 24}, {48, 50, 51, 52, 54, 56}, 0, 888},
};

bool python_read_layout(struct memory_reader memory, uint64_t runtime, uint32_t version,
                        struct python_layout *layout)
{
    const unsigned minor = version >> 24 == 3 ? version >> 16 & 0xff : 0;
    char cookie[8];
    uint64_t *const fields[] = {
        &layout->interpreters,      &layout->interpreter.next, &layout->interpreter.threads,
        &layout->interpreter.gil,   &layout->thread.next,      &layout->thread.frame,
        &layout->thread.id,         &layout->frame.previous,   &layout->frame.code,
        &layout->frame.instruction, &layout->frame.locals,     &layout->code.file,
        &layout->code.name,         &layout->code.lines,       &layout->code.first_line,
        &layout->code.local_names,  &layout->code.instructions};

    *layout = minor == 11 ? layout_3_11 : minor == 12 ? layout_3_12 : (struct python_layout){0};
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes; i++) {
        /* The cookie is followed by the version, and by whether the build is free-threaded. */
        if (indexes[i].minor != minor ||
            !memory.read(memory.context, runtime, cookie, sizeof cookie) ||
            memcmp(cookie, "xdebugpy", sizeof cookie) != 0 || read_pointer(memory, runtime + 16))
            continue;
        *layout = indexes[i];
        for (size_t field = 0; field < sizeof fields / sizeof *fields; field++)
            *fields[field] = read_pointer(memory, runtime + 8 * *fields[field]);
    }
    return layout->minor != 0;
}

bool python_has_type(struct memory_reader memory, uint64_t object, const char *name)
{
    const uint64_t type = object % 8 ? 0 : read_pointer(memory, object + PYTHON_OBJECT_TYPE);
    const uint64_t text = type && type % 8 == 0 ? read_pointer(memory, type + TYPE_NAME) : 0;
    const size_t size = strlen(name) + 1;
    char found[40];

    return text && size <= sizeof found && memory.read(memory.context, text, found, size) &&
           memcmp(found, name, size) == 0;
}

bool python_is_lock(struct memory_reader memory, uint64_t object)
{
    return python_has_type(memory, object, "_thread.lock") ||
           python_has_type(memory, object, "_thread.RLock");
}

static char *put_utf8(char *end, uint32_t character)
{
    const int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    *end++ =
        (char)(more ? 0xff00 >> (more + 1) | (int)(character >> 6 * more & 0x3f) : (int)character);
    for (int i = more; i-- > 0;)
        *end++ = (char)(0x80 | (character >> 6 * i & 0x3f));
    return end;
}

const char *python_text(struct memory_reader memory, const struct python_layout *layout,
                        uint64_t object, char text[PYTHON_TEXT_SIZE])
{
    const uint8_t state = (uint8_t)read_number(memory, object + TEXT_STATE, 1);
    const unsigned width = state >> 2 & 7;
    const bool is_compact = state & 0x20, is_ascii = state & 0x40;
    const uint64_t data = object + (layout->minor == 11 ? (is_ascii ? 48 : 72)
                                    : is_ascii          ? 40
                                                        : 56);
    const uint64_t length = is_compact && width <= 4 && python_has_type(memory, object, "str")
                                ? read_pointer(memory, object + PYTHON_OBJECT_SIZE)
                                : 0;
    char *end = text;

    for (uint64_t i = 0; i < length && end < text + PYTHON_TEXT_SIZE - 5; i++) {
        uint32_t character = 0;

        (void)memory.read(memory.context, data + i * width, &character, width);
        end = put_utf8(end, character);
    }
    *end = '\0';
    return text;
}

/* Before 3.13 the state points to a _PyCFrame, which has the frame. */
uint64_t python_innermost_frame(struct memory_reader memory, const struct python_layout *layout,
                                uint64_t state)
{
    const uint64_t field = state ? read_pointer(memory, state + layout->thread.frame) : 0;

    return field && layout->minor < 13 ? read_pointer(memory, field + (layout->minor == 11 ? 8 : 0))
                                       : field;
}

bool python_is_code(struct memory_reader memory, const struct python_layout *layout, uint64_t code)
{
    char file[PYTHON_TEXT_SIZE];

    return python_has_type(memory, code, "code") &&
           (layout->minor != 12 ||
            strcmp(
                python_text(memory, layout, read_pointer(memory, code + layout->code.file), file),
                "<shim>") != 0);
}

/* Six bits in each byte, lowest first, and then the sign in the lowest bit of all. */
static int64_t read_signed(struct memory_reader memory, uint64_t at)
{
    uint64_t number = 0;
    uint8_t byte = 0x40;

    for (unsigned shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
        byte = (uint8_t)read_number(memory, at++, 1);
        number |= (uint64_t)(byte & 0x3f) << shift;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of each entry has its top bit set. It has the form, and a count of
 * instructions. */
uint32_t python_line(struct memory_reader memory, const struct python_layout *layout, uint64_t code,
                     uint64_t instruction)
{
    const uint64_t table = read_pointer(memory, code + layout->code.lines);
    const uint64_t size = read_pointer(memory, table + PYTHON_OBJECT_SIZE);
    int64_t left = (int64_t)(instruction - code - layout->code.instructions) / 2;
    int64_t line = (uint32_t)read_number(memory, code + layout->code.first_line, 4);

    for (uint64_t i = 0; left >= 0 && i < size && i < MAX_LINE_TABLE; i++) {
        const uint8_t byte = (uint8_t)read_number(memory, table + BYTES_DATA + i, 1);
        const int form = byte >> 3 & 15;

        if (!(byte & 0x80))
            continue;
        if (form == 13 || form == 14)
            line += read_signed(memory, table + BYTES_DATA + i + 1);
        else if (form == 11 || form == 12)
            line += form - 10;
        left -= (byte & 7) + 1;
    }
    return line > 0 && line < INT32_MAX ? (uint32_t)line : 0;
}
