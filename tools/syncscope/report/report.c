/* Turns a profile's nodes into named calls, and its samples into charges. */
#include "report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/frames.h"
#include "report/notes.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

/* One profile on its way into the report. */
struct source {
    struct report *report;
    const struct profile *profile;
    enum era era;
    uint32_t *calls;  /* for each node. NO_ROW for the complete root. */
    bool *incomplete; /* the same */
    struct lock_facts {
        uint32_t named;
        uint32_t site; /* the call that waited longest for it */
        uint64_t site_time;
        struct metrics blamed, unblamed, weights;
    } * locks;
};

static uint32_t copy_string(const struct source *source, uint32_t string)
{
    return string_of(source->report->profile, profile_string(source->profile, string));
}

static bool is_runtime(const struct report *report, const struct place *place)
{
    const char *file = report_string(report, place->key.file);
    const char *function = report_string(report, place->key.function);

    return is_language_runtime(function, file) ||
           starts_with(base_name(report_string(report, place->module)), "libc.so");
}

static uint32_t add_call(struct report *report, uint32_t caller, struct place place)
{
    const uint32_t count = report->places.count;
    const struct place_key key = report->options.by_function
                                     ? (struct place_key){.function = place.key.function}
                                     : place.key;
    const uint32_t row = row_of(&report->places, &key);

    if (row == count) {
        place.is_runtime = is_runtime(report, &place); /* while it has its file */
        place.key = key;
        *(struct place *)table_row(&report->places, row) = place;
    }
    return row_of(&report->calls, &(struct call_key){caller, row});
}

static uint32_t add_stand_in(struct report *report, const char *name)
{
    return add_call(report, NO_ROW,
                    (struct place){.key.function = string_of(report->profile, name)});
}

static bool is_in(const struct report *report, uint32_t call, uint32_t function)
{
    return call != NO_ROW && report_place(report, call)->key.function == function;
}

/* The agent has folded recursion, but cannot see a function that is inlined into itself. */
static uint32_t fold_recursion(const struct source *source, uint32_t caller, uint32_t function)
{
    const struct report *report = source->report;

    if (!(source->profile->flags & PROFILE_KEEPS_RECURSION) && is_in(report, caller, function) &&
        is_in(report, report_call(report, caller)->caller, function))
        return report_call(report, caller)->caller;
    return caller;
}

static uint32_t add_frame(const struct source *source, uint32_t call, struct frame_key frame)
{
    struct place place = {.is_logical = module_is_logical(source->profile, frame.module),
                          .address = frame.address};

    if (frame.module != NO_ROW && !place.is_logical)
        place.module = copy_string(source, profile_module(source->profile, frame.module)->key.path);
    for (uint32_t level = 0;; level++) {
        const struct label *label =
            profile_find_label(source->profile, (uint32_t)frame.module, frame.address, level);

        if (!label && level > 0)
            return call;
        if (label)
            place.key =
                (struct place_key){copy_string(source, label->name),
                                   copy_string(source, label->file), label->line, level > 0};
        if (!place.key.function)
            place.key.function = name_by_offset(source->report->profile, source->profile,
                                                frame.module, frame.address);
        if (!place.is_logical)
            call = fold_recursion(source, call, place.key.function);
        call = add_call(source->report, call, place);
    }
}

/* The stack ends where the program called in. */
static uint32_t leave_libsync(const struct report *report, uint32_t innermost)
{
    struct libsync_frames inner = {0};

    for (uint32_t call = innermost; call != NO_ROW && report_call(report, call)->caller != NO_ROW;
         call = report_call(report, call)->caller) {
        const struct place *place = report_place(report, call);

        if (!libsync_frames_add(&inner, report_string(report, place->key.function),
                                report_string(report, place->module)))
            break;
    }
    while (inner.frames-- > 0)
        innermost = report_call(report, innermost)->caller;
    return innermost;
}

/* For each node, whether it is the innermost C frame of a sample of one of libsync's objects. */
static bool *find_ends_in_libsync(const struct profile *profile)
{
    bool *ends = allocate(profile->nodes.count, sizeof *ends);

    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample_key sample = profile_sample(profile, i)->key;
        uint32_t node = sample.node;

        while (node_is_logical(profile, node))
            node = profile_node(profile, node)->key.parent;
        ends[node] |= profile_lock(profile, sample.lock)->key.kind >= FIRST_SYNC_KIND;
    }
    return ends;
}

