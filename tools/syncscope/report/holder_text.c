#include "report/holder_text.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "report/profile_names.h"
#include "report/units.h"

enum {
    SHOWN_CAUSES = 4,
    LEAST_SHOWN_PERCENT = 5,
    CAUSE_FRAMES = 3,
};

const char *activity_name(enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNING] = "running",
        [ACTIVITY_BLOCKED] = "blocked",
        [ACTIVITY_RUNNING_UNSEEN] = "running-unseen",
        [ACTIVITY_PREEMPTED] = "preempted",
        [ACTIVITY_UNKNOWN] = "not-sampled",
    };

    return names[activity];
}

const char *doubt_text(enum doubt doubt)
{
    static const char *const texts[DOUBT_COUNT] = {
        [DOUBT_NOT_ESTIMATED] = "it is not one of the chief holders of a process that has ended",
        [DOUBT_TOO_MANY_EVENTS] = "the run could not be kept whole for a simulation",
        [DOUBT_NO_EXIT] = "the process did not end by calling exit",
        [DOUBT_UNSEEN_HOLDS] = "some of its holds or waits were not timed",
        [DOUBT_UNSEEN_WAKES] = "threads polled, or waited for input or for a deadline",
        [DOUBT_REPLAY_DIFFERS] = "a simulation of the run did not take as long as the run did",
        [DOUBT_LOCK_POLICY] = "it depends on which waiter gets the lock next",
        [DOUBT_OTHER_PROCESSES] = "the end of the run may depend on other processes",
    };

    return texts[doubt];
}

void put_hold_times(FILE *out, const struct hold_times *times)
{
    if (!times->sum.count)
        return;
    PRINT("        %s%s: mean %s, longest %s\n",
          format_amount(times->sum.count, "hold", "holds").text,
          times->is_partial ? ", timed from the first waiter" : "",
          format_time(times->sum.total / times->sum.count).text, format_time(times->longest).text);
}

static double percent(uint64_t part, uint64_t whole)
{
    return part < whole ? 100.0 * (double)part / (double)whole : 100;
}

static void put_gain(const struct report *report, FILE *out, struct gain gain)
{
    const uint64_t run = report->profile->duration;
    const uint64_t middle = gain.least + (gain.most - gain.least) / 2;
    const char *doubt = doubt_text((enum doubt)gain.doubt);

    if (gain.doubt == DOUBT_NOT_ESTIMATED)
        return;
    PRINT("        if halved: ");
    if (!report_gain_is_known(report, gain))
        PRINT("cannot tell (%.0f%% to %.0f%% sooner)%s%s\n", percent(gain.least, run),
              percent(gain.most, run), doubt ? ": " : "", doubt ? doubt : "");
    else if (percent(gain.most, run) < 1)
        PRINT("the run would end no sooner\n");
    else if (percent(gain.least, run) < 0.5)
        PRINT("the run would end at most %.0f%% sooner\n", percent(gain.most, run));
    else
        PRINT("the run would end about %.0f%% sooner (%s)\n", percent(middle, run),
              format_time(middle).text);
}

/* The samples of one function are spread over its lines, so the text sums them. */
struct cause_group {
    struct cause_group_key {
        uint32_t activity, via;
        /* Strings: the functions that are shown, and what the first has called in a library. */
        uint32_t functions[CAUSE_FRAMES], callee;
    } key;
    uint32_t calls[CAUSE_FRAMES]; /* those of the greatest of its causes. The last may be NO_ROW */
    uint64_t time;
};

/* The innermost frame of the program's own that has a source line, if any has one. */
static uint32_t own_call(const struct report *report, uint32_t innermost)
{
    for (uint32_t call = innermost; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct location *location = report_location(report, call);

        if (!location->is_runtime && location->key.file)
            return call;
    }
    return report_program_call(report, innermost);
}

/* From the program's innermost call out to the holder's function, with recursion left out. */
static void choose_calls(const struct report *report, const struct named_cause *cause,
                         uint32_t calls[CAUSE_FRAMES])
{
    const uint32_t last =
        report_location(report, report_program_call(report, cause->holder))->key.function;
    const bool has_place = cause->activity <= ACTIVITY_BLOCKED;
    uint32_t call = has_place || cause->via != NO_ROW ? own_call(report, cause->call) : NO_ROW;

    for (size_t shown = 0; shown < CAUSE_FRAMES; shown++) {
        const bool is_shown =
            call != NO_ROW && (shown == 0 || !report_location(report, call)->is_runtime);
        const uint32_t function = is_shown ? report_location(report, call)->key.function : last;

        calls[shown] = is_shown ? call : NO_ROW;
        if (function == last || !has_place)
            call = NO_ROW;
        while (call != NO_ROW && report_location(report, call)->key.function == function)
            call = report_call(report, call)->caller;
    }
}

