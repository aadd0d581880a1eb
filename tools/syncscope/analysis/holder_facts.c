#include "analysis/holder_facts.h"

#include <stdlib.h>

#include "analysis/call_tree.h"
#include "model/alloc.h"

/* What the profile's causes and sites add up to, for one attribution to a holder. */
struct holder_sums {
    uint64_t explained, given; /* by its causes: before and after they are scaled to fit */
    uint64_t sampled_waiting, idle_waiting;
};

struct cause_row {
    struct cause_row_key {
        uint32_t holder, call, via, activity;
    } key;
    uint64_t time;
};

static const struct attribution *attribution_at(const struct report *report, uint32_t row)
{
    return table_row(&report->attributions, row);
}

static bool is_contended_holder(const struct report *report, const struct attribution *attribution)
{
    return attribution->key.role == ROLE_HOLDER &&
           !report_lock(report, attribution->key.lock)->key.idle;
}

/* NO_ROW if the site was blamed for no contention. */
static uint32_t attribution_of(const struct naming *naming, struct hold_site_key site)
{
    const struct report *report = naming->report;
    const struct attribution_key key = {call_in_role(naming, site.node, site.lock, ROLE_HOLDER),
                                        naming->locks[site.lock], ROLE_HOLDER};
    const uint32_t row = table_find(&report->attributions, &key);

    return row != NO_ROW && is_contended_holder(report, attribution_at(report, row)) ? row : NO_ROW;
}

/* `part` must not exceed `whole`. */
static uint64_t scale(uint64_t time, uint64_t part, uint64_t whole)
{
    const uint64_t scaled = whole ? (uint64_t)((double)time * ((double)part / (double)whole)) : 0;

    return scaled < time ? scaled : time;
}

static void add_cause(const struct naming *naming, struct table *causes, uint32_t lock,
                      struct cause_row cause)
{
    static const char *const remarks[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNING] = "[running]",
        [ACTIVITY_BLOCKED] = "[blocked]",
        [ACTIVITY_RUNNING_UNSEEN] = "[running, somewhere in this hold]",
        [ACTIVITY_PREEMPTED] = "[preempted, somewhere in this hold]",
        [ACTIVITY_UNKNOWN] = "[not sampled]",
    };

    if (!cause.time)
        return;

    const uint32_t row = row_of(causes, &cause.key);
    ((struct cause_row *)table_row(causes, row))->time += cause.time;
    add_attribution(naming,
                    (struct attribution_key){add_remark_call(naming->report, cause.key.call,
                                                             remarks[cause.key.activity]),
                                             lock, ROLE_CAUSE},
                    (struct metrics){0, cause.time});
}

static int compare_causes(const void *left, const void *right)
{
    const struct named_cause *a = left;
    const struct named_cause *b = right;

    if (a->holder != b->holder)
        return a->holder < b->holder ? -1 : 1;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : (a->call > b->call) - (a->call < b->call);
}

static void keep_causes(struct report *report, const struct table *causes)
{
    report->causes = allocate_array(causes->count, sizeof *report->causes);
    for (uint32_t row = 0; row < causes->count; row++) {
        const struct cause_row *cause = table_row(causes, row);

        report->causes[report->cause_count++] = (struct named_cause){
            cause->key.holder, cause->key.call, cause->key.via, cause->key.activity, cause->time};
    }
    qsort(report->causes, report->cause_count, sizeof *report->causes, compare_causes);
}

static struct cause_row_key name_cause(const struct naming *naming, struct hold_cause_key cause,
                                       uint32_t holder)
{
    const uint32_t node = (uint32_t)cause.node;
    const uint32_t lock = cause.via == NO_ROW ? cause.holder.lock : cause.via;

    return (struct cause_row_key){
        holder,
        cause.activity <= ACTIVITY_BLOCKED ? call_of_node(naming, node)
                                           : call_in_role(naming, node, lock, ROLE_HOLDER),
        cause.via == NO_ROW ? NO_ROW : naming->locks[cause.via], cause.activity};
}