static void add_calls(const struct source *source)
{
    bool *ends_in_libsync = find_ends_in_libsync(source->profile);

    source->calls[COMPLETE_ROOT] = NO_ROW;
    source->calls[INCOMPLETE_ROOT] = add_stand_in(source->report, "[incomplete stack]");
    source->incomplete[INCOMPLETE_ROOT] = true;
    for (uint32_t i = ROOT_COUNT; i < source->profile->nodes.count; i++) {
        const struct node_key node = profile_node(source->profile, i)->key;
        uint32_t caller = source->calls[node.parent];

        if (ends_in_libsync[node.parent] && node_is_logical(source->profile, i))
            caller = leave_libsync(source->report, caller);
        source->incomplete[i] = source->incomplete[node.parent];
        source->calls[i] =
            add_frame(source, caller, profile_frame(source->profile, node.frame)->key);
    }
    free(ends_in_libsync);
}

static uint32_t unseen_holder(struct report *report, const struct lock *lock)
{
    return add_stand_in(report, lock_is_idle(lock) ? "[waker not seen]" : "[holder not seen]");
}

static uint32_t call_of(const struct source *source, const struct sample_key *sample)
{
    const struct lock *lock = profile_lock(source->profile, sample->lock);
    const uint32_t call = source->calls[sample->node];

    if (call == NO_ROW)
        return sample->role == ROLE_WAITER ? add_stand_in(source->report, "[no stack]")
                                           : unseen_holder(source->report, lock);
    return lock->key.kind >= FIRST_SYNC_KIND && !node_is_logical(source->profile, sample->node)
               ? leave_libsync(source->report, call)
               : call;
}

uint32_t report_own_call(const struct report *report, uint32_t call)
{
    for (uint32_t at = call; at != NO_ROW; at = report_call(report, at)->caller) {
        if (!report_place(report, at)->is_runtime)
            return at;
    }
    return call;
}

static uint32_t name_lock(const struct source *source, const struct lock_key *key, uint32_t site)
{
    struct report *report = source->report;
    const char *function =
        site == NO_ROW
            ? "?"
            : report_string(report,
                            report_place(report, report_own_call(report, site))->key.function);

    if (key->name)
        return copy_string(source, key->name);
    if (key->module != NO_ROW) {
        const struct label *label = profile_find_label(source->profile, key->module, key->address, 0);

        return label ? copy_string(source, label->name)
                     : name_by_offset(source->report->profile, source->profile, key->module,
                                      key->address);
    }
    if (key->kind == KIND_JOIN)
        return string_of_format(report->profile, "threads joined in %s", function);
    /* Addresses mean nothing from one run to the next. */
    if (report->older)
        return string_of_format(report->profile, "unnamed, in %s", function);
    if (key->pool != NO_ROW)
        return string_of_format(report->profile, "other, in %s", function);
    return string_of_format(report->profile, "0x%" PRIx64 ", in %s", key->address, function);
}

static uint32_t name_process(const struct source *source, uint32_t process)
{
    const struct process_key key = profile_process(source->profile, process)->key;
    const char *command = profile_string(source->profile, key.command);

    if (source->report->older || source->profile->processes.count == 1)
        return 0;
    return key.id ? string_of_format(source->report->profile, "%s[%" PRIu32 "]", command, key.id)
                  : string_of_format(source->report->profile, "%s[many]", command);
}

