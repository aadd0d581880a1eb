#include "analysis/trace/workload.h"

#include <stdlib.h>

#include "model/alloc.h"

enum {
    /* A release is timed before it is made, so it can end a wait that began this much later. */
    RELEASE_SLACK = 20000,
    /* Any thread blocks briefly for page faults and the like: under this percentage of its life. */
    STRAY_BLOCKING = 2,
};

/* An object that some event shows to be a lock. */
struct workload_lock {
    struct workload_lock_key {
        uint64_t object, kind;
    } key;
    struct metrics handoffs;
};

struct builder {
    const struct history *history;
    struct workload *workload;
    struct time_index releases, exits, samples;
    struct table locks;
    uint32_t *gates; /* for each event: the gate of its round of a barrier, or else its own row */
};

/* The beginning or the end of an event. Its row in an index is twice the event's, plus `is_end`. */
struct point {
    const struct trace_event *event;
    uint32_t row;
    bool is_end;
};

static struct point point_of(const struct builder *builder, const struct time_entry *entry)
{
    return (struct point){&builder->history->events[entry->row / 2], entry->row / 2,
                          entry->row % 2};
}

static uint32_t lock_of(const struct builder *builder, const struct trace_event *event)
{
    return event->type > TRACE_RELEASE
               ? NO_ROW
               : table_find(&builder->locks,
                            &(struct workload_lock_key){event->object, event->kind});
}

static bool is_barrier(const struct trace_event *event)
{
    return event->kind == KIND_BARRIER || event->kind == KIND_SYNC_BARRIER;
}

/* The row of the event that ended a wait or created a thread, or NO_ROW. */
static uint32_t find_waker(const struct builder *builder, const struct trace_event *event)
{
    const bool is_join = event->type == TRACE_WAIT && event->kind == KIND_JOIN;

    return time_index_last(is_join ? &builder->exits : &builder->releases, event->object,
                           event->kind == KIND_JOIN ? 0 : event->begin.now - RELEASE_SLACK,
                           event->end.now);
}

static int64_t latency_of(const struct builder *builder, const struct trace_event *wait,
                          uint32_t waker)
{
    return earlier(wait->end.now - later(builder->history->events[waker].end.now, wait->begin.now),
                   LONGEST_LATENCY);
}

static void find_locks(struct builder *builder)
{
    const struct history *history = builder->history;
    struct workload *workload = builder->workload;

    for (const struct trace_event *event = history->events;
         event < history->events + history->event_count; event++) {
        if (!(event->flags & TRACE_IS_LOCK))
            continue;

        const uint32_t row =
            row_of(&builder->locks, &(struct workload_lock_key){event->object, event->kind});
        const uint32_t waker = event->type == TRACE_WAIT && !(event->flags & TRACE_FAILED)
                                   ? find_waker(builder, event)
                                   : NO_ROW;
        if (waker != NO_ROW)
            metrics_add(&((struct workload_lock *)table_row(&builder->locks, row))->handoffs,
                        (struct metrics){1, (uint64_t)latency_of(builder, event, waker)});
    }
    workload->lock_count = builder->locks.count;
    workload->lock_latencies = allocate_array(workload->lock_count, sizeof(int64_t));
    for (uint32_t row = 0; row < builder->locks.count; row++) {
        const struct metrics handoffs =
            ((const struct workload_lock *)table_row(&builder->locks, row))->handoffs;

        workload->lock_latencies[row] =
            handoffs.count ? (int64_t)(handoffs.total / handoffs.count) : 0;
    }
}

/* pthread's last arrival is traced as a wait, and libsync's as a release. */
static bool arrives_at_barrier(const struct trace_event *event)
{
    return is_barrier(event) && (event->type == TRACE_WAIT || event->kind == KIND_SYNC_BARRIER);
}

static int64_t arrival_time(const struct trace_event *event)
{
    return event->type == TRACE_WAIT ? event->begin.now : event->end.now;
}

/* A round of a barrier is all who arrived before the first of them left. */
static void find_gates(struct builder *builder)
{
    const struct history *history = builder->history;
    struct workload *workload = builder->workload;
    struct time_index arrivals = {allocate_array(history->event_count, sizeof(struct time_entry)),
                                  0};

    workload->gate_count = history->event_count;
    workload->gate_arrivals = allocate_array(history->event_count, sizeof(uint32_t));
    builder->gates = allocate_array(history->event_count, sizeof *builder->gates);
    for (uint32_t row = 0; row < history->event_count; row++) {
        const struct trace_event *event = &history->events[row];

        builder->gates[row] = row;
        if (arrives_at_barrier(event))
            arrivals.entries[arrivals.count++] =
                (struct time_entry){event->object, arrival_time(event), row};
    }
    time_index_sort(&arrivals);
    for (size_t at = 0; at < arrivals.count;) {
        const struct time_entry first = arrivals.entries[at];

        for (int64_t left = INT64_MAX;
             time_index_has(&arrivals, at, first.key) && arrivals.entries[at].time <= left; at++) {
            const struct trace_event *event = &history->events[arrivals.entries[at].row];

            builder->gates[arrivals.entries[at].row] = first.row;
            left = earlier(left, event->end.now);
        }
    }
    time_index_free(&arrivals);
}

