#include "analysis/aggregate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/call_tree.h"
#include "model/alloc.h"

/* What the samples of one of the profile's locks add up to. */
struct lock_totals {
    uint32_t named_lock; /* its row in the report */
    uint32_t top_waiter; /* the call that waited longest for it, or NO_ROW */
    uint64_t top_waiter_time;
    struct metrics blamed;   /* the waits whose holder was seen */
    struct metrics unblamed; /* the other waits */
    struct metrics weights;  /* the sum of its ROLE_ESTIMATE samples */
};

/* The profile that is being added to the report. */
struct source {
    struct report *report;
    const struct profile *profile;
    enum side side;
    uint32_t *node_calls;      /* the report's call for each node */
    uint32_t *sample_calls;    /* and for each sample */
    struct lock_totals *locks; /* for each lock */
};

static uint32_t unseen_holder(struct report *report, const struct lock *lock)
{
    return add_placeholder_call(report,
                                lock_is_idle(lock) ? "[waker not seen]" : "[holder not seen]");
}

static uint32_t call_of(const struct source *source, const struct sample_key *sample)
{
    const struct lock *lock = profile_lock(source->profile, sample->lock);
    const uint32_t call = source->node_calls[sample->node];

    if (call == NO_ROW)
        return sample->role == ROLE_WAITER ? add_placeholder_call(source->report, "[no stack]")
                                           : unseen_holder(source->report, lock);
    return lock->key.kind >= FIRST_SYNC_KIND && !node_is_logical(source->profile, sample->node)
               ? skip_libsync_calls(source->report, call)
               : call;
}

/* A lock that has no name is named after the function that waited longest for it. */
static uint32_t name_lock(const struct source *source, const struct lock_key *key, uint32_t waiter)
{
    struct report *report = source->report;
    const char *function =
        waiter == NO_ROW
            ? "?"
            : report_string(
                  report,
                  report_location(report, report_program_call(report, waiter))->key.function);

    if (key->name)
        return string_copy(report->profile, source->profile, key->name);
    if (key->module != NO_ROW) {
        const struct label *label =
            profile_find_label(source->profile, key->module, key->address, 0);

        return label
                   ? string_copy(report->profile, source->profile, label->name)
                   : string_of_address(report->profile, source->profile, key->module, key->address);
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

static uint32_t name_process(const struct source *source, uint32_t process)
{
    const struct process_key key = profile_process(source->profile, process)->key;
    const char *command = profile_string(source->profile, key.command);

    if (source->report->old_profile || source->profile->processes.count == 1)
        return 0;
    return key.id ? string_of_format(source->report->profile, "%s[%" PRIu32 "]", command, key.id)
                  : string_of_format(source->report->profile, "%s[many]", command);
}

static void add_attribution(const struct source *source, struct attribution_key key,
                            struct metrics metrics)
{
    const uint32_t row = row_of(&source->report->attributions, &key);

    metrics_add(&((struct attribution *)table_row(&source->report->attributions, row))
                     ->metrics[source->side],
                metrics);
}

static uint64_t subtract_or_zero(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void add_lock(const struct source *source, const struct lock *lock,
                     struct lock_totals *totals)
{
    struct report *report = source->report;
    struct named_lock_key key = {name_lock(source, &lock->key, totals->top_waiter),
                                 name_process(source, lock->key.process), lock->key.kind,
                                 lock_is_idle(lock)};

    if (key.kind == KIND_SYNC_BITLOCK && lock->key.pool == NO_ROW)
        key.name = string_of_format(report->profile, "%s, bit %" PRIu32,
                                    report_string(report, key.name), lock->key.bit);
    totals->named_lock = row_of(&report->locks, &key);

    struct named_lock *named = table_row(&report->locks, totals->named_lock);
    metrics_add(&named->metrics[source->side], lock->waits);
    metrics_add(&report->sums[key.idle][source->side], lock->waits);
    if (source->side == SIDE_NEW) {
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
            source,
            (struct attribution_key){unseen_holder(report, lock), totals->named_lock, ROLE_HOLDER},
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

static void sum_samples(const struct source *source)
{
    const struct profile *profile = source->profile;

    for (uint32_t i = 0; i < profile->locks.count; i++)
        source->locks[i].top_waiter = NO_ROW;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct lock_totals *totals = &source->locks[sample->key.lock];

        source->sample_calls[i] = call_of(source, &sample->key);
        if (sample->key.role == ROLE_HOLDER) {
            metrics_add(&totals->blamed, sample->metrics);
        } else if (sample->key.role == ROLE_ESTIMATE) {
            metrics_add(&totals->weights, sample->metrics);
        } else if (sample->metrics.total >= totals->top_waiter_time) {
            totals->top_waiter = source->sample_calls[i];
            totals->top_waiter_time = sample->metrics.total;
        }
    }
}

/* A lock's unblamed waits are divided among its ROLE_ESTIMATE samples, in proportion. */
static void attribute_samples(const struct source *source)
{
    for (uint32_t i = 0; i < source->profile->samples.count; i++) {
        const struct sample *sample = profile_sample(source->profile, i);
        struct lock_totals *totals = &source->locks[sample->key.lock];
        struct attribution_key key = {source->sample_calls[i], totals->named_lock,
                                      sample->key.role};
        struct metrics metrics = sample->metrics;

        if (key.role == ROLE_ESTIMATE) {
            key.role = ROLE_HOLDER;
            metrics.count =
                take_share(&totals->unblamed.count, &totals->weights.count, metrics.count);
            metrics.total =
                take_share(&totals->unblamed.total, &totals->weights.total, metrics.total);
        }
        add_attribution(source, key, metrics);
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
    const struct source source = {
        .report = report,
        .profile = profile,
        .side = side,
        .node_calls = add_call_tree(report, profile),
        .sample_calls = allocate_array(profile->samples.count, sizeof *source.sample_calls),
        .locks = allocate_array(profile->locks.count, sizeof *source.locks),
    };

    sum_samples(&source);
    for (uint32_t i = 0; i < profile->locks.count; i++)
        add_lock(&source, profile_lock(profile, i), &source.locks[i]);
    attribute_samples(&source);
    if (side == SIDE_NEW)
        report->incomplete = count_incomplete_waits(profile);
    free(source.node_calls);
    free(source.sample_calls);
    free(source.locks);
}
