#include <inttypes.h>
#include <stdlib.h>

#include "report/frames.h"
#include "report/report.h"
#include "report/words.h"

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static void put_name(const struct report *report, FILE *out, uint64_t string)
{
    put_escaped(out, report_string(report, string), ESCAPE_CONTROLS);
}

static void put_place(const struct report *report, FILE *out, uint32_t call)
{
    const struct place *place = report_place(report, call);

    put_name(report, out, place->key.function);
    if (place->key.file) {
        PRINT("  ");
        put_escaped(out, base_name(report_string(report, place->key.file)), ESCAPE_CONTROLS);
    }
    if (place->key.line)
        PRINT(":%" PRIu32, place->key.line);
    PRINT("%s\n", place->key.inlined ? " (inlined)" : "");
}

/* The outermost call that is worth a line: every thread begins in the same few. */
static uint32_t outermost_own_call(const struct report *report, uint32_t call)
{
    uint32_t outermost = call;
    bool after_libc = false;

    for (; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct place *place = report_place(report, call);
        const bool is_entry = report_call(report, call)->caller == NO_ROW && after_libc;

        after_libc = is_libc(report_string(report, place->module));
        if (!is_entry && !after_libc)
            outermost = call;
    }
    return outermost;
}

static void put_stack(const struct report *report, FILE *out, uint32_t call)
{
    call = report_own_call(report, call);

    const uint32_t end = report_call(report, outermost_own_call(report, call))->caller;
    for (size_t shown = 0; call != end && shown < report->options.depth; shown++) {
        PRINT("        ");
        put_place(report, out, call);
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
            PRINT("        from %7s %11s  %.*s\n", say_time(UINT64_C(1) << bucket).text,
                  say_count(count).text,
                  1 + (int)((BAR_WIDTH - 1) * ((double)count / (double)tallest)),
                  "##############################");
        else
            PRINT("        from %7s %11d\n", say_time(UINT64_C(1) << bucket).text, 0);
    }
}

static void put_lock_details(const struct report *report, FILE *out, const struct entry *entry)
{
    const struct named_lock *lock = report_lock(report, (uint32_t)entry->key.row);
    const struct metrics waits = lock->metrics[NOW];

    if (entry->partner != NO_ROW) {
        PRINT("        %s ", report->options.idle ? "chief waker:" : "chief holder:");
        put_place(report, out, report_own_call(report, entry->partner));
    }
    if (!waits.count || report->older)
        return;
    PRINT("        mean %s, longest %s\n", say_time(waits.total / waits.count).text,
          say_time(lock->longest).text);
    put_histogram(out, lock);
}

static void put_entry(const struct report *report, FILE *out, const struct entry *entry,
                      size_t rank)
{
    const struct metrics now = entry->metrics[NOW];
    const struct metrics before = entry->metrics[BEFORE];

    if (report->older)
        PRINT("%3zu %9s %9s %9s  ", rank, say_time_change(before.total, now.total).text,
              before.total ? say_time(before.total).text : "-",
              now.total ? say_time(now.total).text : "-");
    else
        PRINT("%3zu %7s %9s %11s  ", rank,
              say_share(now.total, report->sums[report->options.idle][NOW].total).text,
              say_time(now.total).text, say_count(now.count).text);
    put_lock(report, out,
             report->options.by == BY_LOCK ? (uint32_t)entry->key.row : entry->partner);
    if (report->options.by != BY_LOCK && entry->partner_count > 1)
        PRINT(" and %s more", say_count(entry->partner_count - 1).text);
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
    for (int era = 0; era < (report->older ? ERA_COUNT : 1); era++) {
        PRINT("%s", era == BEFORE ? "; before, " : "");
        if (sums[era].count)
            PRINT("%s in %s", say_time(sums[era].total).text,
                  say_amount(sums[era].count, "wait", "waits").text);
        else
            PRINT("none");
    }
    if (sums[BEFORE].total)
        PRINT(" (%+.1f%%)", 100.0 * (double)sums[NOW].total / (double)sums[BEFORE].total - 100);
    PRINT("\n");
}

static void put_heading(const struct report *report, FILE *out)
{
    PRINT("Program:     ");
    put_name(report, out, report->profile->command);
    PRINT("\nRan for:     %s, in %s", say_time(report->profile->duration).text,
          say_amount(report->profile->process_count, "process", "processes").text);
    if (report->older)
        PRINT("; before, %s", say_time(report->older->duration).text);
    PRINT("\n");
    put_sum(report, out, "Contention:  ", false);
    put_sum(report, out, "Idle waits:  ", true);
}

void write_text(const struct report *report, FILE *out)
{
    static const char *const titles[2][BY_LOCK + 1] = {
        {"Where threads waited for a lock", "Holders that made threads wait, where they unlocked",
         "Locks that threads waited for"},
        {"Where threads were idle", "Wakers that idle threads waited for",
         "What idle threads waited on"},
    };
    const struct report_options *options = &report->options;
    const struct ranking ranking = report_rank(report, options->by, options->idle);
    uint64_t rest = 0;

    put_heading(report, out);
    if (ranking.count)
        PRINT("\n%s:\n%s\n", titles[options->idle][options->by],
              report->older ? "  #    change    before       now  lock"
                            : "  #   share      time       waits  lock");
    for (size_t i = 0; i < ranking.count; i++) {
        if (i < options->top)
            put_entry(report, out, &ranking.entries[i], i + 1);
        else
            rest += ranking.entries[i].metrics[NOW].total;
    }
    if (ranking.count > options->top)
        PRINT("    and %s more, with %s in all\n", say_count(ranking.count - options->top).text,
              say_time(rest).text);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        PRINT("%sNote: ", i == 0 ? "\n" : "");
        put_name(report, out, ((const struct note *)table_row(&report->notes, i))->key.text);
        PRINT("\n");
    }
    free(ranking.entries);
}
