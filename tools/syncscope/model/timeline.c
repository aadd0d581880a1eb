/* The bounded list of a profile's spans, which sheds the shortest as it fills. */
#include <string.h>

#include "base/arena.h"
#include "model/profile.h"

enum {
    FIRST_FLOOR = 1000
};

void timeline_free(struct timeline *timeline)
{
    arena_free(timeline->spans, timeline->capacity * sizeof *timeline->spans);
    *timeline = (struct timeline){0};
}

bool timeline_reserve(struct timeline *timeline, size_t count)
{
    if (count <= timeline->capacity)
        return true;

    struct span *spans = arena_allocate(count * sizeof *spans);
    if (!spans)
        return false;
    if (timeline->count)
        memcpy(spans, timeline->spans, timeline->count * sizeof *spans);
    arena_free(timeline->spans, timeline->capacity * sizeof *spans);
    timeline->spans = spans;
    timeline->capacity = count;
    return true;
}

/* A short hold or a signal is kept for as long as the wait that it ended. */
static bool is_kept(const struct timeline *timeline, const struct span *span)
{
    return span->duration >= timeline->floor || span->blame >= timeline->floor;
}

static void raise_floor(struct timeline *timeline)
{
    const size_t count = timeline->count;

    timeline->floor = timeline->floor < FIRST_FLOOR      ? FIRST_FLOOR
                      : timeline->floor < UINT64_MAX / 2 ? timeline->floor + timeline->floor / 4
                                                         : UINT64_MAX;
    timeline->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_kept(timeline, &timeline->spans[i]))
            timeline->spans[timeline->count++] = timeline->spans[i];
    }
}

bool timeline_add(struct timeline *timeline, const struct span *span)
{
    while (timeline->count == MAX_SPANS && is_kept(timeline, span))
        raise_floor(timeline);
    if (!is_kept(timeline, span))
        return true;

    const size_t larger = 2 * timeline->count + 256;
    if (timeline->count == timeline->capacity &&
        !timeline_reserve(timeline, larger < MAX_SPANS ? larger : MAX_SPANS))
        return false;
    timeline->spans[timeline->count++] = *span;
    return true;
}