static struct time_index index_points(const struct builder *builder)
{
    const struct history *history = builder->history;
    struct time_index points = {allocate_array(2 * history->event_count, sizeof(struct time_entry)),
                                0};

    for (uint32_t row = 0; row < history->event_count; row++) {
        const struct trace_event *event = &history->events[row];
        const uint64_t thread = (uint32_t)event->thread;

        if (event->type == TRACE_WAIT || lock_of(builder, event) != NO_ROW)
            points.entries[points.count++] = (struct time_entry){thread, event->begin.now, 2 * row};
        points.entries[points.count++] = (struct time_entry){thread, event->end.now, 2 * row + 1};
    }
    time_index_sort(&points);
    return points;
}

/* Of the thread's blocked samples, the share that were not in a sleep of a set length. */
static double doubtful_share(const struct builder *builder, uint64_t thread)
{
    const struct time_index *samples = &builder->samples;
    double blocked = 0, doubtful = 0;

    for (size_t at = time_index_find(samples, thread, 0); time_index_has(samples, at, thread);
         at++) {
        const struct thread_sample *sample = &builder->history->samples[samples->entries[at].row];

        if (sample->activity == ACTIVITY_BLOCKED) {
            blocked += (double)sample->weight;
            doubtful += sample->sleeps ? 0 : (double)sample->weight;
        }
    }
    return blocked > 0 ? doubtful / blocked : 1;
}

/* One thread's points, as they are turned into steps. */
struct walk {
    const struct time_entry *at, *end;
    const struct time_entry *next_known; /* the first from `at` on that has its thread's time */
    struct thread_time time;             /* of the last point */
    unsigned waits, holds;               /* how many are open */
    double doubtful_share;
    struct step next; /* the time that has passed since the last step */
};

static bool has_thread_time(struct point point)
{
    return point.is_end || point.event->type == TRACE_WAIT || (point.event->flags & TRACE_TIMED);
}

/* The start of a hold that was not timed lies between two points that were. */
static struct thread_time time_of_point(const struct builder *builder, struct walk *walk)
{
    if (walk->next_known < walk->at)
        walk->next_known = walk->at;
    while (!has_thread_time(point_of(builder, walk->next_known)))
        walk->next_known++;

    const struct point known = point_of(builder, walk->next_known);
    const struct thread_time from = walk->time;
    const struct thread_time to = known.is_end ? known.event->end : known.event->begin;
    if (walk->next_known == walk->at || !from.now || to.now == from.now)
        return (struct thread_time){walk->at->time, to.blocked, to.preempted};

    const double share = (double)(walk->at->time - from.now) / (double)(to.now - from.now);
    return (struct thread_time){
        walk->at->time, from.blocked + (int64_t)(share * (double)(to.blocked - from.blocked)),
        from.preempted + (int64_t)(share * (double)(to.preempted - from.preempted))};
}

static void pass_time(struct walk *walk, struct thread_time time)
{
    const int64_t elapsed = walk->time.now && !walk->waits ? time.now - walk->time.now : 0;
    const int64_t blocked = earlier(later(time.blocked - walk->time.blocked, 0), elapsed);
    const int64_t preempted =
        earlier(later(time.preempted - walk->time.preempted, 0), elapsed - blocked);

    walk->next.work += elapsed - blocked - preempted;
    walk->next.sleep += blocked;
    if (!walk->holds)
        walk->next.doubtful_sleep += (int64_t)(walk->doubtful_share * (double)blocked);
    walk->time = time;
}

static struct step *add_step(struct builder *builder, struct walk *walk, enum operation operation,
                             uint32_t object)
{
    struct workload *workload = builder->workload;
    struct step *step = &workload->steps[workload->step_count++];

    *step = walk->next;
    step->time = walk->time.now;
    step->operation = (uint8_t)operation;
    step->object = object;
    step->holder = NO_ROW;
    walk->next = (struct step){0};
    if (operation == OPERATION_ARRIVE)
        workload->gate_arrivals[object]++;
    return step;
}

static void add_lock_step(struct builder *builder, struct walk *walk, enum operation operation,
                          const struct trace_event *event)
{
    struct step *step = add_step(builder, walk, operation, lock_of(builder, event));

    step->holder = event->type == TRACE_RELEASE ? event->node : NO_ROW;
    step->reads = event->flags & TRACE_READS;
}

static bool next_point_takes(const struct builder *builder, const struct walk *walk, uint32_t lock)
{
    return walk->at + 1 < walk->end && !point_of(builder, walk->at + 1).is_end &&
           lock_of(builder, point_of(builder, walk->at + 1).event) == lock;
}