/* Causes are never scaled up, since the holds that the trace lacks need not be like the others. */
void add_causes(const struct naming *naming)
{
    const struct profile *profile = naming->profile;
    struct report *report = naming->report;
    const uint32_t count = report->attributions.count;
    struct holder_sums *sums = allocate_array(count, sizeof *sums);
    uint32_t *holders = allocate_array(profile->causes.count, sizeof *holders);
    struct table causes = TABLE_OF(struct cause_row);

    for (uint32_t i = 0; i < profile->causes.count; i++) {
        holders[i] = attribution_of(naming, profile_hold_cause(profile, i)->key.holder);
        if (holders[i] != NO_ROW)
            sums[holders[i]].explained += profile_hold_cause(profile, i)->time;
    }
    for (uint32_t i = 0; i < profile->causes.count; i++) {
        if (holders[i] == NO_ROW)
            continue;

        const struct hold_cause *cause = profile_hold_cause(profile, i);
        const struct attribution holder = *attribution_at(report, holders[i]);
        struct holder_sums *sum = &sums[holders[i]];
        const uint64_t blame = holder.metrics[naming->side].total;
        const uint64_t share =
            sum->explained > blame ? scale(cause->time, blame, sum->explained) : cause->time;
        const uint64_t time = share < blame - sum->given ? share : blame - sum->given;

        sum->given += time;
        add_cause(naming, &causes, holder.key.lock,
                  (struct cause_row){name_cause(naming, cause->key, holder.key.call), time});
    }
    for (uint32_t row = 0; row < count; row++) {
        const struct attribution holder = *attribution_at(report, row);

        if (is_contended_holder(report, &holder))
            add_cause(
                naming, &causes, holder.key.lock,
                (struct cause_row){{holder.key.call, holder.key.call, NO_ROW, ACTIVITY_UNKNOWN},
                                   holder.metrics[naming->side].total - sums[row].given});
    }
    if (naming->side == SIDE_NEW)
        keep_causes(report, &causes);
    table_clear(&causes);
    free(holders);
    free(sums);
}

static struct holder_facts *facts_of(struct report *report, uint32_t call)
{
    const uint32_t count = report->holders.count;
    const uint32_t row = row_of(&report->holders, &(struct holder_facts_key){call});
    struct holder_facts *facts = table_row(&report->holders, row);

    if (row == count)
        facts->gain.doubt = DOUBT_NOT_ESTIMATED;
    return facts;
}

static void add_times(struct hold_times *times, const struct hold_site *site, enum kind kind)
{
    metrics_add(&times->sum, site->holds);
    times->longest = times->longest > site->longest ? times->longest : site->longest;
    times->is_partial |= !kind_has_timed_holds(kind);
}

static void add_sites(const struct naming *naming, struct holder_sums *sums)
{
    const struct profile *profile = naming->profile;
    struct report *report = naming->report;

    for (uint32_t i = 0; i < profile->hold_sites.count; i++) {
        const struct hold_site *site = profile_hold_site(profile, i);
        struct named_lock *lock = table_row(&report->locks, naming->locks[site->key.lock]);
        const uint32_t row = attribution_of(naming, site->key);

        if (!lock->key.idle)
            add_times(&lock->holds, site, lock->key.kind);
        if (row == NO_ROW)
            continue;

        struct holder_facts *facts = facts_of(report, attribution_at(report, row)->key.call);
        add_times(&facts->holds, site, lock->key.kind);
        facts->samples += site->samples;
        sums[row].sampled_waiting += site->sampled_waiting;
        sums[row].idle_waiting += site->idle_waiting;
        if (hold_site_has_gain(site))
            facts->gain = site->gain;
    }
}

/* A holder with no sample of its own is taken to be like the rest, and without any all is idle. */
void add_holder_facts(const struct naming *naming)
{
    struct report *report = naming->report;
    struct holder_sums *sums = allocate_array(report->attributions.count, sizeof *sums);
    struct holder_sums all = {0};

    add_sites(naming, sums);
    for (uint32_t row = 0; row < report->attributions.count; row++) {
        all.sampled_waiting += sums[row].sampled_waiting;
        all.idle_waiting += sums[row].idle_waiting;
    }
    for (uint32_t row = 0; row < report->attributions.count; row++) {
        const struct attribution *holder = attribution_at(report, row);
        const struct holder_sums *sum = sums[row].sampled_waiting ? &sums[row] : &all;
        const uint64_t blame = holder->metrics[SIDE_NEW].total;

        if (is_contended_holder(report, holder))
            facts_of(report, holder->key.call)->idle_waiting +=
                sum->sampled_waiting ? scale(blame, sum->idle_waiting, sum->sampled_waiting)
                                     : blame;
    }
    for (size_t i = report->cause_count; i-- > 0;) {
        struct holder_facts *facts = facts_of(report, report->causes[i].holder);

        facts->first_cause = (uint32_t)i;
        facts->cause_count++;
    }
    free(sums);
}
