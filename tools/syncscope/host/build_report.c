#include "host/build_report.h"

#include "analysis/aggregate.h"
#include "analysis/rank.h"
#include "report/notes.h"

void build_report(struct report *report, struct profile *profile, const struct profile *old_profile,
                  struct report_options options)
{
    report_init(report, profile, old_profile, options);
    note_missing_modules(report, profile);
    aggregate_profile(report, SIDE_NEW);
    if (old_profile) {
        note_missing_modules(report, old_profile);
        aggregate_profile(report, SIDE_OLD);
    }
    note_missing_data(report);
    rank_report(report);
}
