#include "analysis/aggregate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/call_tree.h"
#include "analysis/futex_use.h"
#include "analysis/holder_facts.h"
#include "analysis/spans.h"
#include "model/alloc.h"

/* What the samples of one of the profile's locks add up to. */
struct lock_totals {
    uint32_t top_waiter; /* the call that waited longest for it, or NO_ROW */
    uint64_t top_waiter_time;
    struct metrics blamed;   /* the waits whose holder was seen */
    struct metrics unblamed; /* the other waits */
    struct metrics weights;  /* the sum of its ROLE_ESTIMATE samples */
};

/* A lock that has no name is named after the function that waited longest for it. */
static uint32_t name_lock(const struct naming *naming, const struct lock_key *key, uint32_t waiter)
{
    struct report *report = naming->report;
    const char *function =
        waiter == NO_ROW
            ? "?"
            : report_string(
                  report,
                  report_location(report, report_program_call(report, waiter))->key.function);

    if (key->kind == KIND_PYTHON_GIL)
        return string_of(report->profile, "the GIL");
    if (key->name)
        return string_copy(report->profile, naming->profile, key->name);
    if (key->module != NO_ROW) {
        const struct label *label =
            profile_find_label(naming->profile, key->module, key->address, 0);

        return label
                   ? string_copy(report->profile, naming->profile, label->name)
                   : string_of_address(report->profile, naming->profile, key->module, key->address);
    }
    if (key->kind == KIND_JOIN)
        return string_of_format(report->profile, "threads joined in %s", function);
    /* A diff matches locks by name, and addresses differ from one run to the next. */
    if (report->old_profile)
        return string_of_format(report->profile, "unnamed, in %s", function);
    if (key->pool != NO_ROW)
        return string_of_format(report->profile, "other, in %s", function);
    return string_of_format(report->profile, "0x%" PRIx64 ", in %s", key->address, function);
}

static uint32_t name_process(const struct naming *naming, uint32_t process)
{
    const struct process_key key = profile_process(naming->profile, process)->key;
    const char *command = profile_string(naming->profile, key.command);

    if (naming->report->old_profile || naming->profile->processes.count == 1)
        return 0;
    return key.id ? string_of_format(naming->report->profile, "%s[%" PRIu32 "]", command, key.id)
                  : string_of_format(naming->report->profile, "%s[many]", command);
}

static uint64_t subtract_or_zero(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void add_lock(const struct naming *naming, uint32_t row, struct lock_totals *totals)
{
    const struct lock *lock = profile_lock(naming->profile, row);
    struct report *report = naming->report;
    const struct futex_sign *sign =
        lock->key.kind == KIND_FUTEX ? futex_sign_of(report, totals->top_waiter) : NULL;
    const bool is_refined = sign && sign->kind != KIND_FUTEX;
    struct named_lock_key key = {name_lock(naming, &lock->key, totals->top_waiter),
                                 name_process(naming, lock->key.process),
                                 is_refined ? sign->kind : lock->key.kind,
                                 is_refined ? kind_is_idle(sign->kind) : lock_is_idle(lock)};

    if (key.kind == KIND_SYNC_BITLOCK && lock->key.pool == NO_ROW)
        key.name = string_of_format(report->profile, "%s, bit %" PRIu32,
                                    report_string(report, key.name), lock->key.bit);
    naming->locks[row] = row_of(&report->locks, &key);

    struct named_lock *named = table_row(&report->locks, naming->locks[row]);
    metrics_add(&named->metrics[naming->side], lock->waits);
    metrics_add(&report->sums[key.idle][naming->side], lock->waits);
    if (naming->side == SIDE_NEW) {
        named->sampled |= (lock->flags & LOCK_SAMPLED) != 0;
        if (lock->longest > named->longest)
            named->longest = lock->longest;
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            named->histogram[bucket] += lock->histogram[bucket];
    }

    totals->unblamed = (struct metrics){subtract_or_zero(lock->waits.count, totals->blamed.count),
                                        subtract_or_zero(lock->waits.total, totals->blamed.total)};
    if (totals->unblamed.total && !totals->weights.total)
        add_attribution(
            naming,
            (struct attribution_key){call_in_role(naming, COMPLETE_ROOT, row, ROLE_HOLDER),
                                     naming->locks[row], ROLE_HOLDER},
            totals->unblamed);
}

/*
 * Removes from `*left` the fraction `weight` / `*weight_left` of it, and returns that. The last
 * share is all that is left, so nothing is lost to rounding.
 */
static uint64_t take_share(uint64_t *left, uint64_t *weight_left, uint64_t weight)
{
    uint64_t share =
        weight ? (uint64_t)((double)*left * ((double)weight / (double)*weight_left)) : 0;

    if (share > *left || (weight && weight == *weight_left))
        share = *left;
    *left -= share;
    *weight_left -= weight;
    return share;
}

static void sum_samples(const struct naming *naming, struct lock_totals *locks)
{
    const struct profile *profile = naming->profile;

    for (uint32_t i = 0; i < profile->locks.count; i++)
        locks[i].top_waiter = NO_ROW;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct lock_totals *totals = &locks[sample->key.lock];

        if (sample->key.role == ROLE_HOLDER) {
            metrics_add(&totals->blamed, sample->metrics);
        } else if (sample->key.role == ROLE_ESTIMATE) {
            metrics_add(&totals->weights, sample->metrics);
        } else if (sample->metrics.total >= totals->top_waiter_time) {
            totals->top_waiter =
                call_in_role(naming, sample->key.node, sample->key.lock, ROLE_WAITER);
            totals->top_waiter_time = sample->metrics.total;
        }
    }
}

