#include "host/profile/process_trace.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holder_groups.h"
#include "analysis/trace/gains.h"
#include "host/profile/lasting_holders.h"
#include "host/profile/watched.h"
#include "support/system.h"

enum {
    /* A full window takes about 50 MB, and twice that while gains are estimated. */
    MAX_EVENTS = 1 << 18,
    MAX_SAMPLES = 1 << 19,
    MAX_CAUSES = 2048, /* from one analysis */
    /* While the process runs, each of these is followed by a pause this many times as long. */
    PAUSE_PER_ANALYSIS = 600,
    PAUSE_PER_LOOK = 50,
};

#define LASTING_WAIT (500 * MILLISECOND)

void process_trace_init(struct process_trace *trace, pid_t process,
                        const struct trace_settings *settings)
{
    *trace = (struct process_trace){settings,
                                    process,
                                    .is_whole = true,
                                    .earlier = hold_analysis_empty(),
                                    .latest = hold_analysis_empty(),
                                    .lasting_holders = TABLE_OF(struct lasting_holder),
                                    .names = TABLE_OF(struct thread_name)};
}

void process_trace_free(struct process_trace *trace)
{
    buffer_free(&trace->events);
    buffer_free(&trace->samples);
    buffer_free(&trace->ticks);
    buffer_free(&trace->open_waits);
    hold_analysis_free(&trace->earlier);
    hold_analysis_free(&trace->latest);
    table_clear(&trace->lasting_holders);
    table_clear(&trace->names);
    timeline_free(&trace->timeline);
}

static struct history history_of(const struct process_trace *trace)
{
    require_memory(!trace->events.failed && !trace->samples.failed && !trace->ticks.failed);
    return (struct history){(const void *)trace->events.bytes,
                            (const void *)trace->samples.bytes,
                            (const void *)trace->ticks.bytes,
                            trace->events.size / sizeof(struct trace_event),
                            trace->samples.size / sizeof(struct thread_sample),
                            trace->ticks.size / sizeof(struct tick),
                            trace->settings->processors};
}

size_t process_trace_window_size(const struct process_trace *trace)
{
    return trace->events.size + trace->samples.size + trace->ticks.size;
}

void process_trace_empty_window(struct process_trace *trace)
{
    const struct history history = history_of(trace);

    analyze_holds(&trace->earlier, &history);
    hold_analysis_free(&trace->latest);
    buffer_free(&trace->events);
    buffer_free(&trace->samples);
    buffer_free(&trace->ticks);
    trace->is_whole = false;
}

static void empty_window_if_full(struct process_trace *trace)
{
    const struct history history = history_of(trace);

    if (history.event_count >= MAX_EVENTS ||
        history.sample_count + history.tick_count >= MAX_SAMPLES)
        process_trace_empty_window(trace);
}

void process_trace_add_tick(struct process_trace *trace, const struct tick *tick)
{
    buffer_append(&trace->ticks, tick, sizeof *tick);
    empty_window_if_full(trace);
}

/* A program can corrupt its agent's memory, or run in a time namespace of its own. */
static bool is_plausible(const struct trace_event *event, int64_t now)
{
    return event->type <= TRACE_PROCESS_ENDS && event->kind < KIND_COUNT && event->thread > 0 &&
           event->thread < INT32_MAX && event->begin.now > 0 &&
           event->begin.now <= event->end.now && event->end.now <= now && event->blame >> 56 == 0 &&
           (event->type != TRACE_RELEASE ||
            (event->contended_since > 0 && event->contended_since <= event->end.now)) &&
           (uint64_t)(event->begin.blocked | event->begin.preempted | event->end.blocked |
                      event->end.preempted) >>
                   62 ==
               0;
}

static bool is_hold(const struct trace_event *event)
{
    return event->flags & (TRACE_IS_LOCK | TRACE_MAY_BE_LOCK);
}

static void add_span(struct timeline *timeline, const struct trace_event *event, int64_t from)
{
    const bool is_release = event->type == TRACE_RELEASE;
    const int64_t begin = is_release && !is_hold(event) ? event->end.now : event->begin.now;
    const int64_t contended =
        is_release ? event->end.now - later(event->contended_since, begin) : 0;

    if (event->type <= TRACE_RELEASE && event->lock != NO_ROW && event->node != NO_ROW)
        require_memory(timeline_add(
            timeline, &(struct span){(uint64_t)(begin - from), (uint64_t)(event->end.now - begin),
                                     event->blame, (uint64_t)contended, (uint32_t)event->thread,
                                     event->lock, event->node,
                                     is_release                    ? SPAN_HOLD
                                     : event->flags & TRACE_FAILED ? SPAN_FAILED_WAIT
                                                                   : SPAN_WAIT}));
}

