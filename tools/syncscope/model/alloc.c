#include "model/alloc.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "model/status.h"

struct region_block {
    struct region_block *next;
    max_align_t contents[];
};

void exit_out_of_memory(void)
{
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(EXIT_SYNCSCOPE_FAILED);
}

void *allocate_array(size_t count, size_t size)
{
    void *array = calloc(count ? count : 1, size);

    require_memory(array);
    return array;
}

void *region_allocate(struct memory_region *region, size_t count, size_t size)
{
    require_memory(size == 0 || count <= (SIZE_MAX - sizeof(struct region_block)) / size);

    struct region_block *block = allocate_array(1, sizeof *block + count * size);
    block->next = region->blocks;
    region->blocks = block;
    return block->contents;
}

void *region_copy(struct memory_region *region, const void *bytes, size_t size)
{
    return memcpy(region_allocate(region, 1, size), bytes, size);
}

char *region_vformat(struct memory_region *region, const char *format, va_list arguments)
{
    char *text;
    const int length = vasprintf(&text, format, arguments);

    require_memory(length >= 0);

    char *copy = region_copy(region, text, (size_t)length + 1);
    free(text);
    return copy;
}

char *region_format(struct memory_region *region, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = region_vformat(region, format, arguments);
    va_end(arguments);
    return text;
}

void region_move(struct memory_region *into, struct memory_region *from)
{
    while (from->blocks) {
        struct region_block *block = from->blocks;

        from->blocks = block->next;
        block->next = into->blocks;
        into->blocks = block;
    }
}

void region_free(struct memory_region *region)
{
    while (region->blocks) {
        struct region_block *block = region->blocks;

        region->blocks = block->next;
        free(block);
    }
}

uint32_t row_of(struct table *table, const void *key)
{
    const uint32_t row = table_intern(table, key);

    require_memory(row != NO_ROW);
    return row;
}

uint32_t string_of(struct profile *profile, const char *text)
{
    const uint32_t string = profile_intern_string(profile, text, SIZE_MAX);

    require_memory(string != NO_ROW);
    return string;
}

uint32_t string_of_format(struct profile *profile, const char *format, ...)
{
    char text[MAX_STRING_LENGTH + 1];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return string_of(profile, text);
}

uint32_t string_of_address(struct profile *into, const struct profile *from, uint64_t module,
                           uint64_t address)
{
    if (module == NO_ROW)
        return string_of_format(into, "0x%" PRIx64, address);

    const uint32_t path = profile_module(from, module)->key.path;
    return string_of_format(into, "%s+0x%" PRIx64, base_name(profile_string(from, path)), address);
}
