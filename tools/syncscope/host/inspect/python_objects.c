#include "host/inspect/python_objects.h"

#include <string.h>

#include "host/inspect/memory.h"

/* Offsets that all these versions share. */
enum {
    INT_DIGITS = 24,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    KEYS_INDEX_SIZE = 9, /* its logarithm */
    KEYS_KIND = 10,
    KEYS_COUNT = 24,
    KEYS_INDEX = 32,
    INSTANCE_DICT = -24,

    MAX_DICT_ENTRIES = 1 << 14,
};

uint64_t python_number(struct target *target, const struct python_layout *layout, uint64_t object)
{
    const uint64_t digits =
        memory_word(target, object + PYTHON_OBJECT_SIZE) >> (layout->minor == 11 ? 0 : 3);
    uint64_t number = 0;

    if (digits > 2 || (!python_has_type(memory_of_target(target), object, "int") &&
                       !python_has_type(memory_of_target(target), object, "bool")))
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
                      values && layout->minor > 12 ? values + 8 : values);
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
    const uint64_t type = memory_word(target, object + PYTHON_OBJECT_TYPE);
    const bool is_tagged_array = layout->minor == 12 && dict % 2;
    const uint64_t values = layout->minor == 11   ? memory_word(target, object - 32)
                            : layout->minor == 12 ? dict + 1
                                                  : object + 24;
    const struct dict_entries entries =
        dict && !is_tagged_array
            ? entries_of_dict(target, layout, dict)
            : entries_of(target, memory_word(target, type + layout->shared_keys), values);
    char key[PYTHON_TEXT_SIZE];

    for (uint64_t i = 0; i < entries.count; i++) {
        if (strcmp(python_text(memory_of_target(target), layout, key_at(target, entries, i), key),
                   name) == 0)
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
