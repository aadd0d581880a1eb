/* A report as JSON. docs/report.md describes the fields. */
#include "report/holder_text.h"
#include "report/json.h"
#include "report/writers.h"

static json_t *string_or_null(const struct report *report, uint32_t string)
{
    return string ? json_of_string(report, string) : json_null();
}

/* An object with the metrics, and then the fields of `rest`, whose reference it takes over. */
static json_t *with_metrics(const struct report *report, const struct metrics metrics[SIDE_COUNT],
                            json_t *rest)
{
    json_t *object = pack_json("{sI sI}", "count", as_json_int(metrics[SIDE_NEW].count), "total_ns",
                               as_json_int(metrics[SIDE_NEW].total));

    if (report->old_profile)
        merge_json(object, pack_json("{sI sI}", "old_count", as_json_int(metrics[SIDE_OLD].count),
                                     "old_total_ns", as_json_int(metrics[SIDE_OLD].total)));
    merge_json(object, rest);
    return object;
}

static json_t *json_of_locations(const struct report *report)
{
    json_t *locations = json_array();

    for (uint32_t i = 0; i < report->locations.count; i++) {
        const struct location *location = table_row(&report->locations, i);

        append_json(
            locations,
            pack_json("{so so so sb so so so*}", "function",
                      json_of_string(report, location->key.function), "file",
                      string_or_null(report, location->key.file), "line",
                      location->key.line ? json_integer(location->key.line) : json_null(),
                      "inlined", location->key.inlined, "module",
                      string_or_null(report, location->module), "offset",
                      location->module ? json_integer(as_json_int(location->address)) : json_null(),
                      "logical", location->is_logical ? json_true() : NULL));
    }
    return locations;
}

static json_t *json_of_frames(const struct report *report, json_t *locations, uint64_t innermost)
{
    json_t *frames = json_array();

    for (uint32_t call = (uint32_t)innermost; call != NO_ROW;
         call = report_call(report, call)->caller)
        append_json(frames,
                    json_incref(json_array_get(locations, report_call(report, call)->location)));
    return frames;
}

static json_t *json_of_holds(const struct hold_times *holds)
{
    return holds->sum.count ? pack_json("{sI sI sI sb}", "count", as_json_int(holds->sum.count),
                                        "total_ns", as_json_int(holds->sum.total), "max_ns",
                                        as_json_int(holds->longest), "partial", holds->is_partial)
                            : json_null();
}

static json_t *json_of_gain(const struct report *report, struct gain gain)
{
    const bool is_known = report_gain_is_known(report, gain);

    if (gain.doubt == DOUBT_NOT_ESTIMATED)
        return json_null();
    return pack_json("{so sI sI ss?}", "estimate_ns",
                     is_known ? json_integer(as_json_int(gain.least + (gain.most - gain.least) / 2))
                              : json_null(),
                     "least_ns", as_json_int(gain.least), "most_ns", as_json_int(gain.most),
                     "doubt", is_known ? NULL : doubt_text((enum doubt)gain.doubt));
}

static json_t *json_of_facts(const struct report *report, json_t *locations,
                             const struct holder_facts *facts)
{
    json_t *causes = json_array();

    for (uint32_t i = 0; i < facts->cause_count; i++) {
        const struct named_cause *cause = &report->causes[facts->first_cause + i];

        append_json(causes, pack_json("{sI ss so so}", "total_ns", as_json_int(cause->time),
                                      "activity", activity_name(cause->activity), "via",
                                      cause->via == NO_ROW
                                          ? json_null()
                                          : json_of_string(
                                                report, report_lock(report, cause->via)->key.name),
                                      "stack", json_of_frames(report, locations, cause->call)));
    }
    return pack_json(
        "{so so so so sI}", "cpu_idle_ns",
        report_has_idle_waiting(report) ? json_integer(as_json_int(facts->idle_waiting))
                                        : json_null(),
        "holds", json_of_holds(&facts->holds), "gain", json_of_gain(report, facts->gain), "causes",
        causes, "samples", as_json_int(facts->samples));
}

