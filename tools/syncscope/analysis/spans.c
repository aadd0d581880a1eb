#include "analysis/spans.h"

#include <stdlib.h>

#include "analysis/trace/history.h"
#include "model/alloc.h"

/* A span that encloses another comes first. */
static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->duration != b->duration)
        return a->duration > b->duration ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

/* A pool's spans are those of several locks, so its waits cannot be matched. */
static uint32_t waker_of(const struct profile *profile, const struct time_index *releases,
                         const struct span *spans, const struct span *wait)
{
    if (wait->type != SPAN_WAIT || profile_lock(profile, wait->lock)->key.pool != NO_ROW)
        return NO_ROW;

    const uint32_t waker = time_index_last(releases, wait->lock, (int64_t)wait->begin,
                                           (int64_t)(wait->begin + wait->duration));
    return waker != NO_ROW && spans[waker].thread != wait->thread ? waker : NO_ROW;
}

void add_spans(const struct naming *naming)
{
    const struct timeline *timeline = &naming->profile->timeline;
    struct report *report = naming->report;
    struct span *spans = allocate_array(timeline->count, sizeof *spans);
    struct time_index releases = {allocate_array(timeline->count, sizeof *releases.entries), 0};

    for (size_t i = 0; i < timeline->count; i++)
        spans[i] = timeline->spans[i];
    qsort(spans, timeline->count, sizeof *spans, compare_spans);
    for (uint32_t i = 0; i < timeline->count; i++) {
        if (spans[i].type == SPAN_HOLD)
            releases.entries[releases.count++] = (struct time_entry){
                spans[i].lock, (int64_t)(spans[i].begin + spans[i].duration), i};
    }
    time_index_sort(&releases);
    report->spans = allocate_array(timeline->count, sizeof *report->spans);
    for (const struct span *span = spans; span < spans + timeline->count; span++)
        report->spans[report->span_count++] =
            (struct named_span){span->begin,
                                span->duration,
                                span->blame,
                                span->contended,
                                span->thread,
                                naming->locks[span->lock],
                                call_in_role(naming, span->node, span->lock,
                                             span->type == SPAN_HOLD ? ROLE_HOLDER : ROLE_WAITER),
                                waker_of(naming->profile, &releases, spans, span),
                                span->type};
    time_index_free(&releases);
    free(spans);
}