static void add_to_group(const struct report *report, struct table *groups,
                         const struct named_cause *cause)
{
    struct cause_group fresh = {.key = {.activity = cause->activity, .via = cause->via}};

    choose_calls(report, cause, fresh.calls);
    for (size_t i = 0; i < CAUSE_FRAMES && fresh.calls[i] != NO_ROW; i++)
        fresh.key.functions[i] = report_location(report, fresh.calls[i])->key.function;
    for (uint32_t call = cause->call; cause->activity <= ACTIVITY_BLOCKED && call != fresh.calls[0];
         call = report_call(report, call)->caller)
        fresh.key.callee = report_location(report, call)->key.function;

    const uint32_t row = row_of(groups, &fresh.key);
    struct cause_group *group = table_row(groups, row);
    if (!group->time)
        *group = fresh;
    group->time += cause->time;
}

static int compare_groups(const void *left, const void *right)
{
    const struct cause_group *a = left;
    const struct cause_group *b = right;

    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : memcmp(&a->key, &b->key, sizeof a->key);
}

static void put_group(const struct report *report, FILE *out, const struct cause_group *group)
{
    static const char *const verbs[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNING] = "running",        [ACTIVITY_BLOCKED] = "blocked",
        [ACTIVITY_RUNNING_UNSEEN] = "running", [ACTIVITY_PREEMPTED] = "preempted",
        [ACTIVITY_UNKNOWN] = "not sampled",
    };
    const bool has_place = group->key.activity <= ACTIVITY_BLOCKED;
    const uint32_t call = group->calls[0];

    if (group->key.via != NO_ROW) {
        PRINT("waiting for ");
        put_lock(report, out, group->key.via);
        PRINT(", whose holder was ");
    }
    PRINT("%s%s", verbs[group->key.activity], group->key.callee ? " in " : "");
    if (group->key.callee)
        put_callee(report, out, group->key.callee);
    if (group->key.activity == ACTIVITY_UNKNOWN && call == NO_ROW)
        PRINT(": hand-offs, and short holds");
    PRINT("%s\n", call == NO_ROW ? "" : has_place ? ", at" : ", before it unlocked at");
    for (size_t i = 0; i < CAUSE_FRAMES && group->calls[i] != NO_ROW; i++) {
        PRINT("                 ");
        put_location(report, out, group->calls[i]);
    }
}

static void put_causes(const struct report *report, FILE *out, const struct holder_facts *facts)
{
    const struct named_cause *causes = &report->causes[facts->first_cause];
    struct table groups = TABLE_OF(struct cause_group);
    uint64_t total = 0;

    if (!facts->cause_count ||
        (facts->cause_count == 1 && causes->activity == ACTIVITY_UNKNOWN && causes->via == NO_ROW))
        return;
    for (uint32_t i = 0; i < facts->cause_count; i++) {
        add_to_group(report, &groups, &causes[i]);
        total += causes[i].time;
    }
    qsort(groups.rows, groups.count, groups.row_size, compare_groups);
    if (facts->samples)
        PRINT("        while others waited (%s), it was:\n",
              format_amount(facts->samples, "sample", "samples").text);
    else
        PRINT("        while others waited, it was:\n");
    for (uint32_t row = 0; row < groups.count && row < SHOWN_CAUSES; row++) {
        const struct cause_group *group = table_row(&groups, row);

        if (row > 0 && percent(group->time, total) < LEAST_SHOWN_PERCENT)
            break;
        PRINT("         %3.0f%%  ", percent(group->time, total));
        put_group(report, out, group);
    }
    table_clear(&groups);
}

void put_holder_facts(const struct report *report, FILE *out, const struct holder_facts *facts,
                      uint64_t blame)
{
    put_hold_times(out, &facts->holds);
    /* The range for a holder that made hardly anyone wait only shows what was not timed. */
    if (report_gain_is_known(report, facts->gain) || percent(blame, report->profile->duration) >= 1)
        put_gain(report, out, facts->gain);
    put_causes(report, out, facts);
}
