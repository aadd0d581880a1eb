/* The table's index uses open addressing with linear probing, and is at most half full. */
#include "base/table.h"

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

enum {
    FIRST_CAPACITY = 8,
    MAX_CAPACITY = 1 << 30,
};

static uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;

    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash ^= word;
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    /*
     * Our load address seeds the hash, so that no input file can cause collisions in every process.
     */
    uint64_t hash = (uintptr_t)hash_bytes + size;
    size_t at = 0;

    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        hash = mix(hash, word_at(bytes, at));
    for (; at < size; at++)
        hash = mix(hash, ((const unsigned char *)bytes)[at]);
    return hash;
}

static bool has_key(const struct table *table, uint32_t number, const void *key)
{
    for (size_t at = 0; at < table->key_size; at += sizeof(uint64_t)) {
        if (word_at(table_row(table, number), at) != word_at(key, at))
            return false;
    }
    return true;
}

/* The entry of the index that has the key, or the empty one where it belongs. */
static uint32_t *entry_for(const struct table *table, const void *key)
{
    const uint32_t mask = 2 * table->capacity - 1;
    uint32_t at = (uint32_t)(hash_bytes(key, table->key_size) >> 32) & mask;

    while (table->index[at] && !has_key(table, table->index[at] - 1, key))
        at = (at + 1) & mask;
    return &table->index[at];
}

static size_t rows_size(const struct table *table)
{
    return (size_t)table->capacity * table->row_size;
}

static size_t index_size(const struct table *table)
{
    return (size_t)table->capacity * 2 * sizeof *table->index;
}

static bool grow(struct table *table)
{
    struct table larger = *table;

    if (table->capacity == MAX_CAPACITY)
        return false;
    larger.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    larger.rows = arena_allocate(rows_size(&larger));
    larger.index = arena_allocate(index_size(&larger));
    if (!larger.rows || !larger.index) {
        table_clear(&larger);
        return false;
    }
    if (table->rows)
        memcpy(larger.rows, table->rows, rows_size(table));
    for (uint32_t number = 0; number < larger.count; number++)
        *entry_for(&larger, table_row(&larger, number)) = number + 1;
    table_clear(table);
    *table = larger;
    return true;
}

uint32_t table_find(const struct table *table, const void *key)
{
    return table->count ? *entry_for(table, key) - 1 : NO_ROW;
}

uint32_t table_intern(struct table *table, const void *key)
{
    const uint32_t found = table_find(table, key);

    if (found != NO_ROW || (table->count == table->capacity && !grow(table)))
        return found;
    memcpy(table_row(table, table->count), key, table->key_size);
    *entry_for(table, key) = table->count + 1;
    return table->count++;
}

void table_clear(struct table *table)
{
    arena_free(table->rows, rows_size(table));
    arena_free(table->index, index_size(table));
    *table = (struct table){.row_size = table->row_size, .key_size = table->key_size};
}
