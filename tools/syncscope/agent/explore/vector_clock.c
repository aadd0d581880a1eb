#include "agent/explore/vector_clock.h"

#include <string.h>

#include "agent/explore/allocation.h"

enum {
    FIRST_CAPACITY = 8 /* it fills the arena's smallest block */
};

static void reserve(struct vector_clock *clock, uint32_t count)
{
    uint32_t capacity = FIRST_CAPACITY;

    if (count <= clock->capacity)
        return;
    while (capacity < count)
        capacity *= 2;

    struct epochs *threads = allocate_or_stop(capacity * sizeof *threads);
    if (clock->threads)
        memcpy(threads, clock->threads, clock->capacity * sizeof *threads);
    /* These are zero already. But a new page faults twice if it is read before it is written. */
    memset(threads + clock->capacity, 0, (capacity - clock->capacity) * sizeof *threads);
    arena_free(clock->threads, clock->capacity * sizeof *threads);
    clock->threads = threads;
    clock->capacity = capacity;
}

static uint32_t later(uint32_t one, uint32_t other)
{
    return one > other ? one : other;
}

uint32_t clock_tick(struct vector_clock *clock, uint32_t thread)
{
    reserve(clock, thread + 1);
    return clock->threads[thread].visible = ++clock->threads[thread].ordered;
}

void clock_join_visible(struct vector_clock *clock, const struct vector_clock *other)
{
    reserve(clock, other->capacity);
    for (uint32_t i = 0; i < other->capacity; i++)
        clock->threads[i].visible = later(clock->threads[i].visible, other->threads[i].visible);
    clock->seq_cst = later(clock->seq_cst, other->seq_cst);
}

void clock_join(struct vector_clock *clock, const struct vector_clock *other)
{
    clock_join_visible(clock, other);
    for (uint32_t i = 0; i < other->capacity; i++)
        clock->threads[i].ordered = later(clock->threads[i].ordered, other->threads[i].ordered);
}

void clock_clear(struct vector_clock *clock)
{
    arena_free(clock->threads, clock->capacity * sizeof *clock->threads);
    *clock = (struct vector_clock){0};
}
