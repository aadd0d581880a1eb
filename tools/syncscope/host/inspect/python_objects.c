#include "host/inspect/python_objects.h"

#include <string.h>

#include "host/inspect/memory.h"

/* Offsets that all these versions share. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16, /* of a str, bytes, tuple or int */
    TYPE_NAME = 24,
    INT_DIGITS = 24,
    BYTES_DATA = 32,
    TEXT_STATE = 32,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    KEYS_INDEX_SIZE = 9, /* its logarithm */
    KEYS_KIND = 10,
    KEYS_COUNT = 24,
    KEYS_INDEX = 32,
    INSTANCE_DICT = -24,

    MAX_DICT_ENTRIES = 1 << 14,
    MAX_LINE_TABLE = 1 << 20,
};

static const struct python_layout layout_3_11 = {
    11, 40, {0, 16, 0}, {8, 56, 160}, {48, 32, 56, 72, 8}, {112, 128, 136, 72, 96, 184}, 360, 872};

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

bool python_read_layout(struct target *target, uint64_t runtime, uint32_t version,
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

    *layout = minor == layout_3_11.minor ? layout_3_11 : (struct python_layout){0};
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes; i++) {
        /* The cookie is followed by the version, and by whether the build is free-threaded. */
        if (indexes[i].minor != minor || !memory_read(target, runtime, cookie, sizeof cookie) ||
            memcmp(cookie, "xdebugpy", sizeof cookie) != 0 || memory_word(target, runtime + 16))
            continue;
        *layout = indexes[i];
        for (size_t field = 0; field < sizeof fields / sizeof *fields; field++)
            *fields[field] = memory_word(target, runtime + 8 * *fields[field]);
    }
    return layout->minor != 0;
}