static void take_event(struct process_trace *trace, const struct trace_event *event)
{
    buffer_append(&trace->events, event, sizeof *event);
    if (trace->settings->has_timeline)
        add_span(&trace->timeline, event, trace->settings->from);
    if (!trace->first_event || event->begin.now < trace->first_event)
        trace->first_event = event->begin.now;
    trace->last_event = later(trace->last_event, event->end.now);
}

static const struct trace_event *open_waits_of(const struct process_trace *trace, size_t *count)
{
    require_memory(!trace->open_waits.failed);
    *count = trace->open_waits.size / sizeof(struct trace_event);
    return (const void *)trace->open_waits.bytes;
}

/* It looks once for each wait that lasts, unless looks have been costly. */
static void look_for_lasting_holders(struct process_trace *trace, struct profile *sampled,
                                     int64_t now)
{
    size_t count;
    const struct trace_event *waits = open_waits_of(trace, &count);
    bool is_due = false;

    for (size_t i = 0; i < count; i++)
        is_due |= is_hold(&waits[i]) && waits[i].begin.now + LASTING_WAIT <= now &&
                  waits[i].begin.now + LASTING_WAIT > trace->looked_at;
    if (!is_due || now < trace->next_look)
        return;

    const int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    find_lasting_holders(trace->process, sampled, &trace->lasting_holders);
    trace->looked_at = now;
    trace->next_look = now + PAUSE_PER_LOOK * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used);
}

void process_trace_take(struct process_trace *trace, const struct message *message,
                        struct profile *sampled)
{
    const uint64_t *sizes = message->header.sizes;
    const int64_t now = now_ns();
    struct trace_event event;

    trace->open_waits.size = 0;
    for (uint64_t at = 0; at + sizeof event <= sizes[0] + sizes[1]; at += sizeof event) {
        memcpy(&event, message->parts + at, sizeof event);
        if (!is_plausible(&event, now)) {
            trace->is_whole = false;
            continue;
        }
        if (event.end.now < trace->settings->from)
            continue;
        /* What came before the profile began must not count towards a gain. */
        event.begin.now = later(event.begin.now, trace->settings->from);
        if (at < sizes[0])
            take_event(trace, &event);
        else
            buffer_append(&trace->open_waits, &event, sizeof event);
    }
    empty_window_if_full(trace);
    look_for_lasting_holders(trace, sampled, now);
}

static bool has_rows(const struct profile *profile, struct hold_site_key key)
{
    return key.node < profile->nodes.count && key.lock < profile->locks.count;
}

static uint32_t copy_stack(struct profile *profile, const struct profile *sampled, uint32_t node)
{
    const uint32_t copy = profile_copy_stack(profile, sampled, node);

    require_memory(copy != NO_ROW);
    return copy;
}

static void export_sites(struct profile *profile, const struct table *sites)
{
    for (uint32_t row = 0; row < sites->count; row++) {
        const struct hold_site *found = table_row(sites, row);

        if (!has_rows(profile, found->key))
            continue;

        struct hold_site *site = profile_add_hold_site(profile, found->key);
        require_memory(site);
        site->longest = site->longest > found->longest ? site->longest : found->longest;
        site->sampled_waiting += found->sampled_waiting;
        site->idle_waiting += found->idle_waiting;
        site->samples += found->samples;
    }
}

static int compare_causes(const void *left, const void *right)
{
    const struct hold_cause *a = left;
    const struct hold_cause *b = right;

    return (a->time < b->time) - (a->time > b->time);
}

/* Only the greatest are kept, so that the file does not grow with the length of the run. */
static void export_causes(struct profile *profile, const struct table *causes,
                          const struct profile *sampled)
{
    struct hold_cause *sorted = allocate_array(causes->count, sizeof *sorted);

    for (uint32_t row = 0; row < causes->count; row++)
        sorted[row] = *(const struct hold_cause *)table_row(causes, row);
    qsort(sorted, causes->count, sizeof *sorted, compare_causes);
    for (uint32_t i = 0; i < causes->count && i < MAX_CAUSES; i++) {
        struct hold_cause_key key = sorted[i].key;

        if (key.node & SAMPLED_NODE)
            key.node = copy_stack(profile, sampled, (uint32_t)key.node);
        if (!has_rows(profile, key.holder) || key.node >= profile->nodes.count ||
            (key.via != NO_ROW && key.via >= profile->locks.count))
            continue;

        const uint32_t row = row_of(&profile->causes, &key);
        profile_hold_cause(profile, row)->time += sorted[i].time;
    }
    free(sorted);
}