/* A lock's unblamed waits are divided among its ROLE_ESTIMATE samples, in proportion. */
static void attribute_samples(const struct naming *naming, struct lock_totals *locks)
{
    for (uint32_t i = 0; i < naming->profile->samples.count; i++) {
        const struct sample *sample = profile_sample(naming->profile, i);
        struct lock_totals *totals = &locks[sample->key.lock];
        struct attribution_key key = {
            call_in_role(naming, sample->key.node, sample->key.lock, (enum role)sample->key.role),
            naming->locks[sample->key.lock], sample->key.role};
        struct metrics metrics = sample->metrics;

        if (key.role == ROLE_ESTIMATE) {
            key.role = ROLE_HOLDER;
            metrics.count =
                take_share(&totals->unblamed.count, &totals->weights.count, metrics.count);
            metrics.total =
                take_share(&totals->unblamed.total, &totals->weights.total, metrics.total);
        }
        add_attribution(naming, key, metrics);
    }
}

static uint64_t count_incomplete_waits(const struct profile *profile)
{
    bool *is_incomplete = allocate_array(profile->nodes.count, sizeof *is_incomplete);
    uint64_t count = 0;

    is_incomplete[INCOMPLETE_ROOT] = true;
    for (uint32_t i = ROOT_COUNT; i < profile->nodes.count; i++)
        is_incomplete[i] = is_incomplete[profile_node(profile, i)->key.parent];
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);

        if (sample->key.role == ROLE_WAITER && is_incomplete[sample->key.node])
            count += sample->metrics.count;
    }
    free(is_incomplete);
    return count;
}

void aggregate_profile(struct report *report, enum side side)
{
    const struct profile *profile = side == SIDE_NEW ? report->profile : report->old_profile;
    const struct naming naming = {report, profile, side, add_call_tree(report, profile),
                                  allocate_array(profile->locks.count, sizeof *naming.locks)};
    struct lock_totals *locks = allocate_array(profile->locks.count, sizeof *locks);

    sum_samples(&naming, locks);
    for (uint32_t i = 0; i < profile->locks.count; i++)
        add_lock(&naming, i, &locks[i]);
    attribute_samples(&naming, locks);
    add_causes(&naming);
    if (side == SIDE_NEW) {
        report->incomplete = count_incomplete_waits(profile);
        add_unexplained_waits(&naming);
        if (profile->processors)
            add_holder_facts(&naming);
        if (report->options.wants_spans)
            add_spans(&naming);
    }
    free(naming.calls);
    free(naming.locks);
    free(locks);
}