static json_t *json_of_unexplained(const struct report *report, json_t *locations)
{
    json_t *stacks = json_array();

    for (size_t i = 0; i < report->unexplained_count; i++)
        append_json(stacks,
                    pack_json("{sI so}", "total_ns", as_json_int(report->unexplained[i].time),
                              "stack",
                              json_of_frames(report, locations, report->unexplained[i].key.call)));
    return pack_json("{sI so}", "total_ns", as_json_int(report->unexplained_time), "waiters",
                     stacks);
}

static json_t *json_of_stacks(const struct report *report, json_t *locations, enum view by,
                              bool idle)
{
    const struct ranking ranking = report->rankings[idle][by];
    json_t *stacks = json_array();

    for (size_t i = 0; i < ranking.count; i++) {
        const struct ranked_entry *entry = &ranking.entries[i];
        const struct holder_facts *facts =
            by == BY_HOLDER && !idle ? report_holder_facts(report, entry->key.row) : NULL;
        json_t *stack = with_metrics(
            report, entry->metrics,
            pack_json("{so si so}", "lock",
                      json_of_string(report, report_lock(report, entry->top_counterpart)->key.name),
                      "lock_count", entry->counterpart_count, "stack",
                      json_of_frames(report, locations, entry->key.row)));

        if (facts)
            merge_json(stack, json_of_facts(report, locations, facts));
        append_json(stacks, stack);
    }
    return stacks;
}

static json_t *json_of_locks(const struct report *report, bool idle)
{
    const struct ranking ranking = report->rankings[idle][BY_LOCK];
    json_t *locks = json_array();

    for (size_t i = 0; i < ranking.count; i++) {
        const struct named_lock *lock = report_lock(report, (uint32_t)ranking.entries[i].key.row);
        json_t *histogram = json_array();

        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
            if (lock->histogram[bucket])
                append_json(histogram,
                            pack_json("{sI sI}", "from_ns", as_json_int(UINT64_C(1) << bucket),
                                      "count", as_json_int(lock->histogram[bucket])));
        }
        append_json(locks, with_metrics(report, lock->metrics,
                                        pack_json("{sI so ss so sb so so}", "max_ns",
                                                  as_json_int(lock->longest), "name",
                                                  json_of_string(report, lock->key.name), "kind",
                                                  kind_name(lock->key.kind), "process",
                                                  string_or_null(report, lock->key.process),
                                                  "sampled", lock->sampled, "histogram", histogram,
                                                  "holds", json_of_holds(&lock->holds))));
    }
    return locks;
}

/* The "contention" or the "idle" object. */
static json_t *json_of_section(const struct report *report, json_t *locations, bool idle)
{
    return with_metrics(report, report->sums[idle],
                        pack_json("{so so so}", "locks", json_of_locks(report, idle), "holders",
                                  json_of_stacks(report, locations, BY_HOLDER, idle), "waiters",
                                  json_of_stacks(report, locations, BY_WAITER, idle)));
}

void write_json(const struct report *report, FILE *out)
{
    const struct profile *profile = report->profile;
    json_t *locations = json_of_locations(report);
    json_t *missed = json_array();

    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        append_json(missed, json_of_string(report, profile_missed_program(profile, i)->key.path));

    json_t *root = pack_json(
        "{so sI sI sb sI sI sI sI so so so so}", "command",
        json_of_string(report, profile->command), "started_ns", as_json_int(profile->started),
        "duration_ns", as_json_int(profile->duration), "running",
        (profile->flags & PROFILE_RUNNING) != 0, "processes", as_json_int(profile->process_count),
        "dropped", as_json_int(profile->dropped), "unfinished", as_json_int(profile->unfinished),
        "incomplete", as_json_int(report->incomplete), "not_recorded", missed, "notes",
        json_of_notes(report), "contention", json_of_section(report, locations, false), "idle",
        json_of_section(report, locations, true));
    merge_json(root, pack_json("{so sI}", "unexplained", json_of_unexplained(report, locations),
                               "delay_ns", as_json_int(profile->delay)));
    /* As ASCII, so that no control character reaches a terminal. */
    (void)json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    (void)fputc('\n', out);
    json_decref(root);
    json_decref(locations);
}
