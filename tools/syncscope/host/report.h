/* `syncscope report`: reads stored profiles, finds their symbols, and writes one report. */
#ifndef SYNCSCOPE_HOST_REPORT_H
#define SYNCSCOPE_HOST_REPORT_H

#include "model/report.h"
#include "report/writers.h"

struct report_request {
    struct report_options options;
    report_writer_t *write;
    const char *paths[SIDE_COUNT]; /* paths[BEFORE] is NULL unless it is a diff */
    const char *output;            /* NULL for standard output */
    char *debug_folder;            /* or NULL */
};

/* Exits if it fails. */
void report_run(const struct report_request *request);

#endif
