/*
 * A report's timeline as a Perfetto trace.
 *
 * The slices of a track must nest, and a thread's holds need not. So no two slices share a track at
 * one time: a wait goes on its thread's own track, and a hold on a free one of the thread's extra
 * tracks, called lanes here. Perfetto draws the lanes that have one name as a single track.
 *
 * Perfetto points an arrow from the slice that began first to the other, and a wait often begins
 * before the hold that ends it. So each arrow joins two instants: the release, and the wait's end.
 */
#include <stdlib.h>

#include "model/alloc.h"
#include "report/escape.h"
#include "report/perfetto_stream.h"
#include "report/profile_names.h"
#include "report/writers.h"

/* Steps at the same time are taken in this order, which frees a track before it is needed. */
enum step_type {
    STEP_END,
    STEP_RELEASE,
    STEP_WAKE,
    STEP_BEGIN,
    STEP_TYPE_COUNT,
};

struct step {
    uint64_t time;
    enum step_type type;
    uint32_t span;
};

struct span_state {
    uint64_t track;
    /* These link the waits that one hold ended. Each is a span's number plus one, or 0. */
    uint32_t first_woken, next_woken;
};

struct thread_state {
    bool is_waiting;
    /* For waits and for holds, a list of the lanes that are free. 0 ends it. */
    uint32_t free_lanes[2];
};

struct writer {
    const struct report *report;
    struct perfetto_stream stream;
    struct span_state *spans;
    struct thread_state *threads;
    uint32_t *next_free_lane; /* lanes are numbered from 1 */
    uint32_t lane_count;
    uint64_t *flows; /* room for those of one release */
};

enum track_type {
    TRACK_NOTES,
    TRACK_PROCESS,
    TRACK_THREAD,
    TRACK_LANE,
    TRACK_TYPE_COUNT,
};

static uint64_t track_id(enum track_type type, uint32_t number)
{
    return ((uint64_t)number + 1) * TRACK_TYPE_COUNT + type;
}

static uint32_t lane_of_track(uint64_t track)
{
    return (uint32_t)(track / TRACK_TYPE_COUNT - 1);
}

static uint64_t intern_string(struct writer *writer, enum string_use use, uint64_t string)
{
    uint64_t id = perfetto_find(&writer->stream, use, string);

    if (!id) {
        char *text = escaped(report_string(writer->report, string), ESCAPE_CONTROLS);

        id = perfetto_intern(&writer->stream, use, string, text);
        free(text);
    }
    return id;
}

static uint64_t intern_text(struct writer *writer, enum string_use use, const char *text)
{
    return intern_string(writer, use, string_of(writer->report->profile, text));
}

/* Removes the indent from each line, and the last line's end. */
static void unindent(char *text)
{
    char *end = text;

    for (const char *at = text; *at; at++) {
        if (*at != ' ' || (end > text && end[-1] != '\n'))
            *end++ = *at;
    }
    end[end > text && end[-1] == '\n' ? -1 : 0] = '\0';
}

/* The keys of stacks lie above those of strings. */
static uint64_t intern_stack(struct writer *writer, uint32_t call)
{
    const uint64_t key = UINT64_C(1) << 32 | call;
    uint64_t id = perfetto_find(&writer->stream, USE_ANNOTATION_VALUE, key);
    char *text;
    size_t size;

    if (id)
        return id;

    FILE *out = open_memstream(&text, &size);
    require_memory(out);
    put_stack(writer->report, out, call);
    require_memory(fclose(out) == 0);
    unindent(text);
    id = perfetto_intern(&writer->stream, USE_ANNOTATION_VALUE, key, text);
    free(text);
    return id;
}

/* A thread that has no name of its own goes by its process's. The caller frees the result. */
static char *name_of_thread(const struct profile *profile, const struct thread *thread)
{
    const uint32_t command = profile_process(profile, thread->key.process)->key.command;

    return escaped(profile_string(profile, thread->name ? thread->name : command), ESCAPE_CONTROLS);
}

/* Perfetto takes pid 0 for the kernel's, so a sum of many processes gets plain tracks. */
static void put_process(struct writer *writer, uint32_t row)
{
    const struct process_key key = profile_process(writer->report->profile, row)->key;
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    Perfetto__Process process = PERFETTO__PROCESS__INIT;

    process.pid = (int32_t)key.id;
    process.process_name = escaped(report_string(writer->report, key.command), ESCAPE_CONTROLS);
    track.uuid = track_id(TRACK_PROCESS, row);
    track.process = key.id ? &process : NULL;
    track.name = key.id ? NULL : process.process_name;
    perfetto_put_track(&writer->stream, &track);
    free(process.process_name);
}