bool python_has_type(struct target *target, uint64_t object, const char *name)
{
    const uint64_t type = object % 8 ? 0 : memory_word(target, object + OBJECT_TYPE);
    const uint64_t text = type && type % 8 == 0 ? memory_word(target, type + TYPE_NAME) : 0;
    char found[40];

    return text && strcmp(memory_string(target, text, found, sizeof found), name) == 0;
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

const char *python_text(struct target *target, const struct python_layout *layout, uint64_t object,
                        char text[PYTHON_TEXT_SIZE])
{
    const uint8_t state = memory_byte(target, object + TEXT_STATE);
    const unsigned width = state >> 2 & 7;
    const bool is_compact = state & 0x20, is_ascii = state & 0x40;
    const uint64_t data = object + (layout->minor == 11 ? (is_ascii ? 48 : 72)
                                    : is_ascii          ? 40
                                                        : 56);
    const uint64_t length = is_compact && width <= 4 && python_has_type(target, object, "str")
                                ? memory_word(target, object + OBJECT_SIZE)
                                : 0;
    char *end = text;

    for (uint64_t i = 0; i < length && end < text + PYTHON_TEXT_SIZE - 5; i++) {
        uint32_t character = 0;

        (void)memory_read(target, data + i * width, &character, width);
        end = put_utf8(end, character);
    }
    *end = '\0';
    return text;
}

uint64_t python_number(struct target *target, const struct python_layout *layout, uint64_t object)
{
    const uint64_t digits =
        memory_word(target, object + OBJECT_SIZE) >> (layout->minor == 11 ? 0 : 3);
    uint64_t number = 0;

    if (digits > 2 ||
        (!python_has_type(target, object, "int") && !python_has_type(target, object, "bool")))
        return 0;
    for (uint64_t i = digits; i-- > 0;)
        number = number << 30 | memory_u32(target, object + INT_DIGITS + 4 * i);
    return number;
}

struct dict_entries {
    uint64_t first, stride, count; /* an entry ends in its key and its value */
    uint64_t values;               /* an array, if the entries are shared and so have none; or 0 */
};

static struct dict_entries entries_of(struct target *target, uint64_t keys, uint64_t values)
{
    const bool has_hashes = memory_byte(target, keys + KEYS_KIND) == 0;
    const uint64_t count = memory_word(target, keys + KEYS_COUNT);

    return (struct dict_entries){
        keys + KEYS_INDEX + (UINT64_C(1) << (memory_byte(target, keys + KEYS_INDEX_SIZE) & 63)) +
            (has_hashes ? 8 : 0),
        has_hashes ? 24 : 16, count < MAX_DICT_ENTRIES ? count : MAX_DICT_ENTRIES, values};
}

static struct dict_entries entries_of_dict(struct target *target,
                                           const struct python_layout *layout, uint64_t dict)
{
    const uint64_t values = memory_word(target, dict + DICT_VALUES);

    return entries_of(target, memory_word(target, dict + DICT_KEYS),
                      values && layout->minor > 11 ? values + 8 : values);
}

static uint64_t key_at(struct target *target, struct dict_entries entries, uint64_t index)
{
    return memory_word(target, entries.first + index * entries.stride);
}

static uint64_t value_at(struct target *target, struct dict_entries entries, uint64_t index)
{
    return memory_word(target, entries.values ? entries.values + 8 * index
                                              : entries.first + index * entries.stride + 8);
}

/* An instance mostly has no dict, but only an array of values for keys that its class keeps. */
uint64_t python_attribute(struct target *target, const struct python_layout *layout,
                          uint64_t object, const char *name)
{
    const uint64_t dict = memory_word(target, object + (uint64_t)INSTANCE_DICT);
    const uint64_t type = memory_word(target, object + OBJECT_TYPE);
    const struct dict_entries entries =
        dict ? entries_of_dict(target, layout, dict)
             : entries_of(target, memory_word(target, type + layout->shared_keys),
                          layout->minor == 11 ? memory_word(target, object - 32) : object + 24);
    char key[PYTHON_TEXT_SIZE];

    for (uint64_t i = 0; i < entries.count; i++) {
        if (strcmp(python_text(target, layout, key_at(target, entries, i), key), name) == 0)
            return value_at(target, entries, i);
    }
    return 0;
}

uint64_t python_key_of(struct target *target, const struct python_layout *layout, uint64_t dict,
                       uint64_t value)
{
    const struct dict_entries entries = entries_of_dict(target, layout, dict);

    for (uint64_t i = 0; i < entries.count; i++) {
        if (value_at(target, entries, i) == value)
            return key_at(target, entries, i);
    }
    return 0;
}

/* Six bits in each byte, lowest first, and then the sign in the lowest bit of all. */
static int64_t read_signed(struct target *target, uint64_t at)
{
    uint64_t number = 0;
    uint8_t byte = 0x40;

    for (unsigned shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
        byte = memory_byte(target, at++);
        number |= (uint64_t)(byte & 0x3f) << shift;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of each entry has its top bit set. It has the form, and a count of
 * instructions. */
uint32_t python_line(struct target *target, const struct python_layout *layout, uint64_t code,
                     uint64_t instruction)
{
    const uint64_t table = memory_word(target, code + layout->code.lines);
    const uint64_t size = memory_word(target, table + OBJECT_SIZE);
    int64_t left = (int64_t)(instruction - code - layout->code.instructions) / 2;
    int64_t line = memory_u32(target, code + layout->code.first_line);

    for (uint64_t i = 0; left >= 0 && i < size && i < MAX_LINE_TABLE; i++) {
        const uint8_t byte = memory_byte(target, table + BYTES_DATA + i);
        const int form = byte >> 3 & 15;

        if (!(byte & 0x80))
            continue;
        if (form == 13 || form == 14)
            line += read_signed(target, table + BYTES_DATA + i + 1);
        else if (form == 11 || form == 12)
            line += form - 10;
        left -= (byte & 7) + 1;
    }
    return line > 0 && line < INT32_MAX ? (uint32_t)line : 0;
}
