#include "host/signature.h"

#include <stdlib.h>
#include <string.h>

#include "report/rows.h"

static uint64_t hash_of(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

    require_memory(text || !value);

    const uint64_t hash = text ? hash_bytes(text, strlen(text)) : 0;
    free(text);
    return hash;
}

/* The frames of `stack` up to the first whose callers are also those of the other stack. */
static uint64_t hash_of_own_part(const json_t *stack, const json_t *other)
{
    uint64_t hash = 0;

    for (size_t at = 0; at < json_array_size(stack); at++) {
        const json_t *frame = json_array_get(stack, at);

        for (size_t i = 1; at > 1 && i < json_array_size(other); i++) {
            if (json_equal(frame, json_array_get(other, i)))
                return hash;
        }
        hash = hash_bytes((uint64_t[]){hash, hash_of(frame)}, 2 * sizeof hash);
    }
    return hash;
}

/* All the locks of one array or struct have one name here, and those on the heap have none. */
static uint64_t hash_of_variable(const json_t *event)
{
    const char *name = text_in(json_object_get(event, "object"), "name");

    return hash_bytes(name, strcspn(name, "+"));
}

/* The lines that take an edge's two locks, whoever called the function that has both. */
static uint64_t signature_of_edge(const json_t *thread)
{
    const json_t *holds = json_array_get(json_object_get(thread, "events"), 0);
    const json_t *takes = json_array_get(json_object_get(thread, "events"), 1);
    const json_t *first = json_object_get(holds, "stack");
    const json_t *second = json_object_get(takes, "stack");
    const uint64_t parts[] = {hash_of_own_part(first, second), hash_of_own_part(second, first),
                              hash_of_variable(holds), hash_of_variable(takes)};

    return hash_bytes(parts, sizeof parts);
}

/* Each edge's lines count once, however many of the cycle's edges were made there. */
static uint64_t signature_of_cycle(const json_t *threads)
{
    struct edge {
        uint64_t key;
    };
    struct table seen = TABLE_OF(struct edge);
    uint64_t signature = 0;

    for (size_t at = 0; at < json_array_size(threads); at++) {
        const uint64_t edge = signature_of_edge(json_array_get(threads, at));
        const uint32_t known = seen.count;

        signature += row_of(&seen, &edge) == known ? edge : 0;
    }
    table_clear(&seen);
    return signature;
}

uint64_t signature_of(const json_t *finding, const struct finding_header *header)
{
    const uint64_t kind[] = {header->kind, header->detail};
    uint64_t signature = hash_bytes(kind, sizeof kind);
    size_t at[2] = {0};

    if (header->kind == FINDING_LOCK_ORDER)
        return signature + signature_of_cycle(json_object_get(finding, "threads"));
    for (const json_t *event; (event = next_event(finding, at));)
        signature += hash_of(json_object_get(event, "stack"));
    return signature;
}
