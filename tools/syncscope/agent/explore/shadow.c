#include "agent/explore/shadow.h"

#include "agent/explore/allocation.h"

enum {
    GRANULES_PER_CHUNK = 16,
    CHUNK_SIZE = GRANULES_PER_CHUNK * GRANULE_SIZE,
};

struct chunk {
    uint64_t key; /* its address, divided by CHUNK_SIZE */
    struct granule *granules;
};

static struct table chunks = {.row_size = sizeof(struct chunk), .key_size = sizeof(uint64_t)};

struct granule *shadow_find(uintptr_t address)
{
    const uint32_t row = table_find(&chunks, &(uint64_t){address / CHUNK_SIZE});

    if (row == NO_ROW)
        return NULL;

    const struct chunk *chunk = table_row(&chunks, row);
    return &chunk->granules[address % CHUNK_SIZE / GRANULE_SIZE];
}

struct granule *shadow_at(uintptr_t address)
{
    struct chunk *chunk = row_or_stop(&chunks, &(uint64_t){address / CHUNK_SIZE});

    if (!chunk->granules)
        chunk->granules = allocate_or_stop(GRANULES_PER_CHUNK * sizeof *chunk->granules);
    return &chunk->granules[address % CHUNK_SIZE / GRANULE_SIZE];
}

/* It looks up each chunk of the range, or goes through the whole table if that is shorter. */
void shadow_visit(uintptr_t start, size_t size,
                  void (*visit)(struct granule *granule, uintptr_t address, void *context),
                  void *context)
{
    const uint64_t first = start / CHUNK_SIZE;
    const uint64_t count = size ? (start + size - 1) / CHUNK_SIZE - first + 1 : 0;
    const bool scans = count > chunks.count;

    for (uint64_t i = 0; i < (scans ? chunks.count : count); i++) {
        const uint32_t row = scans ? (uint32_t)i : table_find(&chunks, &(uint64_t){first + i});
        const struct chunk *chunk = row == NO_ROW ? NULL : table_row(&chunks, row);

        for (size_t at = 0; chunk && chunk->key - first < count && at < GRANULES_PER_CHUNK; at++) {
            const uintptr_t address = (uintptr_t)chunk->key * CHUNK_SIZE + at * GRANULE_SIZE;

            if (address + GRANULE_SIZE > start && address < start + size)
                visit(&chunk->granules[at], address, context);
        }
    }
}
