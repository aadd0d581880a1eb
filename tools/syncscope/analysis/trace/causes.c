#include "analysis/trace/causes.h"

#include "model/alloc.h"

enum {
    MAX_CHAIN = 8
};

/* The own time of the holds of one stack, `last`, at the end of the chains from one holder. */
struct part {
    struct part_key {
        struct hold_site_key holder;
        uint32_t via, last;
    } key;
    double time, sampled;
};

struct part_sample {
    struct part_sample_key {
        uint32_t part, activity;
        uint64_t node;
    } key;
    double weight;
};

struct analyzer {
    struct hold_analysis *out;
    const struct history *history;
    struct time_index waits, releases, samples, ticks;
    struct table parts, part_samples;
    double usual_running; /* see usual_running() */
    /* The hold whose blame is being divided, and how many threads waited for it on average. */
    struct hold_site_key holder;
    double waiters;
    uint64_t sample_count; /* how many have fallen into it */
};

struct interval {
    int64_t from, to;
};

static struct interval overlap(struct interval one, int64_t from, int64_t to)
{
    return (struct interval){later(one.from, from), earlier(one.to, to)};
}

static double length(struct interval interval)
{
    return interval.to > interval.from ? (double)(interval.to - interval.from) : 0;
}

struct hold_analysis hold_analysis_empty(void)
{
    return (struct hold_analysis){TABLE_OF(struct hold_cause), TABLE_OF(struct hold_site)};
}

void hold_analysis_free(struct hold_analysis *analysis)
{
    table_clear(&analysis->causes);
    table_clear(&analysis->sites);
}

static void add_cause(struct hold_analysis *out, struct hold_cause_key key, double time)
{
    if (time < 1)
        return;

    const uint32_t row = row_of(&out->causes, &key);
    ((struct hold_cause *)table_row(&out->causes, row))->time += (uint64_t)time;
}

static void add_own_time(struct analyzer *analyzer, const struct trace_event *hold, uint32_t via,
                         struct interval own)
{
    const struct time_index *samples = &analyzer->samples;
    const uint64_t thread = (uint32_t)hold->thread;

    if (own.to <= own.from)
        return;

    const uint32_t row =
        row_of(&analyzer->parts, &(struct part_key){analyzer->holder, via, hold->node});
    struct part *part = table_row(&analyzer->parts, row);
    part->time += analyzer->waiters * length(own);
    for (size_t at = time_index_find(samples, thread, own.from);
         time_index_has(samples, at, thread) && samples->entries[at].time < own.to; at++) {
        const struct thread_sample *sample = &analyzer->history->samples[samples->entries[at].row];
        const struct part_sample_key key = {
            row, sample->activity,
            sample->activity <= ACTIVITY_BLOCKED ? sample->node | SAMPLED_NODE : hold->node};
        const uint32_t found = row_of(&analyzer->part_samples, &key);
        const double weight = analyzer->waiters * (double)sample->weight;

        ((struct part_sample *)table_row(&analyzer->part_samples, found))->weight += weight;
        part->sampled += weight;
        analyzer->sample_count++;
    }
}

/* NOLINTBEGIN(misc-no-recursion): MAX_CHAIN bounds it. */
static void divide_hold(struct analyzer *analyzer, const struct trace_event *hold, uint32_t via,
                        struct interval interval, unsigned depth);

/* What no hold of the awaited lock accounts for stays with the wait. */
static void divide_wait(struct analyzer *analyzer, const struct trace_event *wait, uint32_t via,
                        struct interval interval, unsigned depth)
{
    const struct time_index *releases = &analyzer->releases;
    const bool passes_on = (wait->flags & TRACE_IS_LOCK) && depth < MAX_CHAIN;
    double left = length(interval);

    for (size_t at = time_index_find(releases, wait->object, interval.from);
         passes_on && interval.from < interval.to && time_index_has(releases, at, wait->object);
         at++) {
        const struct trace_event *hold = &analyzer->history->events[releases->entries[at].row];
        const struct interval held = overlap(interval, hold->begin.now, hold->end.now);

        if (hold->thread != wait->thread && hold->node != NO_ROW && held.from < held.to) {
            divide_hold(analyzer, hold, wait->lock, held, depth + 1);
            left -= length(held);
        }
        interval.from = hold->end.now;
    }
    if (wait->node != NO_ROW)
        add_cause(analyzer->out,
                  (struct hold_cause_key){analyzer->holder, via, ACTIVITY_BLOCKED, wait->node},
                  analyzer->waiters * left);
}

static void divide_hold(struct analyzer *analyzer, const struct trace_event *hold, uint32_t via,
                        struct interval interval, unsigned depth)
{
    const struct time_index *waits = &analyzer->waits;
    const uint64_t thread = (uint32_t)hold->thread;

    for (size_t at = time_index_find(waits, thread, interval.from);
         time_index_has(waits, at, thread); at++) {
        const struct trace_event *wait = &analyzer->history->events[waits->entries[at].row];
        const struct interval waited = overlap(interval, wait->begin.now, wait->end.now);

        if (wait->begin.now >= interval.to || interval.from >= interval.to)
            break;
        add_own_time(analyzer, hold, via, (struct interval){interval.from, waited.from});
        divide_wait(analyzer, wait, via, waited, depth);
        interval.from = waited.to;
    }
    add_own_time(analyzer, hold, via, interval);
}
/* NOLINTEND(misc-no-recursion) */

