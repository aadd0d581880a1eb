#include "analysis/trace/history.h"

#include <stdlib.h>

#include "model/alloc.h"

static int compare_entries(const void *left, const void *right)
{
    const struct time_entry *a = left;
    const struct time_entry *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

void time_index_sort(struct time_index *index)
{
    qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
}

static struct time_index index_with_room(size_t count)
{
    return (struct time_index){allocate_array(count, sizeof(struct time_entry)), 0};
}

static struct time_index index_events(const struct history *history, enum trace_type type,
                                      bool by_thread)
{
    struct time_index index = index_with_room(history->event_count);

    for (uint32_t row = 0; row < history->event_count; row++) {
        const struct trace_event *event = &history->events[row];

        if (event->type == type)
            index.entries[index.count++] = (struct time_entry){
                by_thread ? (uint32_t)event->thread : event->object, event->end.now, row};
    }
    time_index_sort(&index);
    return index;
}

struct time_index index_by_object(const struct history *history, enum trace_type type)
{
    return index_events(history, type, false);
}

struct time_index index_by_thread(const struct history *history, enum trace_type type)
{
    return index_events(history, type, true);
}

struct time_index index_samples_by_thread(const struct history *history)
{
    struct time_index index = index_with_room(history->sample_count);

    for (uint32_t row = 0; row < history->sample_count; row++)
        index.entries[index.count++] = (struct time_entry){(uint32_t)history->samples[row].thread,
                                                           history->samples[row].time, row};
    time_index_sort(&index);
    return index;
}

struct time_index index_ticks(const struct history *history)
{
    struct time_index index = index_with_room(history->tick_count);

    for (uint32_t row = 0; row < history->tick_count; row++)
        index.entries[index.count++] = (struct time_entry){0, history->ticks[row].time, row};
    time_index_sort(&index);
    return index;
}

void time_index_free(struct time_index *index)
{
    free(index->entries);
}

size_t time_index_find(const struct time_index *index, uint64_t key, int64_t time)
{
    const struct time_entry wanted = {key, time, 0};
    size_t low = 0;

    for (size_t high = index->count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (compare_entries(&index->entries[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t time_index_last(const struct time_index *index, uint64_t key, int64_t from, int64_t to)
{
    const size_t after = time_index_find(index, key, to < INT64_MAX ? to + 1 : to);

    return after > 0 && index->entries[after - 1].key == key &&
                   index->entries[after - 1].time >= from
               ? index->entries[after - 1].row
               : NO_ROW;
}
