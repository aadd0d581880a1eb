/*
 * A report as one self-contained web page: page/page.html, with the style sheet, the scripts and
 * the report's data filled in. page/data.js describes that data.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "model/alloc.h"
#include "report/html_parts.h"
#include "report/units.h"
#include "report/writers.h"

/* From page.c.in. */
extern const char page_html[], page_style[], page_script[];

static json_t *json_of_frames(const struct report *report)
{
    json_t *frames = json_array();

    for (uint32_t i = 0; i < report->locations.count; i++) {
        const struct location *location = table_row(&report->locations, i);
        const uint32_t where =
            location->key.file
                ? string_of_format(report->profile, "%s:%" PRIu32,
                                   base_name(report_string(report, location->key.file)),
                                   location->key.line)
                : location->module;

        append_json(frames,
                    pack_json("{so so}", "name", json_of_string(report, location->key.function),
                              "place", json_of_string(report, where)));
    }
    return frames;
}

static json_t *json_of_nodes(const struct report *report)
{
    json_t *nodes = json_array();

    for (uint32_t i = 0; i < report->calls.count; i++) {
        const struct call_key *call = report_call(report, i);

        append_json(nodes,
                    pack_json("[II]", call->caller == NO_ROW ? -1 : as_json_int(call->caller),
                              as_json_int(call->location)));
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
        append_json(histogram, json_integer(as_json_int(lock->histogram[bucket])));
    return pack_json(
        "{so ss so sb sb sI sI sI so sI sI s{sI sI sI sb}}", "name",
        json_of_string(report, lock->key.name), "kind", kind_name(lock->key.kind), "process",
        json_of_string(report, lock->key.process), "idle", lock->key.idle, "sampled", lock->sampled,
        "count", as_json_int(lock->metrics[SIDE_NEW].count), "total",
        as_json_int(lock->metrics[SIDE_NEW].total), "longest", as_json_int(lock->longest),
        "histogram", histogram, "old_count", as_json_int(lock->metrics[SIDE_OLD].count),
        "old_total", as_json_int(lock->metrics[SIDE_OLD].total), "holds", "count",
        as_json_int(lock->holds.sum.count), "total", as_json_int(lock->holds.sum.total), "longest",
        as_json_int(lock->holds.longest), "partial", lock->holds.is_partial);
}

static json_t *json_of_run(const char *title, const struct profile *profile)
{
    return json_sprintf("%s %s, in %s", title, format_time(profile->duration).text,
                        format_amount(profile->process_count, "process", "processes").text);
}

static json_t *json_of_waits(const struct report *report, const char *title, bool idle, int side)
{
    const struct metrics waits = report->sums[idle][side];

    if (!waits.count)
        return json_sprintf("%s: %s", title,
                            report_may_hide_waits(report, idle, side) ? "not known" : "none");
    return json_sprintf("%s: %s in %s", title, format_time(waits.total).text,
                        format_amount(waits.count, "wait", "waits").text);
}

static json_t *json_of_summary(const struct report *report)
{
    json_t *lines = json_array();

    append_json(lines, json_of_run("Ran for", report->profile));
    append_json(lines, json_of_waits(report, "Contention", false, SIDE_NEW));
    append_json(lines, json_of_waits(report, "Idle", true, SIDE_NEW));
    if (report_has_unexplained(report))
        append_json(lines, json_sprintf("Unexplained: %s of blocking, which may be contention",
                                        format_time(report->unexplained_time).text));
    if (report->old_profile) {
        append_json(lines, json_of_run("The old run took", report->old_profile));
        append_json(lines, json_of_waits(report, "Old contention", false, SIDE_OLD));
        append_json(lines, json_of_waits(report, "Old idle", true, SIDE_OLD));
    }
    return lines;
}

static json_t *json_of_report(const struct report *report)
{
    static const char *const views[] = {
        [BY_WAITER] = "waiter", [BY_HOLDER] = "holder", [BY_LOCK] = "lock", [BY_CAUSE] = "cause"};
    json_t *locks = json_array();
    json_t *samples = json_array();

    for (uint32_t i = 0; i < report->locks.count; i++)
        append_json(locks, json_of_lock(report, report_lock(report, i)));
    for (uint32_t i = 0; i < report->attributions.count; i++) {
        const struct attribution *attribution = table_row(&report->attributions, i);

        append_json(samples, pack_json("[IIIIIII]", as_json_int(attribution->key.call),
                                       as_json_int(attribution->key.lock),
                                       as_json_int(attribution->key.role),
                                       as_json_int(attribution->metrics[SIDE_NEW].count),
                                       as_json_int(attribution->metrics[SIDE_NEW].total),
                                       as_json_int(attribution->metrics[SIDE_OLD].count),
                                       as_json_int(attribution->metrics[SIDE_OLD].total)));
    }
    return pack_json(
        "{so so so sb ss sb so so so so sb so so}", "command",
        json_of_string(report, report->profile->command), "summary", json_of_summary(report),
        "notes", json_of_notes(report), "diff", report->old_profile != NULL, "by",
        views[report->options.by], "idle", report->options.idle, "frames", json_of_frames(report),
        "nodes", json_of_nodes(report), "locks", locks, "samples", samples, "may_hide_contention",
        report_may_hide_waits(report, false, SIDE_NEW), "holders", json_of_page_holders(report),
        "timeline", json_of_page_timeline(report));
}

/* Escapes every "<", so that a name cannot close the script element or open an HTML comment. */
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

    (void)fputs(page_style, out);
    rest = put_until(out, rest, "/*DATA*/");
    (void)json_dump_callback(data, put_data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    rest = put_until(out, rest, "/*SCRIPT*/");
    (void)fputs(page_script, out);
    (void)fputs(rest, out);
    json_decref(data);
}
