/*
 * Spares most new edges a search. Each lock has a level, and no edge leads to a lower one. So an
 * edge that leads higher closes no cycle, and the locks of a cycle are all on one level.
 *
 * For an edge that does not, what can be reached from its end without going higher than its start
 * is lifted into the gap above that, in the same order. If the gap is too narrow some levels become
 * equal, which costs only time.
 */
#include "check/edge.h"
#include "record/table.h"

#define LEVEL_STEP (INT64_C(1) << 32)
#define TOP_LEVEL (INT64_C(1) << 61)

struct reached {
    struct reached_key {
        uint64_t object;
    } key;
};

struct region {
    struct table objects;
    int64_t lowest;  /* of those */
    int64_t ceiling; /* the lowest level that they lead to outside the region */
};

static struct known_object *member(const struct region *region, uint32_t row)
{
    return (void *)(uintptr_t)((struct reached *)table_row(&region->objects, row))->key.object;
}

static bool include(struct region *region, const struct known_object *object)
{
    return table_intern(&region->objects, &(struct reached_key){(uintptr_t)object}) != NO_ROW;
}

static bool explore(struct region *region, const struct known_object *start, int64_t highest)
{
    bool whole = include(region, start);

    for (uint32_t row = 0; whole && row < region->objects.count; row++) {
        for (const struct edge *edge = member(region, row)->vertex.out; whole && edge;
             edge = edge->out.next) {
            const int64_t level = edge->to->vertex.level;

            if (level <= highest)
                whole = include(region, edge->to);
            else if (level < region->ceiling)
                region->ceiling = level;
        }
    }
    return whole;
}

/* Into the middle half of the gap between `floor` and the ceiling. */
static void lift(const struct region *region, int64_t floor)
{
    const int64_t range = floor - region->lowest;
    const int64_t room = region->ceiling - floor;
    const int64_t gap = room / 4 > LEVEL_STEP + range / 2 ? 4 * (LEVEL_STEP + range / 2) : room;
    int shift = 0;

    while (range >> shift > gap / 2)
        shift++;
    for (uint32_t row = 0; row < region->objects.count; row++) {
        int64_t *level = &member(region, row)->vertex.level;

        *level = floor + gap / 4 + ((*level - region->lowest) >> shift);
    }
}

static int64_t within_bounds(int64_t level)
{
    return level > TOP_LEVEL ? TOP_LEVEL : level < -TOP_LEVEL ? -TOP_LEVEL : level;
}

enum reach levels_admit(struct known_object *from, struct known_object *to)
{
    const int64_t floor = from->vertex.level;

    if (floor < to->vertex.level)
        return CANNOT_REACH;
    if (!to->vertex.out) {
        to->vertex.level = within_bounds(floor + LEVEL_STEP);
        return CANNOT_REACH;
    }
    if (!from->vertex.in) {
        from->vertex.level = within_bounds(to->vertex.level - LEVEL_STEP);
        return CANNOT_REACH;
    }
    if (floor == to->vertex.level && to->in_cycle)
        return MAY_REACH;

    struct region region = {TABLE_OF(struct reached), to->vertex.level, TOP_LEVEL};
    enum reach reach = NO_MEMORY_TO_TELL;
    if (explore(&region, to, floor))
        reach = table_find(&region.objects, &(struct reached_key){(uintptr_t)from}) == NO_ROW
                    ? CANNOT_REACH
                    : MAY_REACH;
    if (reach == CANNOT_REACH)
        lift(&region, floor);
    for (uint32_t row = 0; reach == MAY_REACH && row < region.objects.count; row++) {
        member(&region, row)->vertex.level = floor;
        member(&region, row)->in_cycle = true;
    }
    table_clear(&region.objects);
    return reach;
}
