#include "model/report.h"

#include <stdlib.h>

enum {
    /* Less unexplained blocking than this many nanoseconds is not mentioned. */
    LEAST_UNEXPLAINED = 1000000,
};

void report_init(struct report *report, struct profile *profile, const struct profile *old_profile,
                 struct report_options options)
{
    /* Line numbers cannot be compared between two builds of a program. */
    options.by_function |= old_profile != NULL;
    *report = (struct report){
        .options = options,
        .profile = profile,
        .old_profile = old_profile,
        .locations = TABLE_OF(struct location),
        .calls = TABLE_OF(struct call),
        .locks = TABLE_OF(struct named_lock),
        .attributions = TABLE_OF(struct attribution),
        .notes = TABLE_OF(struct report_note),
        .holders = TABLE_OF(struct holder_facts),
    };
}

void report_free(struct report *report)
{
    table_clear(&report->locations);
    table_clear(&report->calls);
    table_clear(&report->locks);
    table_clear(&report->attributions);
    table_clear(&report->notes);
    table_clear(&report->holders);
    free(report->causes);
    free(report->unexplained);
    free(report->spans);
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        free(report->rankings[false][view].entries);
        free(report->rankings[true][view].entries);
    }
}

uint32_t report_program_call(const struct report *report, uint32_t call)
{
    for (uint32_t at = call; at != NO_ROW; at = report_call(report, at)->caller) {
        if (!report_location(report, at)->is_runtime)
            return at;
    }
    return call;
}

const struct holder_facts *report_holder_facts(const struct report *report, uint64_t call)
{
    const uint32_t row = table_find(&report->holders, &(struct holder_facts_key){call});

    return row == NO_ROW ? NULL : table_row(&report->holders, row);
}

/* The middle is then within 5 points of either end, which leaves 5 for the simulation's error. */
bool report_gain_is_known(const struct report *report, struct gain gain)
{
    return gain.doubt != DOUBT_NOT_ESTIMATED &&
           gain.most - gain.least <= report->profile->duration / 10;
}

bool report_has_unexplained(const struct report *report)
{
    return report->unexplained_time >= LEAST_UNEXPLAINED;
}

bool report_may_hide_waits(const struct report *report, bool idle, int side)
{
    const struct profile *profile = side == SIDE_NEW ? report->profile : report->old_profile;

    if (idle)
        return profile_missed_the_run(profile);
    return (profile->flags & PROFILE_UNSAMPLED) || profile->unseen_waits.count ||
           profile->dropped || profile->missed_programs.count || profile_missed_the_run(profile) ||
           (side == SIDE_NEW && report_has_unexplained(report));
}