static void put_thread(struct writer *writer, uint32_t row)
{
    const struct profile *profile = writer->report->profile;
    const struct thread *thread = profile_thread(profile, row);
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    Perfetto__Thread message = PERFETTO__THREAD__INIT;

    message.pid = (int32_t)profile_process(profile, thread->key.process)->key.id;
    message.tid = (int32_t)thread->key.id;
    message.thread_name = name_of_thread(profile, thread);
    track.uuid = track_id(TRACK_THREAD, row);
    track.has_parent_uuid = true;
    track.parent_uuid = track_id(TRACK_PROCESS, thread->key.process);
    track.thread = message.pid ? &message : NULL;
    track.name = message.pid ? NULL : message.thread_name;
    perfetto_put_track(&writer->stream, &track);
    free(message.thread_name);
}

static uint64_t add_lane(struct writer *writer, const struct named_span *span)
{
    const struct profile *profile = writer->report->profile;
    char *thread = name_of_thread(profile, profile_thread(profile, span->thread));
    struct memory_region memory = {0};
    Perfetto__Track track = PERFETTO__TRACK__INIT;

    track.uuid = track_id(TRACK_LANE, ++writer->lane_count);
    track.has_parent_uuid = true;
    track.parent_uuid = track_id(TRACK_THREAD, span->thread);
    track.name =
        region_format(&memory, "%s %s", thread, span->type == SPAN_HOLD ? "holds" : "also waits");
    perfetto_put_track(&writer->stream, &track);
    region_free(&memory);
    free(thread);
    return track.uuid;
}

/* Waits can overlap too, as when a signal handler waits. */
static uint64_t take_track(struct writer *writer, const struct named_span *span)
{
    struct thread_state *thread = &writer->threads[span->thread];
    uint32_t *free_lanes = &thread->free_lanes[span->type == SPAN_HOLD];
    const uint32_t lane = *free_lanes;

    if (span->type != SPAN_HOLD && !thread->is_waiting) {
        thread->is_waiting = true;
        return track_id(TRACK_THREAD, span->thread);
    }
    if (!lane)
        return add_lane(writer, span);
    *free_lanes = writer->next_free_lane[lane];
    return track_id(TRACK_LANE, lane);
}

static void free_track(struct writer *writer, const struct named_span *span, uint64_t track)
{
    struct thread_state *thread = &writer->threads[span->thread];
    uint32_t *free_lanes = &thread->free_lanes[span->type == SPAN_HOLD];

    if (track == track_id(TRACK_THREAD, span->thread)) {
        thread->is_waiting = false;
    } else {
        writer->next_free_lane[lane_of_track(track)] = *free_lanes;
        *free_lanes = lane_of_track(track);
    }
}

static const char *category_of(const struct named_span *span, bool idle)
{
    if (span->type == SPAN_HOLD)
        return idle && !span->duration ? "signal" : "hold";
    if (span->type == SPAN_FAILED_WAIT)
        return idle ? "failed-idle" : "failed-wait";
    return idle ? "idle" : "wait";
}

static Perfetto__Annotation annotation(struct writer *writer, const char *name, uint64_t string_id,
                                       uint64_t number)
{
    Perfetto__Annotation message = PERFETTO__ANNOTATION__INIT;

    message.name_iid = intern_text(writer, USE_ANNOTATION_NAME, name);
    message.has_string_value_iid = string_id != 0;
    message.string_value_iid = string_id;
    message.has_uint_value = string_id == 0;
    message.uint_value = number;
    return message;
}

/* Writes the event with the span's name, category and annotations. */
static void put_described(struct writer *writer, const struct named_span *span,
                          Perfetto__Event event)
{
    const struct named_lock_key lock = report_lock(writer->report, span->lock)->key;
    uint64_t category = intern_text(writer, USE_CATEGORY, category_of(span, lock.idle));
    Perfetto__Annotation kind = annotation(
        writer, "kind", intern_text(writer, USE_ANNOTATION_VALUE, kind_name(lock.kind)), 0);
    Perfetto__Annotation stack = annotation(writer, "stack", intern_stack(writer, span->call), 0);
    Perfetto__Annotation blame = annotation(writer, "waiting_caused_ns", 0, span->blame);
    Perfetto__Annotation *annotations[] = {&kind, &stack, &blame};

    event.has_name_iid = true;
    event.name_iid = intern_string(writer, USE_EVENT_NAME, lock.name);
    event.n_category_iids = 1;
    event.category_iids = &category;
    event.n_debug_annotations = span->type == SPAN_HOLD ? 3 : 2;
    event.debug_annotations = annotations;
    perfetto_put_event(&writer->stream, span->begin, &event);
}