static void add_charge(const struct source *source, struct charge_key key, struct metrics metrics)
{
    const uint32_t row = row_of(&source->report->charges, &key);

    metrics_add(&((struct charge *)table_row(&source->report->charges, row))->metrics[source->era],
                metrics);
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void add_lock(const struct source *source, const struct lock *lock, struct lock_facts *facts)
{
    struct report *report = source->report;
    struct named_lock_key key = {name_lock(source, &lock->key, facts->site),
                                 name_process(source, lock->key.process), lock->key.kind,
                                 lock_is_idle(lock)};

    if (key.kind == KIND_SYNC_BITLOCK && lock->key.pool == NO_ROW)
        key.name = string_of_format(report->profile, "%s, bit %" PRIu32,
                                    report_string(report, key.name), lock->key.bit);
    facts->named = row_of(&report->locks, &key);

    struct named_lock *named = table_row(&report->locks, facts->named);
    metrics_add(&named->metrics[source->era], lock->waits);
    metrics_add(&report->sums[key.idle][source->era], lock->waits);
    if (source->era == NOW) {
        named->sampled |= (lock->flags & LOCK_SAMPLED) != 0;
        named->longest += excess(lock->longest, named->longest);
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            named->histogram[bucket] += lock->histogram[bucket];
    }

    facts->unblamed = (struct metrics){excess(lock->waits.count, facts->blamed.count),
                                       excess(lock->waits.total, facts->blamed.total)};
    if (facts->unblamed.total && !facts->weights.total)
        add_charge(source,
                   (struct charge_key){unseen_holder(report, lock), facts->named, ROLE_HOLDER},
                   facts->unblamed);
}

/* The last to come takes all that is left, so nothing is lost to rounding. */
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

static void add_waits(const struct source *source)
{
    const struct profile *profile = source->profile;
    uint32_t *calls = allocate(profile->samples.count + 1, sizeof *calls);

    for (uint32_t i = 0; i < profile->locks.count; i++)
        source->locks[i].site = NO_ROW;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct lock_facts *facts = &source->locks[sample->key.lock];

        calls[i] = call_of(source, &sample->key);
        if (sample->key.role != ROLE_WAITER) {
            metrics_add(sample->key.role == ROLE_HOLDER ? &facts->blamed : &facts->weights,
                        sample->metrics);
            continue;
        }
        if (sample->metrics.total >= facts->site_time) {
            facts->site = calls[i];
            facts->site_time = sample->metrics.total;
        }
        if (source->era == NOW && source->incomplete[sample->key.node])
            source->report->incomplete += sample->metrics.count;
    }
    for (uint32_t i = 0; i < profile->locks.count; i++)
        add_lock(source, profile_lock(profile, i), &source->locks[i]);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct lock_facts *facts = &source->locks[sample->key.lock];
        struct charge_key key = {calls[i], facts->named, sample->key.role};
        struct metrics metrics = sample->metrics;

        if (key.role == ROLE_ESTIMATE) {
            key.role = ROLE_HOLDER;
            metrics.count =
                take_share(&facts->unblamed.count, &facts->weights.count, metrics.count);
            metrics.total =
                take_share(&facts->unblamed.total, &facts->weights.total, metrics.total);
        }
        add_charge(source, key, metrics);
    }
    free(calls);
}

static void add_profile(struct report *report, const struct named_profile *named, enum era era)
{
    const struct profile *profile = named->profile;
    const struct source source = {
        .report = report,
        .profile = profile,
        .era = era,
        .calls = allocate(profile->nodes.count, sizeof *source.calls),
        .incomplete = allocate(profile->nodes.count, sizeof *source.incomplete),
        .locks = allocate(profile->locks.count + 1, sizeof *source.locks),
    };

    note_modules(report, profile, named->findings);
    add_calls(&source);
    add_waits(&source);
    free(source.calls);
    free(source.incomplete);
    free(source.locks);
}

void report_build(struct report *report, const struct named_profile profiles[ERA_COUNT],
                  struct report_options options)
{
    options.by_function |= profiles[BEFORE].profile != NULL;
    *report = (struct report){
        .options = options,
        .profile = profiles[NOW].profile,
        .older = profiles[BEFORE].profile,
        .places = TABLE_OF(struct place),
        .calls = TABLE_OF(struct call),
        .locks = TABLE_OF(struct named_lock),
        .charges = TABLE_OF(struct charge),
        .notes = TABLE_OF(struct note),
    };
    for (enum era era = NOW; era < ERA_COUNT && profiles[era].profile; era++)
        add_profile(report, &profiles[era], era);
    note_gaps(report);
}

void report_free(struct report *report)
{
    table_clear(&report->places);
    table_clear(&report->calls);
    table_clear(&report->locks);
    table_clear(&report->charges);
    table_clear(&report->notes);
}
