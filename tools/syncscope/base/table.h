/*
 * A growing array of rows in the arena, with a hash index. A row begins with its key, and keeps its
 * number for good; its address changes as the table grows. The caller does the locking.
 *
 * A key is compared as bytes: it must be a multiple of eight long, and have no padding.
 */
#ifndef SYNCSCOPE_BASE_TABLE_H
#define SYNCSCOPE_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#define NO_ROW UINT32_MAX

struct table {
    char *rows;
    uint32_t *index; /* twice `capacity` of them; a row's number plus one, or 0 */
    uint32_t count, capacity;
    uint32_t row_size, key_size;
};

/* For a struct whose first member is `key`. */
#define TABLE_OF(type) \
    ((struct table){.row_size = sizeof(type), .key_size = sizeof(((type *)NULL)->key)})

static inline void *table_row(const struct table *table, uint32_t number)
{
    return table->rows + (size_t)number * table->row_size;
}

/* NO_ROW if it is not there. */
uint32_t table_find(const struct table *table, const void *key);

/* Adds the row, zero but for its key, if it is not there. NO_ROW if there is no memory. */
uint32_t table_intern(struct table *table, const void *key);

/* Frees the rows, and leaves the table empty and usable. */
void table_clear(struct table *table);

/* Its high bits are the well-mixed ones. */
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