/* A flow's id is the number of its wait plus one. */
static void put_instant(struct writer *writer, struct step step)
{
    const struct named_span *span = &writer->report->spans[step.span];
    const bool is_release = step.type == STEP_RELEASE;
    Perfetto__Event event = PERFETTO__EVENT__INIT;
    uint64_t flow = (uint64_t)step.span + 1;

    event.type = PERFETTO__EVENT__TYPE__INSTANT;
    event.track_uuid = track_id(TRACK_THREAD, span->thread);
    event.flow_ids = writer->flows;
    for (uint32_t wait = writer->spans[step.span].first_woken; wait;
         wait = writer->spans[wait - 1].next_woken)
        event.flow_ids[event.n_flow_ids++] = wait;
    event.terminating_flow_ids = &flow;
    event.n_terminating_flow_ids = !is_release && span->waker != NO_ROW;
    if (span->duration) {
        event.has_name_iid = true;
        event.name_iid = intern_text(writer, USE_EVENT_NAME, is_release ? "unlock" : "woken");
        perfetto_put_event(&writer->stream, step.time, &event);
    } else {
        put_described(writer, span, event);
    }
}

static void put_step(struct writer *writer, struct step step)
{
    const struct named_span *span = &writer->report->spans[step.span];
    uint64_t *track = &writer->spans[step.span].track;
    Perfetto__Event event = PERFETTO__EVENT__INIT;

    if (step.type == STEP_BEGIN) {
        event.type = PERFETTO__EVENT__TYPE__BEGIN;
        event.track_uuid = *track = take_track(writer, span);
        put_described(writer, span, event);
    } else if (step.type == STEP_END) {
        event.type = PERFETTO__EVENT__TYPE__END;
        event.track_uuid = *track;
        perfetto_put_event(&writer->stream, step.time, &event);
        free_track(writer, span, *track);
    } else {
        put_instant(writer, step);
    }
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left;
    const struct step *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    return (a->span > b->span) - (a->span < b->span);
}

static void link_woken_waits(struct writer *writer)
{
    for (uint32_t i = 0; i < writer->report->span_count; i++) {
        const uint32_t waker = writer->report->spans[i].waker;

        if (waker != NO_ROW) {
            writer->spans[i].next_woken = writer->spans[waker].first_woken;
            writer->spans[waker].first_woken = i + 1;
        }
    }
}

/* A span that takes no time is only an instant. */
static void put_spans(struct writer *writer)
{
    const struct report *report = writer->report;
    struct step *steps = allocate_array(report->span_count, STEP_TYPE_COUNT * sizeof *steps);
    size_t count = 0;

    link_woken_waits(writer);
    for (uint32_t i = 0; i < report->span_count; i++) {
        const struct named_span *span = &report->spans[i];
        const uint64_t end = span->begin + span->duration;

        if (span->duration) {
            steps[count++] = (struct step){span->begin, STEP_BEGIN, i};
            steps[count++] = (struct step){end, STEP_END, i};
        }
        if (!span->duration || span->waker != NO_ROW || writer->spans[i].first_woken)
            steps[count++] =
                (struct step){end, span->type == SPAN_HOLD ? STEP_RELEASE : STEP_WAKE, i};
    }
    qsort(steps, count, sizeof *steps, compare_steps);
    for (size_t i = 0; i < count; i++)
        put_step(writer, steps[i]);
    free(steps);
}

static void put_notes(struct writer *writer)
{
    char name[] = "syncscope's notes";
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    Perfetto__Event event = PERFETTO__EVENT__INIT;

    track.uuid = event.track_uuid = track_id(TRACK_NOTES, 0);
    track.name = name;
    perfetto_put_track(&writer->stream, &track);
    event.type = PERFETTO__EVENT__TYPE__INSTANT;
    event.has_name_iid = true;
    for (uint32_t i = 0; i < writer->report->notes.count; i++) {
        event.name_iid = intern_string(writer, USE_EVENT_NAME, report_note(writer->report, i));
        perfetto_put_event(&writer->stream, 0, &event);
    }
}

void write_perfetto(const struct report *report, FILE *out)
{
    const struct profile *profile = report->profile;
    struct writer writer = {
        .report = report,
        .stream = perfetto_open(out),
        .spans = allocate_array(report->span_count, sizeof *writer.spans),
        .threads = allocate_array(profile->threads.count, sizeof *writer.threads),
        .next_free_lane = allocate_array(report->span_count + 1, sizeof *writer.next_free_lane),
        .flows = allocate_array(report->span_count, sizeof *writer.flows),
    };

    put_notes(&writer);
    for (uint32_t i = 0; i < profile->processes.count; i++)
        put_process(&writer, i);
    for (uint32_t i = 0; i < profile->threads.count; i++)
        put_thread(&writer, i);
    put_spans(&writer);
    perfetto_close(&writer.stream);
    free(writer.spans);
    free(writer.threads);
    free(writer.next_free_lane);
    free(writer.flows);
}
