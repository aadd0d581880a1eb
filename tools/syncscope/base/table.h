/*
 * A growing array of rows in the arena, with a hash index. A row begins with its key. Its number
 * never changes, but its address does when the table grows. The caller does any locking.
 *
 * Keys are compared as bytes. A key's size must be a multiple of eight, and it must have no
 * padding.
 */
#ifndef SYNCSCOPE_BASE_TABLE_H
#define SYNCSCOPE_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#define NO_ROW UINT32_MAX

struct table {
    char *rows;
    uint32_t *index; /* 2 * capacity entries, each a row's number plus one, or 0 */
    uint32_t count, capacity;
    uint32_t row_size, key_size;
};

/* An empty table whose rows are of `type`, a struct whose first member is named `key`. */
#define TABLE_OF(type) \
    ((struct table){.row_size = sizeof(type), .key_size = sizeof(((type *)NULL)->key)})

static inline void *table_row(const struct table *table, uint32_t number)
{
    return table->rows + (size_t)number * table->row_size;
}

/* Returns the number of the row with that key, or NO_ROW. */
uint32_t table_find(const struct table *table, const void *key);

/* Finds the row, or adds it with all else zero. Returns its number, or NO_ROW without memory. */
uint32_t table_intern(struct table *table, const void *key);

/* Frees the rows, and leaves the table empty and usable. */
void table_clear(struct table *table);

/* The high bits of the result are the best mixed. */
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
