/*
 * Each lock has a level, and no edge leads to a lower level. So a new edge that leads to a higher
 * one closes no cycle, and all the locks of a cycle are on one level.
 *
 * For any other new edge, take the locks that can be reached from its end without going higher than
 * its start. Lift them, in their present order, into the gap above the start. Or do the mirror
 * image behind the edge, whichever is less work. If the gap is too narrow some levels become equal,
 * which only costs time.
 *
 * A lock can also be sunk to the bottom level, with all the locks that lead to it. A lock with
 * outgoing edges never leaves that level, so all the sinking together takes linear time. Every new
 * edge within that level needs a search.
 */
#include "agent/check/levels.h"

#include "base/table.h"

#define LEVEL_STEP (INT64_C(1) << 32)
#define TOP_LEVEL (INT64_C(1) << 61)
#define BOTTOM_LEVEL (-TOP_LEVEL)

enum {
    FIRST_BUDGET = 8 /* edges */
};

struct reached {
    struct reached_key {
        uint64_t object;
    } key;
};

/*
 * The locks that must move. Levels here are multiplied by `sign`, so that a region behind the edge
 * can be handled as one ahead of it is.
 */
struct region {
    int sign;
    int64_t floor;   /* the level of the edge's other end */
    int64_t lowest;  /* of its objects */
    int64_t ceiling; /* the lowest level that they lead to outside the region */
    struct table objects;
};

enum collection {
    COLLECTED,
    TOO_LARGE,
    NO_MEMORY,
};

static struct known_object *region_object(const struct region *region, uint32_t row)
{
    return (void *)(uintptr_t)((struct reached *)table_row(&region->objects, row))->key.object;
}

static bool add_to_region(struct region *region, const struct known_object *object)
{
    return table_intern(&region->objects, &(struct reached_key){(uintptr_t)object}) != NO_ROW;
}

static enum collection collect_region(struct region *region, const struct known_object *start,
                                      uint64_t budget)
{
    const bool ahead = region->sign > 0;

    if (!add_to_region(region, start))
        return NO_MEMORY;
    for (uint32_t row = 0; row < region->objects.count; row++) {
        const struct vertex *vertex = &region_object(region, row)->vertex;

        for (const struct edge *edge = ahead ? vertex->out : vertex->in; edge;
             edge = ahead ? edge->out.next : edge->in.next) {
            const struct known_object *next = ahead ? edge->to : edge->from;
            const int64_t level = region->sign * next->vertex.level;

            edges_visited++;
            if (budget-- == 0)
                return TOO_LARGE;
            if (level <= region->floor && !add_to_region(region, next))
                return NO_MEMORY;
            if (level > region->floor && level < region->ceiling)
                region->ceiling = level;
        }
    }
    return COLLECTED;
}

/* Moves the region into the middle half of the gap between its floor and its ceiling. */
static void lift(const struct region *region)
{
    const int64_t range = region->floor - region->lowest;
    const int64_t room = region->ceiling - region->floor;
    const int64_t gap = room / 4 > LEVEL_STEP + range / 2 ? 4 * (LEVEL_STEP + range / 2) : room;
    int shift = 0;

    while (range >> shift > gap / 2)
        shift++;
    for (uint32_t row = 0; row < region->objects.count; row++) {
        int64_t *level = &region_object(region, row)->vertex.level;

        *level = region->sign *
                 (region->floor + gap / 4 + ((region->sign * *level - region->lowest) >> shift));
    }
}

static enum reach move_region(const struct region *region, const struct known_object *other_end)
{
    if (table_find(&region->objects, &(struct reached_key){(uintptr_t)other_end}) == NO_ROW) {
        lift(region);
        return CANNOT_REACH;
    }
    for (uint32_t row = 0; row < region->objects.count; row++) {
        region_object(region, row)->vertex.level = region->sign * region->floor;
        region_object(region, row)->in_cycle = true;
    }
    return MAY_REACH;
}

static int64_t within_bounds(int64_t level)
{
    return level > TOP_LEVEL ? TOP_LEVEL : level < BOTTOM_LEVEL ? BOTTOM_LEVEL : level;
}

static enum reach sink_to_bottom(struct known_object *from, const struct known_object *to)
{
    struct region above_bottom = {-1, -BOTTOM_LEVEL - 1, 0, TOP_LEVEL, TABLE_OF(struct reached)};
    const bool is_whole = collect_region(&above_bottom, from, UINT64_MAX) == COLLECTED;

    for (uint32_t row = 0; is_whole && row < above_bottom.objects.count; row++)
        region_object(&above_bottom, row)->vertex.level = BOTTOM_LEVEL;
    table_clear(&above_bottom.objects);
    return !is_whole                          ? NO_MEMORY_TO_TELL
           : to->vertex.level == BOTTOM_LEVEL ? MAY_REACH
                                              : CANNOT_REACH;
}

enum reach levels_admit(struct known_object *from, struct known_object *to,
                        enum if_costly if_costly)
{
    if (from->vertex.level < to->vertex.level)
        return CANNOT_REACH;
    if (!to->vertex.out) {
        if (from->vertex.level != BOTTOM_LEVEL)
            to->vertex.level = within_bounds(from->vertex.level + LEVEL_STEP);
        return CANNOT_REACH;
    }
    if (!from->vertex.in) {
        from->vertex.level = within_bounds(to->vertex.level - LEVEL_STEP);
        return CANNOT_REACH;
    }
    if (from->vertex.level == to->vertex.level &&
        (to->in_cycle || to->vertex.level == BOTTOM_LEVEL))
        return MAY_REACH;
    if (to->vertex.level == BOTTOM_LEVEL)
        return sink_to_bottom(from, to);

    for (uint64_t budget = FIRST_BUDGET, turn = 0;; budget *= 2, turn++) {
        const int sign = turn % 2 ? -1 : 1;
        const struct known_object *start = sign > 0 ? to : from;
        const struct known_object *other_end = sign > 0 ? from : to;
        struct region region = {sign, sign * other_end->vertex.level, sign * start->vertex.level,
                                TOP_LEVEL, TABLE_OF(struct reached)};
        const enum collection result = collect_region(&region, start, budget);
        const enum reach reach =
            result == COLLECTED ? move_region(&region, other_end) : NO_MEMORY_TO_TELL;

        table_clear(&region.objects);
        if (result != TOO_LARGE)
            return reach;
        if (budget >= SHORT_SEARCH_EDGES && if_costly != IF_COSTLY_GO_ON)
            return if_costly == IF_COSTLY_SINK ? sink_to_bottom(from, to) : TOO_COSTLY;
    }
}
