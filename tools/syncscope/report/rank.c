#include <stdlib.h>
#include <string.h>

#include "report/report.h"
#include "report/rows.h"
#include "support/system.h"

static uint64_t change_of(const struct metrics metrics[ERA_COUNT])
{
    const uint64_t now = metrics[NOW].total;
    const uint64_t before = metrics[BEFORE].total;

    return now > before ? now - before : before - now;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;

    if (change_of(a->metrics) != change_of(b->metrics))
        return change_of(a->metrics) < change_of(b->metrics) ? 1 : -1;
    return (a->key.row > b->key.row) - (a->key.row < b->key.row);
}

static void add_charge(struct table *entries, const struct charge *charge, enum view by)
{
    const uint32_t row =
        row_of(entries, &(struct entry_key){by == BY_LOCK ? charge->key.lock : charge->key.call});
    struct entry *entry = table_row(entries, row);

    if (entry->partner_count++ == 0 || change_of(charge->metrics) > entry->partner_time) {
        entry->partner = by == BY_LOCK ? charge->key.call : charge->key.lock;
        entry->partner_time = change_of(charge->metrics);
    }
    for (int era = 0; by != BY_LOCK && era < ERA_COUNT; era++)
        metrics_add(&entry->metrics[era], charge->metrics[era]);
}

struct ranking report_rank(const struct report *report, enum view by, bool idle)
{
    struct table entries = TABLE_OF(struct entry);

    for (uint32_t i = 0; by == BY_LOCK && i < report->locks.count; i++) {
        const struct named_lock *lock = report_lock(report, i);

        if (lock->key.idle != idle)
            continue;

        const uint32_t row = row_of(&entries, &(struct entry_key){i});
        struct entry *entry = table_row(&entries, row);
        memcpy(entry->metrics, lock->metrics, sizeof entry->metrics);
        entry->partner = NO_ROW;
    }
    for (uint32_t i = 0; i < report->charges.count; i++) {
        const struct charge *charge = table_row(&report->charges, i);

        if (charge->key.role == (by == BY_WAITER ? ROLE_WAITER : ROLE_HOLDER) &&
            report_lock(report, charge->key.lock)->key.idle == idle)
            add_charge(&entries, charge, by);
    }

    struct ranking ranking = {allocate(entries.count + 1, sizeof(struct entry)), 0};
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct entry *entry = table_row(&entries, i);

        if (entry->metrics[NOW].total || entry->metrics[BEFORE].total || entry->metrics[NOW].count)
            ranking.entries[ranking.count++] = *entry;
    }
    qsort(ranking.entries, ranking.count, sizeof(struct entry), compare_entries);
    table_clear(&entries);
    return ranking;
}
