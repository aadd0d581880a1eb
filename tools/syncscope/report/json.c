/* The fields are documented in docs/report.md. */
#include "report/json.h"

#include <stdlib.h>

#include "report/rows.h"
#include "report/words.h"

json_t *json_of_text(const char *text)
{
    json_t *value = json_string(text);

    if (!value) {
        char *mended = escaped(text, ESCAPE_BAD_BYTES);

        value = json_string(mended);
        free(mended);
    }
    return value;
}

json_t *json_of_string(const struct report *report, uint64_t string)
{
    return json_of_text(report_string(report, string));
}

void append_json(json_t *array, json_t *value)
{
    require_memory(json_array_append_new(array, value) == 0);
}

json_t *json_of_notes(const struct report *report)
{
    json_t *notes = json_array();

    for (uint32_t i = 0; i < report->notes.count; i++)
        append_json(
            notes,
            json_of_string(report, ((const struct note *)table_row(&report->notes, i))->key.text));
    return notes;
}

static json_t *string_or_null(const struct report *report, uint32_t string)
{
    return string ? json_of_string(report, string) : json_null();
}

/* Takes over `rest`, whose fields follow the metrics. */
static json_t *with_metrics(const struct report *report, const struct metrics metrics[ERA_COUNT],
                            json_t *rest)
{
    json_t *object = json_pack("{sI sI}", "count", whole(metrics[NOW].count), "total_ns",
                               whole(metrics[NOW].total));

    if (report->older)
        require_memory(json_object_update_new(
                           object, json_pack("{sI sI}", "old_count", whole(metrics[BEFORE].count),
                                             "old_total_ns", whole(metrics[BEFORE].total))) == 0);
    require_memory(json_object_update_new(object, rest) == 0);
    return object;
}

static json_t *json_of_places(const struct report *report)
{
    json_t *places = json_array();

    for (uint32_t i = 0; i < report->places.count; i++) {
        const struct place *place = table_row(&report->places, i);

        append_json(places,
                    json_pack("{so so so sb so so so*}", "function",
                              json_of_string(report, place->key.function), "file",
                              string_or_null(report, place->key.file), "line",
                              place->key.line ? json_integer(place->key.line) : json_null(),
                              "inlined", place->key.inlined, "module",
                              string_or_null(report, place->module), "offset",
                              place->module ? json_integer(whole(place->address)) : json_null(),
                              "logical", place->is_logical ? json_true() : NULL));
    }
    return places;
}

static json_t *json_of_stacks(const struct report *report, json_t *places, enum view by, bool idle)
{
    const struct ranking ranking = report_rank(report, by, idle);
    json_t *stacks = json_array();

    for (size_t i = 0; i < ranking.count; i++) {
        const struct entry *entry = &ranking.entries[i];
        json_t *frames = json_array();

        for (uint32_t call = (uint32_t)entry->key.row; call != NO_ROW;
             call = report_call(report, call)->caller)
            append_json(frames,
                        json_incref(json_array_get(places, report_call(report, call)->place)));
        append_json(
            stacks,
            with_metrics(
                report, entry->metrics,
                json_pack("{so si so}", "lock",
                          json_of_string(report, report_lock(report, entry->partner)->key.name),
                          "lock_count", entry->partner_count, "stack", frames)));
    }
    free(ranking.entries);
    return stacks;
}

static json_t *json_of_locks(const struct report *report, bool idle)
{
    const struct ranking ranking = report_rank(report, BY_LOCK, idle);
    json_t *locks = json_array();

    for (size_t i = 0; i < ranking.count; i++) {
        const struct named_lock *lock = report_lock(report, (uint32_t)ranking.entries[i].key.row);
        json_t *histogram = json_array();

        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
            if (lock->histogram[bucket])
                append_json(histogram, json_pack("{sI sI}", "from_ns", whole(UINT64_C(1) << bucket),
                                                 "count", whole(lock->histogram[bucket])));
        }
        append_json(locks,
                    with_metrics(report, lock->metrics,
                                 json_pack("{sI so ss so sb so}", "max_ns", whole(lock->longest),
                                           "name", json_of_string(report, lock->key.name), "kind",
                                           kind_name(lock->key.kind), "process",
                                           string_or_null(report, lock->key.process), "sampled",
                                           lock->sampled, "histogram", histogram)));
    }
    free(ranking.entries);
    return locks;
}

static json_t *json_of_class(const struct report *report, json_t *places, bool idle)
{
    return with_metrics(report, report->sums[idle],
                        json_pack("{so so so}", "locks", json_of_locks(report, idle), "holders",
                                  json_of_stacks(report, places, BY_HOLDER, idle), "waiters",
                                  json_of_stacks(report, places, BY_WAITER, idle)));
}

void write_json(const struct report *report, FILE *out)
{
    const struct profile *profile = report->profile;
    json_t *places = json_of_places(report);
    json_t *missed = json_array();

    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        append_json(missed, json_of_string(report, profile_missed_program(profile, i)->key.path));

    json_t *root = json_pack(
        "{so sI sI sb sI sI sI sI so so so so}", "command",
        json_of_string(report, profile->command), "started_ns", whole(profile->started),
        "duration_ns", whole(profile->duration), "running", (profile->flags & PROFILE_RUNNING) != 0,
        "processes", whole(profile->process_count), "dropped", whole(profile->dropped),
        "unfinished", whole(profile->unfinished), "incomplete", whole(report->incomplete),
        "not_recorded", missed, "notes", json_of_notes(report), "contention",
        json_of_class(report, places, false), "idle", json_of_class(report, places, true));
    require_memory(root);
    /* As ASCII, so that no control character reaches a terminal. */
    (void)json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    (void)fputc('\n', out);
    json_decref(root);
    json_decref(places);
}
