/* A report as text: the totals, the top entries of one view, and the notes. */
#include <inttypes.h>

#include "base/text.h"
#include "model/frame_origin.h"
#include "report/describe.h"
#include "report/escape.h"
#include "report/units.h"
#include "report/writers.h"

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static void put_name(const struct report *report, FILE *out, uint64_t string)
{
    put_escaped(out, report_string(report, string), ESCAPE_CONTROLS);
}

static void put_location(const struct report *report, FILE *out, uint32_t call)
{
    const struct location *location = report_location(report, call);

    put_function(out, report_string(report, location->key.function));
    if (location->key.file) {
        PRINT("  ");
        put_escaped(out, base_name(report_string(report, location->key.file)), ESCAPE_CONTROLS);
    }
    if (location->key.line)
        PRINT(":%" PRIu32, location->key.line);
    PRINT("%s\n", location->key.inlined ? " (inlined)" : "");
}

/* Skips the outer frames that every thread has: libc's, and the entry point that calls libc. */
static uint32_t outermost_program_call(const struct report *report, uint32_t call)
{
    uint32_t outermost = call;
    bool after_libc = false;

    for (; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct location *location = report_location(report, call);
        const bool is_entry = report_call(report, call)->caller == NO_ROW && after_libc;

        after_libc = is_libc(report_string(report, location->module));
        if (!is_entry && !after_libc)
            outermost = call;
    }
    return outermost;
}

static void put_stack(const struct report *report, FILE *out, uint32_t call)
{
    call = report_program_call(report, call);

    const uint32_t end = report_call(report, outermost_program_call(report, call))->caller;
    for (size_t shown = 0; call != end && shown < report->options.depth; shown++) {
        PRINT("        ");
        put_location(report, out, call);
        call = report_call(report, call)->caller;
    }
}

static void put_lock(const struct report *report, FILE *out, uint32_t row)
{
    const struct named_lock *lock = report_lock(report, row);

    put_name(report, out, lock->key.name);
    PRINT(" (%s%s", kind_name(lock->key.kind), lock->key.process ? " in " : "");
    put_name(report, out, lock->key.process);
    PRINT(")");
}

static void put_histogram(FILE *out, const struct named_lock *lock)
{
    enum {
        BAR_WIDTH = 30
    };
    uint64_t tallest = 1;
    int first = HISTOGRAM_BUCKETS;
    int last = 0;

    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (!lock->histogram[bucket])
            continue;
        tallest = lock->histogram[bucket] > tallest ? lock->histogram[bucket] : tallest;
        first = bucket < first ? bucket : first;
        last = bucket;
    }
    for (int bucket = first; bucket <= last; bucket++) {
        const uint64_t count = lock->histogram[bucket];

        if (count)
            PRINT("        from %7s %11s  %.*s\n", format_time(UINT64_C(1) << bucket).text,
                  format_count(count).text,
                  1 + (int)((BAR_WIDTH - 1) * ((double)count / (double)tallest)),
                  "##############################");
        else
            PRINT("        from %7s %11d\n", format_time(UINT64_C(1) << bucket).text, 0);
    }
}

static void put_lock_details(const struct report *report, FILE *out,
                             const struct ranked_entry *entry)
{
    const struct named_lock *lock = report_lock(report, (uint32_t)entry->key.row);
    const struct metrics waits = lock->metrics[SIDE_NEW];

    if (entry->top_counterpart != NO_ROW) {
        PRINT("        %s ", report->options.idle ? "chief waker:" : "chief holder:");
        put_location(report, out, report_program_call(report, entry->top_counterpart));
    }
    if (!waits.count || report->old_profile)
        return;
    PRINT("        mean %s, longest %s\n", format_time(waits.total / waits.count).text,
          format_time(lock->longest).text);
    put_histogram(out, lock);
}

static void put_entry(const struct report *report, FILE *out, const struct ranked_entry *entry,
                      size_t rank)
{
    const struct metrics now = entry->metrics[SIDE_NEW];
    const struct metrics before = entry->metrics[SIDE_OLD];

    if (report->old_profile)
        PRINT("%3zu %9s %9s %9s  ", rank, format_time_change(before.total, now.total).text,
              before.total ? format_time(before.total).text : "-",
              now.total ? format_time(now.total).text : "-");
    else
        PRINT("%3zu %7s %9s %11s  ", rank,
              format_share(now.total, report->sums[report->options.idle][SIDE_NEW].total).text,
              format_time(now.total).text, format_count(now.count).text);
    put_lock(report, out,
             report->options.by == BY_LOCK ? (uint32_t)entry->key.row : entry->top_counterpart);
    if (report->options.by != BY_LOCK && entry->counterpart_count > 1)
        PRINT(" and %s more", format_count(entry->counterpart_count - 1).text);
    PRINT("\n");
    if (report->options.by == BY_LOCK)
        put_lock_details(report, out, entry);
    else
        put_stack(report, out, (uint32_t)entry->key.row);
}

static void put_sum(const struct report *report, FILE *out, const char *title, bool idle)
{
    const struct metrics *sums = report->sums[idle];

    PRINT("%s", title);
    for (int side = 0; side < (report->old_profile ? SIDE_COUNT : 1); side++) {
        PRINT("%s", side == SIDE_OLD ? "; before, " : "");
        if (sums[side].count)
            PRINT("%s in %s", format_time(sums[side].total).text,
                  format_amount(sums[side].count, "wait", "waits").text);
        else
            PRINT("none");
    }
    if (sums[SIDE_OLD].total)
        PRINT(" (%+.1f%%)",
              100.0 * (double)sums[SIDE_NEW].total / (double)sums[SIDE_OLD].total - 100);
    PRINT("\n");
}

static void put_heading(const struct report *report, FILE *out)
{
    PRINT("Program:     ");
    put_name(report, out, report->profile->command);
    PRINT("\nRan for:     %s, in %s", format_time(report->profile->duration).text,
          format_amount(report->profile->process_count, "process", "processes").text);
    if (report->old_profile)
        PRINT("; before, %s", format_time(report->old_profile->duration).text);
    PRINT("\n");
    put_sum(report, out, "Contention:  ", false);
    put_sum(report, out, "Idle waits:  ", true);
}

void write_text(const struct report *report, FILE *out)
{
    static const char *const titles[2][VIEW_COUNT] = {
        {"Where threads waited for a lock", "Holders that made threads wait, where they unlocked",
         "Locks that threads waited for"},
        {"Where threads were idle", "Wakers that idle threads waited for",
         "What idle threads waited on"},
    };
    const struct report_options *options = &report->options;
    const struct ranking ranking = report_ranking(report);
    uint64_t rest = 0;

    put_heading(report, out);
    if (ranking.count)
        PRINT("\n%s:\n%s\n", titles[options->idle][options->by],
              report->old_profile ? "  #    change    before       now  lock"
                                  : "  #   share      time       waits  lock");
    for (size_t i = 0; i < ranking.count; i++) {
        if (i < options->top)
            put_entry(report, out, &ranking.entries[i], i + 1);
        else
            rest += ranking.entries[i].metrics[SIDE_NEW].total;
    }
    if (ranking.count > options->top)
        PRINT("    and %s more, with %s in all\n", format_count(ranking.count - options->top).text,
              format_time(rest).text);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        PRINT("%sNote: ", i == 0 ? "\n" : "");
        put_name(report, out, report_note(report, i));
        PRINT("\n");
    }
}
