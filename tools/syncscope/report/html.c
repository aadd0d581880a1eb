/* page/page.html, with its style, its script and the report's data put in. page/data.js has the
 * types. */
#include <inttypes.h>
#include <string.h>

#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"

/* From page.c.in. */
extern const char page_html[], page_style[], page_script[];

static json_t *json_of_frames(const struct report *report)
{
    json_t *frames = json_array();

    for (uint32_t i = 0; i < report->places.count; i++) {
        const struct place *place = table_row(&report->places, i);
        const uint32_t where =
            place->key.file ? string_of_format(report->profile, "%s:%" PRIu32,
                                               base_name(report_string(report, place->key.file)),
                                               place->key.line)
                            : place->module;

        append_json(frames,
                    json_pack("{so so}", "name", json_of_string(report, place->key.function),
                              "place", json_of_string(report, where)));
    }
    return frames;
}

static json_t *json_of_nodes(const struct report *report)
{
    json_t *nodes = json_array();

    for (uint32_t i = 0; i < report->calls.count; i++) {
        const struct call_key *call = report_call(report, i);

        append_json(nodes, json_pack("[II]", call->caller == NO_ROW ? -1 : whole(call->caller),
                                     whole(call->place)));
    }
    return nodes;
}

static json_t *json_of_lock(const struct report *report, const struct named_lock *lock)
{
    json_t *histogram = json_array();
    int used = HISTOGRAM_BUCKETS;

    while (used > 0 && lock->histogram[used - 1] == 0)
        used--;
    for (int bucket = 0; bucket < used; bucket++)
        append_json(histogram, json_integer(whole(lock->histogram[bucket])));
    return json_pack("{so ss so sb sb sI sI sI so sI sI}", "name",
                     json_of_string(report, lock->key.name), "kind", kind_name(lock->key.kind),
                     "process", json_of_string(report, lock->key.process), "idle", lock->key.idle,
                     "sampled", lock->sampled, "count", whole(lock->metrics[NOW].count), "total",
                     whole(lock->metrics[NOW].total), "longest", whole(lock->longest), "histogram",
                     histogram, "old_count", whole(lock->metrics[BEFORE].count), "old_total",
                     whole(lock->metrics[BEFORE].total));
}

static json_t *json_of_summary(const struct report *report)
{
    json_t *lines = json_array();

    append_json(
        lines,
        json_sprintf("Ran for %s, in %s", say_time(report->profile->duration).text,
                     say_amount(report->profile->process_count, "process", "processes").text));
    for (int idle = 0; idle < 2; idle++)
        append_json(lines,
                    json_sprintf("%s: %s in %s", idle ? "Idle" : "Contention",
                                 say_time(report->sums[idle][NOW].total).text,
                                 say_amount(report->sums[idle][NOW].count, "wait", "waits").text));
    return lines;
}

static json_t *json_of_report(const struct report *report)
{
    static const char *const views[] = {
        [BY_WAITER] = "waiter", [BY_HOLDER] = "holder", [BY_LOCK] = "lock"};
    json_t *locks = json_array();
    json_t *samples = json_array();

    for (uint32_t i = 0; i < report->locks.count; i++)
        append_json(locks, json_of_lock(report, report_lock(report, i)));
    for (uint32_t i = 0; i < report->charges.count; i++) {
        const struct charge *charge = table_row(&report->charges, i);

        append_json(samples,
                    json_pack("[IIIIIII]", whole(charge->key.call), whole(charge->key.lock),
                              whole(charge->key.role), whole(charge->metrics[NOW].count),
                              whole(charge->metrics[NOW].total),
                              whole(charge->metrics[BEFORE].count),
                              whole(charge->metrics[BEFORE].total)));
    }
    return json_pack("{so so so sb ss sb so so so so}", "command",
                     json_of_string(report, report->profile->command), "summary",
                     json_of_summary(report), "notes", json_of_notes(report), "diff",
                     report->older != NULL, "by", views[report->options.by], "idle",
                     report->options.idle, "frames", json_of_frames(report), "nodes",
                     json_of_nodes(report), "locks", locks, "samples", samples);
}

/* With no "<" in it, the data cannot end its element or open a comment. */
static int put_data(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        (void)(bytes[i] == '<' ? fputs("\\u003c", out) : fputc(bytes[i], out));
    return 0;
}

/* Writes the template up to the marker, and returns what follows that. */
static const char *put_until(FILE *out, const char *template, const char *marker)
{
    const char *found = strstr(template, marker);

    (void)fwrite(template, 1, (size_t)(found - template), out);
    return found + strlen(marker);
}

void write_html(const struct report *report, FILE *out)
{
    json_t *data = json_of_report(report);
    const char *rest = put_until(out, page_html, "/*STYLE*/");

    require_memory(data);
    (void)fputs(page_style, out);
    rest = put_until(out, rest, "/*DATA*/");
    (void)json_dump_callback(data, put_data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    rest = put_until(out, rest, "/*SCRIPT*/");
    (void)fputs(page_script, out);
    (void)fputs(rest, out);
    json_decref(data);
}
