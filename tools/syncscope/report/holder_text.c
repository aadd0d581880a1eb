#include "report/holder_text.h"

#include <stdlib.h>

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
        [DOUBT_UNSEEN_WAKES] = "threads waited for input or polled, perhaps for each other",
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
          times->is_partial ? ", timed from their first waiter" : "",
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
        uint32_t function, callee; /* strings: the program's own, and what it called in a library */
    } key;
    uint32_t call; /* the program's own, in the greatest of its causes */
    uint64_t time;
};

/* The innermost frame that has a source line, or failing that a name, and is not a runtime's. */
static uint32_t own_call(const struct report *report, uint32_t innermost)
{
    uint32_t named = NO_ROW;

    for (uint32_t call = innermost; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct location *location = report_location(report, call);

        if (!location->is_runtime && location->key.file)
            return call;
        if (!location->is_runtime && !location->is_unnamed && named == NO_ROW &&
            report_call(report, call)->caller != NO_ROW)
            named = call;
    }
    return named == NO_ROW ? report_program_call(report, innermost) : named;
}

static void add_to_group(const struct report *report, struct table *groups,
                         const struct named_cause *cause)
{
    const uint32_t own = own_call(report, cause->call);
    struct cause_group_key key = {cause->activity, cause->via,
                                  report_location(report, own)->key.function, 0};

    for (uint32_t call = cause->call; cause->activity <= ACTIVITY_BLOCKED && call != own;
         call = report_call(report, call)->caller)
        key.callee = report_location(report, call)->key.function;

    const uint32_t row = row_of(groups, &key);
    struct cause_group *group = table_row(groups, row);
    group->call = group->time ? group->call : own;
    group->time += cause->time;
}

static int compare_groups(const void *left, const void *right)
{
    const struct cause_group *a = left;
    const struct cause_group *b = right;

    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : (a->call > b->call) - (a->call < b->call);
}

static void put_group(const struct report *report, FILE *out, const struct cause_group *group,
                      uint32_t holder)
{
    static const char *const verbs[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNING] = "running",        [ACTIVITY_BLOCKED] = "blocked",
        [ACTIVITY_RUNNING_UNSEEN] = "running", [ACTIVITY_PREEMPTED] = "preempted",
        [ACTIVITY_UNKNOWN] = "not sampled",
    };
    const uint32_t last =
        report_location(report, report_program_call(report, holder))->key.function;
    const bool has_place = group->key.activity <= ACTIVITY_BLOCKED;
    uint32_t call = has_place || group->key.via != NO_ROW ? group->call : NO_ROW;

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
    for (size_t shown = 0; call != NO_ROW && shown < (has_place ? CAUSE_FRAMES : 1); shown++) {
        const struct location *location = report_location(report, call);

        if (shown > 0 && location->is_runtime)
            break;
        PRINT("                 ");
        put_location(report, out, call);
        if (location->key.function == last)
            break;
        while (call != NO_ROW &&
               report_location(report, call)->key.function == location->key.function)
            call = report_call(report, call)->caller;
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
    PRINT("        while others waited, it was:\n");
    for (uint32_t row = 0; row < groups.count && row < SHOWN_CAUSES; row++) {
        const struct cause_group *group = table_row(&groups, row);

        if (row > 0 && percent(group->time, total) < LEAST_SHOWN_PERCENT)
            break;
        PRINT("         %3.0f%%  ", percent(group->time, total));
        put_group(report, out, group, (uint32_t)facts->key.call);
    }
    table_clear(&groups);
}

void put_holder_facts(const struct report *report, FILE *out, const struct holder_facts *facts)
{
    put_hold_times(out, &facts->holds);
    put_gain(report, out, facts->gain);
    put_causes(report, out, facts);
}