/* A waiter that spins wastes a processor just as one that leaves it idle does. */
static void add_idle_waiting(const struct analyzer *analyzer, const struct trace_event *hold,
                             struct hold_site *site, double running, double time)
{
    const double processors = analyzer->history->processors;
    const bool spins = hold->kind == KIND_SPINLOCK || hold->kind == KIND_OPENMP_LOCK;
    const double busy = spins && running > analyzer->waiters + 1 ? running - analyzer->waiters
                        : spins && running > 1                   ? 1
                                                                 : running;
    const double idle = busy < processors ? processors - busy : 0;

    site->sampled_waiting += (uint64_t)(analyzer->waiters * time);
    site->idle_waiting += (uint64_t)((idle < analyzer->waiters ? idle : analyzer->waiters) * time);
}

static void sample_idle_waiting(const struct analyzer *analyzer, const struct trace_event *hold,
                                struct hold_site *site)
{
    const struct time_index *ticks = &analyzer->ticks;

    if (analyzer->usual_running >= 0)
        add_idle_waiting(analyzer, hold, site, analyzer->usual_running,
                         (double)(hold->end.now - hold->contended_since));
    for (size_t at = time_index_find(ticks, 0, hold->contended_since);
         at < ticks->count && ticks->entries[at].time < hold->end.now; at++) {
        const struct tick *tick = &analyzer->history->ticks[ticks->entries[at].row];

        add_idle_waiting(analyzer, hold, site, tick->running, (double)tick->weight);
    }
}

static void analyze_hold(struct analyzer *analyzer, const struct trace_event *hold)
{
    const struct interval contended = {hold->contended_since, hold->end.now};
    const uint64_t duration = (uint64_t)(hold->end.now - hold->begin.now);

    analyzer->holder = (struct hold_site_key){hold->node, hold->lock};
    analyzer->waiters = (double)hold->blame / length(contended);

    const uint32_t row = row_of(&analyzer->out->sites, &analyzer->holder);
    struct hold_site *site = table_row(&analyzer->out->sites, row);
    if (duration > site->longest)
        site->longest = duration;
    sample_idle_waiting(analyzer, hold, site);
    /* Blame from before a timed hold began is that of a hand-off, or of holds that were missed. */
    divide_hold(analyzer, hold, NO_ROW, overlap(contended, hold->begin.now, hold->end.now), 0);
    site->samples += analyzer->sample_count;
    analyzer->sample_count = 0;
}

static void divide_parts(const struct analyzer *analyzer)
{
    for (uint32_t row = 0; row < analyzer->part_samples.count; row++) {
        const struct part_sample *sample = table_row(&analyzer->part_samples, row);
        const struct part *part = table_row(&analyzer->parts, sample->key.part);

        if (part->sampled > 0)
            add_cause(analyzer->out,
                      (struct hold_cause_key){part->key.holder, part->key.via, sample->key.activity,
                                              sample->key.node},
                      part->time * sample->weight / part->sampled);
    }
    for (uint32_t row = 0; row < analyzer->parts.count; row++) {
        const struct part *part = table_row(&analyzer->parts, row);

        if (part->sampled <= 0)
            add_cause(analyzer->out,
                      (struct hold_cause_key){part->key.holder, part->key.via, ACTIVITY_UNKNOWN,
                                              part->key.last},
                      part->time);
    }
}

/* Any futex may turn out to be a lock, once its waiters' functions have names. */
static bool is_blamed_hold(const struct trace_event *event)
{
    return event->type == TRACE_RELEASE && event->blame && event->node != NO_ROW &&
           event->lock != NO_ROW && event->contended_since < event->end.now &&
           ((event->flags & TRACE_IS_LOCK) || event->kind == KIND_FUTEX);
}

/*
 * Few of a hot lock's holds are traced, and no tick may fall into any. Returns the mean number of
 * processors in use while a thread waited, to go by instead; or -1 if it is needless or unknown.
 */
static double usual_running(const struct history *history, const struct time_index *ticks)
{
    double sum = 0, weight = 0;

    for (size_t row = 0; row < history->event_count; row++) {
        const struct trace_event *hold = &history->events[row];

        if (is_blamed_hold(hold) &&
            time_index_last(ticks, 0, hold->contended_since, hold->end.now - 1) != NO_ROW)
            return -1;
    }
    for (size_t row = 0; row < history->tick_count; row++) {
        const struct tick *tick = &history->ticks[row];

        if (tick->has_waiter) {
            sum += (double)tick->weight * (double)earlier(tick->running, history->processors);
            weight += (double)tick->weight;
        }
    }
    return weight > 0 ? sum / weight : -1;
}

void analyze_holds(struct hold_analysis *analysis, const struct history *history)
{
    struct analyzer analyzer = {analysis,
                                history,
                                index_by_thread(history, TRACE_WAIT),
                                index_by_object(history, TRACE_RELEASE),
                                index_samples_by_thread(history),
                                index_ticks(history),
                                TABLE_OF(struct part),
                                .part_samples = TABLE_OF(struct part_sample)};

    analyzer.usual_running = usual_running(history, &analyzer.ticks);
    for (size_t row = 0; row < history->event_count; row++) {
        if (is_blamed_hold(&history->events[row]))
            analyze_hold(&analyzer, &history->events[row]);
    }
    divide_parts(&analyzer);
    time_index_free(&analyzer.waits);
    time_index_free(&analyzer.releases);
    time_index_free(&analyzer.samples);
    time_index_free(&analyzer.ticks);
    table_clear(&analyzer.parts);
    table_clear(&analyzer.part_samples);
}