/* As weights, they get whatever waiting the lock's other holders have not been blamed for. */
static void export_lasting_holders(const struct process_trace *trace, struct profile *profile,
                                   const struct profile *sampled)
{
    size_t count;
    const struct trace_event *waits = open_waits_of(trace, &count);

    for (const struct trace_event *wait = waits; count && wait < waits + count; wait++) {
        const uint32_t found = table_find(&trace->lasting_holders,
                                          &(struct lasting_holder_key){(uint64_t)wait->thread});

        if (found == NO_ROW || wait->begin.now > trace->looked_at ||
            wait->lock >= profile->locks.count)
            continue;

        const struct lasting_holder *holder = table_row(&trace->lasting_holders, found);
        const struct sample_key key = {copy_stack(profile, sampled, holder->node), wait->lock,
                                       ROLE_ESTIMATE};
        const uint32_t row = row_of(&profile->samples, &key);
        metrics_add(&profile_sample(profile, row)->metrics,
                    (struct metrics){1, (uint64_t)(wait->end.now - wait->begin.now)});
    }
}

static void export_span(const struct process_trace *trace, struct profile *profile,
                        struct span span)
{
    if (!has_rows(profile, (struct hold_site_key){span.node, span.lock}))
        return;

    const uint32_t count = profile->threads.count;
    const uint32_t name = table_find(&trace->names, &(struct thread_name_key){span.thread});
    span.thread =
        row_of(&profile->threads,
               &(struct thread_key){profile_lock(profile, span.lock)->key.process, span.thread});
    if (span.thread == count && name != NO_ROW)
        profile_thread(profile, span.thread)->name =
            string_of(profile, ((const struct thread_name *)table_row(&trace->names, name))->text);
    require_memory(timeline_add(&profile->timeline, &span));
}

static void export_timeline(const struct process_trace *trace, struct profile *profile)
{
    struct timeline open = {0};
    size_t count;
    const struct trace_event *waits = open_waits_of(trace, &count);

    profile->timeline.floor = trace->timeline.floor;
    for (size_t i = 0; i < count; i++)
        add_span(&open, &waits[i], trace->settings->from);
    for (size_t i = 0; i < trace->timeline.count; i++)
        export_span(trace, profile, trace->timeline.spans[i]);
    for (size_t i = 0; i < open.count; i++)
        export_span(trace, profile, open.spans[i]);
    timeline_free(&open);
}

void process_trace_export(struct process_trace *trace, struct profile *profile,
                          const struct profile *sampled, bool has_ended)
{
    const struct history history = history_of(trace);
    const int64_t began = now_ns();

    if (has_ended || began >= trace->next_analysis) {
        hold_analysis_free(&trace->latest);
        analyze_holds(&trace->latest, &history);
        trace->next_analysis = began + PAUSE_PER_ANALYSIS * (now_ns() - began);
    }
    export_sites(profile, &trace->earlier.sites);
    export_sites(profile, &trace->latest.sites);
    export_causes(profile, &trace->earlier.causes, sampled);
    export_causes(profile, &trace->latest.causes, sampled);
    export_lasting_holders(trace, profile, sampled);
    if (trace->settings->has_timeline)
        export_timeline(trace, profile);
}

void process_trace_renumber(struct process_trace *trace, const struct profile *profile,
                            struct row_map map)
{
    struct trace_event *events = (void *)trace->events.bytes;

    for (size_t i = 0; i < trace->events.size / sizeof *events; i++) {
        events[i].node = events[i].node < profile->nodes.count ? map.nodes[events[i].node] : NO_ROW;
        events[i].lock = events[i].lock < profile->locks.count ? map.locks[events[i].lock] : NO_ROW;
    }
}

void process_trace_estimate(struct process_trace *trace, struct profile *profile)
{
    const struct history history = history_of(trace);
    struct trace_event *events = (void *)trace->events.bytes;
    uint32_t *groups = group_holders(profile);

    for (size_t i = 0; i < history.event_count; i++)
        events[i].node = events[i].node < profile->nodes.count ? groups[events[i].node] : NO_ROW;
    estimate_gains(profile, groups, trace->is_whole ? &history : NULL,
                   trace->last_event - trace->first_event);
    free(groups);
}
