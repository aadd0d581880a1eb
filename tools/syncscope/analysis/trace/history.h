/*
 * A stretch of one process's run, as plain data: the trace that its agent sent, and the samples of
 * its threads that the command took from outside. Times are nanoseconds on the monotonic clock.
 */
#ifndef SYNCSCOPE_ANALYSIS_TRACE_HISTORY_H
#define SYNCSCOPE_ANALYSIS_TRACE_HISTORY_H

#include "model/profile.h"
#include "model/trace.h"

/* One look at all threads. */
struct tick {
    int64_t time;
    uint64_t weight;  /* the time that it stands for */
    uint32_t running; /* how many threads of all the processes were running, or were ready to */
    bool has_waiter;  /* some thread was waiting for a lock */
};

/* What one thread was doing at a tick, if it was in no wait that the agent knows of. */
struct thread_sample {
    int64_t time;
    uint64_t weight;
    int32_t thread;
    uint32_t node;    /* in the sampler's own profile. Only for an activity that has a stack */
    uint8_t activity; /* an enum activity */
    bool sleeps;      /* it was blocked for a set time, and not until some input or deadline */
    bool spins;       /* it was running in OpenMP's runtime, and so most likely at a barrier */
};

struct history {
    const struct trace_event *events;
    const struct thread_sample *samples;
    const struct tick *ticks;
    size_t event_count, sample_count, tick_count;
    uint32_t processors;
};

/* Rows of one of those arrays, sorted by a key and then by a time. */
struct time_index {
    struct time_entry {
        uint64_t key;
        int64_t time;
        uint32_t row;
    } * entries;
    size_t count;
};

/* The events of that type, by the time at which they ended. */
struct time_index index_by_object(const struct history *history, enum trace_type type);
struct time_index index_by_thread(const struct history *history, enum trace_type type);

struct time_index index_samples_by_thread(const struct history *history);
struct time_index index_ticks(const struct history *history); /* all with the key 0 */

void time_index_sort(struct time_index *index);
void time_index_free(struct time_index *index);

/* The place of the first entry that is not before that key and time. It may be `count`. */
size_t time_index_find(const struct time_index *index, uint64_t key, int64_t time);

static inline bool time_index_has(const struct time_index *index, size_t at, uint64_t key)
{
    return at < index->count && index->entries[at].key == key;
}

/* The row of the key's last entry from `from` to `to` inclusive, or NO_ROW. */
uint32_t time_index_last(const struct time_index *index, uint64_t key, int64_t from, int64_t to);

static inline int64_t earlier(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static inline int64_t later(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

#endif
