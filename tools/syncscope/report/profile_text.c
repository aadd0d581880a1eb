/* A report as text: the totals, the top entries of one view, and the notes. */
#include "report/holder_text.h"
#include "report/profile_names.h"
#include "report/units.h"
#include "report/writers.h"

enum {
    SHOWN_UNEXPLAINED = 3,
};

static bool shows_idle_waiting(const struct report *report)
{
    return report->options.by == BY_HOLDER && !report->options.idle &&
           report_has_idle_waiting(report);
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
    put_hold_times(out, &lock->holds);
    PRINT("        waits: mean %s, longest %s\n", format_time(waits.total / waits.count).text,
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
              format_time(now.total).text,
              report->options.by == BY_CAUSE ? "-" : format_count(now.count).text);
    if (shows_idle_waiting(report))
        PRINT("%8s  ", format_time(entry->idle_waiting).text);
    put_lock(report, out,
             report->options.by == BY_LOCK ? (uint32_t)entry->key.row : entry->top_counterpart);
    if (report->options.by != BY_LOCK && entry->counterpart_count > 1)
        PRINT(" and %s more", format_count(entry->counterpart_count - 1).text);
    PRINT("\n");
    if (report->options.by == BY_LOCK)
        put_lock_details(report, out, entry);
    else
        put_stack(report, out, (uint32_t)entry->key.row);

    const struct holder_facts *facts = report_holder_facts(report, entry->key.row);
    if (facts && report->options.by == BY_HOLDER && !report->options.idle && !report->old_profile)
        put_holder_facts(report, out, facts, now.total);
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
            PRINT("%s", report_may_hide_waits(report, idle, side) ? "not known" : "none");
    }
    if (sums[SIDE_OLD].total &&
        (sums[SIDE_NEW].count || !report_may_hide_waits(report, idle, SIDE_NEW)))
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
    if (report_has_unexplained(report))
        PRINT("Unexplained: %s of blocking, which may be contention\n",
              format_time(report->unexplained_time).text);
}

static void put_unexplained(const struct report *report, FILE *out)
{
    if (!report_has_unexplained(report) || report->old_profile)
        return;
    PRINT("\nWhere threads were blocked on a futex or a file lock of no known kind:\n");
    for (size_t i = 0; i < report->unexplained_count && i < SHOWN_UNEXPLAINED; i++) {
        const struct unexplained_wait *wait = &report->unexplained[i];
        const uint32_t own = report_program_call(report, (uint32_t)wait->key.call);
        uint32_t callee = NO_ROW;

        for (uint32_t call = (uint32_t)wait->key.call; call != own;
             call = report_call(report, call)->caller)
            callee = call;
        PRINT("%3zu %7s %9s%s", i + 1, format_share(wait->time, report->unexplained_time).text,
              format_time(wait->time).text, callee == NO_ROW ? "" : "  in ");
        if (callee != NO_ROW)
            put_callee(report, out, report_location(report, callee)->key.function);
        PRINT("\n");
        put_stack(report, out, own);
    }
}

void write_text(const struct report *report, FILE *out)
{
    static const char *const titles[2][VIEW_COUNT] = {
        {"Where threads waited for a lock", "Holders that made threads wait, where they unlocked",
         "Locks that threads waited for", "Where holders spent the time for which others waited"},
        {"Where threads were idle", "Wakers that idle threads waited for",
         "What idle threads waited on", ""},
    };
    const struct report_options *options = &report->options;
    const struct ranking ranking = report_ranking(report);
    uint64_t rest = 0;

    put_heading(report, out);
    if (ranking.count)
        PRINT("\n%s:\n%s\n", titles[options->idle][options->by],
              report->old_profile          ? "  #    change    before       now  lock"
              : shows_idle_waiting(report) ? "  #   share      time       waits  CPU idle  lock"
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
    put_unexplained(report, out);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        PRINT("%sNote: ", i == 0 ? "\n" : "");
        put_name(report, out, report_note(report, i));
        PRINT("\n");
    }
}
