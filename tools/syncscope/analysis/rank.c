#include "analysis/rank.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

/* Unless the report is a diff, this is simply the time. */
static uint64_t change_of(const struct metrics metrics[SIDE_COUNT])
{
    const uint64_t now = metrics[SIDE_NEW].total;
    const uint64_t before = metrics[SIDE_OLD].total;

    return now > before ? now - before : before - now;
}

static int compare_entries(const void *left, const void *right)
{
    const struct ranked_entry *a = left;
    const struct ranked_entry *b = right;

    if (a->idle_waiting != b->idle_waiting)
        return a->idle_waiting < b->idle_waiting ? 1 : -1;
    if (change_of(a->metrics) != change_of(b->metrics))
        return change_of(a->metrics) < change_of(b->metrics) ? 1 : -1;
    return (a->key.row > b->key.row) - (a->key.row < b->key.row);
}

static void add_to_entry(struct table *entries, const struct attribution *attribution, enum view by)
{
    const uint32_t row =
        row_of(entries, &(struct ranked_entry_key){by == BY_LOCK ? attribution->key.lock
                                                                 : attribution->key.call});
    struct ranked_entry *entry = table_row(entries, row);

    if (entry->counterpart_count++ == 0 ||
        change_of(attribution->metrics) > entry->top_counterpart_time) {
        entry->top_counterpart = by == BY_LOCK ? attribution->key.call : attribution->key.lock;
        entry->top_counterpart_time = change_of(attribution->metrics);
    }
    /* A lock's entry has its figures already. */
    for (int side = 0; by != BY_LOCK && side < SIDE_COUNT; side++)
        metrics_add(&entry->metrics[side], attribution->metrics[side]);
}

static struct ranking rank(const struct report *report, enum view by, bool idle)
{
    struct table entries = TABLE_OF(struct ranked_entry);

    for (uint32_t i = 0; by == BY_LOCK && i < report->locks.count; i++) {
        const struct named_lock *lock = report_lock(report, i);

        if (lock->key.idle != idle)
            continue;

        const uint32_t row = row_of(&entries, &(struct ranked_entry_key){i});
        struct ranked_entry *entry = table_row(&entries, row);
        memcpy(entry->metrics, lock->metrics, sizeof entry->metrics);
        entry->top_counterpart = NO_ROW;
    }
    for (uint32_t i = 0; i < report->attributions.count; i++) {
        const struct attribution *attribution = table_row(&report->attributions, i);

        if (attribution->key.role == role_in_view(by) &&
            report_lock(report, attribution->key.lock)->key.idle == idle)
            add_to_entry(&entries, attribution, by);
    }

    struct ranking ranking = {allocate_array(entries.count, sizeof(struct ranked_entry)), 0};
    for (uint32_t i = 0; i < entries.count; i++) {
        struct ranked_entry *entry = table_row(&entries, i);
        const struct holder_facts *facts =
            by == BY_HOLDER && !idle && report_has_idle_waiting(report)
                ? report_holder_facts(report, entry->key.row)
                : NULL;

        entry->idle_waiting = facts ? facts->idle_waiting : 0;
        if (entry->metrics[SIDE_NEW].total || entry->metrics[SIDE_OLD].total ||
            entry->metrics[SIDE_NEW].count)
            ranking.entries[ranking.count++] = *entry;
    }
    qsort(ranking.entries, ranking.count, sizeof(struct ranked_entry), compare_entries);
    table_clear(&entries);
    return ranking;
}

void rank_report(struct report *report)
{
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        report->rankings[false][view] = rank(report, view, false);
        report->rankings[true][view] = rank(report, view, true);
    }
}
