/* TRANSITIONAL: include model/report.h, report/writers.h and host/build_report.h. */
#pragma once
#include "host/build_report.h"
#include "host/symbols.h"
#include "report/writers.h"
#define NOW SIDE_NEW
#define BEFORE SIDE_OLD
#define ERA_COUNT SIDE_COUNT
#define note report_note
struct named_profile {
    struct profile *profile;
    struct module_finding *findings;
};
static inline void report_build(struct report *report, const struct named_profile named[2],
                                struct report_options options)
{
    build_report(report, named[0].profile, named[1].profile, options);
}