static void end_wait(struct builder *builder, struct walk *walk, struct point point)
{
    const struct trace_event *wait = point.event;
    const uint32_t lock = lock_of(builder, wait);
    const bool has_failed = (wait->flags & TRACE_FAILED) && wait->kind != KIND_PYTHON_GIL;
    const uint32_t waker = has_failed ? NO_ROW : find_waker(builder, wait);

    if (is_barrier(wait)) {
        add_step(builder, walk, OPERATION_ARRIVE, builder->gates[point.row]);
        add_step(builder, walk, OPERATION_AWAIT, builder->gates[point.row])->latency =
            waker == NO_ROW ? 0 : latency_of(builder, wait, waker);
    } else if (lock != NO_ROW && !has_failed) {
        /* If its hold was too short to be traced, the thread still has to get through the lock. */
        if (!next_point_takes(builder, walk, lock)) {
            add_lock_step(builder, walk, OPERATION_LOCK, wait);
            add_lock_step(builder, walk, OPERATION_UNLOCK, wait);
        }
    } else if (waker != NO_ROW && builder->history->events[waker].thread != wait->thread) {
        add_step(builder, walk, OPERATION_AWAIT, waker)->latency = latency_of(builder, wait, waker);
    } else {
        walk->next.sleep += wait->end.now - wait->begin.now;
        walk->next.doubtful_sleep += wait->end.now - wait->begin.now;
        add_step(builder, walk, OPERATION_NONE, 0);
    }
}

/* Returns whether the thread now has a gate to await before it starts. */
static bool add_point(struct builder *builder, struct walk *walk, struct point point)
{
    const struct trace_event *event = point.event;
    const uint32_t creation =
        event->type == TRACE_THREAD_STARTS ? find_waker(builder, event) : NO_ROW;

    if (event->type == TRACE_WAIT) {
        walk->waits += point.is_end ? UINT32_MAX : 1;
        if (point.is_end)
            end_wait(builder, walk, point);
    } else if (lock_of(builder, event) != NO_ROW) {
        walk->holds += point.is_end ? UINT32_MAX : 1;
        add_lock_step(builder, walk, point.is_end ? OPERATION_UNLOCK : OPERATION_LOCK, event);
    } else if (creation != NO_ROW) {
        add_step(builder, walk, OPERATION_AWAIT, creation)->latency =
            earlier(event->end.now - builder->history->events[creation].end.now, LONGEST_LATENCY);
    } else if (event->type == TRACE_PROCESS_ENDS) {
        add_step(builder, walk, OPERATION_END, 0);
        builder->workload->end = later(builder->workload->end, event->end.now);
    } else {
        add_step(builder, walk, OPERATION_ARRIVE, builder->gates[point.row]);
    }
    return creation != NO_ROW;
}

static void add_thread(struct builder *builder, const struct time_entry *first,
                       const struct time_entry *end)
{
    struct workload *workload = builder->workload;
    struct workload_thread *thread = &workload->threads[workload->thread_count++];
    struct walk walk = {first, end, first, .doubtful_share = doubtful_share(builder, first->key)};

    *thread =
        (struct workload_thread){&workload->steps[workload->step_count], .start = first->time};
    for (; walk.at < end; walk.at++) {
        pass_time(&walk, time_of_point(builder, &walk));
        if (add_point(builder, &walk, point_of(builder, walk.at)) && walk.at == first)
            thread->start = workload->start;
    }
    thread->step_count = (size_t)(&workload->steps[workload->step_count] - thread->steps);

    int64_t doubtful = 0;
    for (size_t i = 0; i < thread->step_count; i++)
        doubtful += thread->steps[i].doubtful_sleep;
    thread->may_be_paced = doubtful > (end[-1].time - first->time) / 100 * STRAY_BLOCKING;
}

struct workload workload_of(const struct history *history)
{
    struct workload workload = {.start = INT64_MAX};
    struct builder builder = {history,
                              &workload,
                              index_by_object(history, TRACE_RELEASE),
                              index_by_object(history, TRACE_THREAD_ENDS),
                              index_samples_by_thread(history),
                              .locks = TABLE_OF(struct workload_lock)};

    find_locks(&builder);
    find_gates(&builder);

    struct time_index points = index_points(&builder);
    size_t thread_count = 0;
    for (size_t at = 0; at < points.count; at++) {
        thread_count += at == 0 || points.entries[at].key != points.entries[at - 1].key;
        workload.start = earlier(workload.start, points.entries[at].time);
    }
    workload.threads = allocate_array(thread_count, sizeof *workload.threads);
    workload.steps = allocate_array(2 * history->event_count, sizeof *workload.steps);
    for (size_t at = 0, end; at < points.count; at = end) {
        end = time_index_find(&points, points.entries[at].key + 1, INT64_MIN);
        add_thread(&builder, &points.entries[at], &points.entries[end]);
    }
    time_index_free(&points);
    time_index_free(&builder.releases);
    time_index_free(&builder.exits);
    time_index_free(&builder.samples);
    table_clear(&builder.locks);
    free(builder.gates);
    return workload;
}

void workload_free(struct workload *workload)
{
    free(workload->threads);
    free(workload->steps);
    free(workload->lock_latencies);
    free(workload->gate_arrivals);
}
