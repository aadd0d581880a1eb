/* The formats of `syncscope report`. docs/report.md describes them. */
#ifndef SYNCSCOPE_REPORT_WRITERS_H
#define SYNCSCOPE_REPORT_WRITERS_H

#include <stdio.h>

#include "model/report.h"

/* The caller checks `out` for errors. */
typedef void report_writer_t(const struct report *report, FILE *out);

report_writer_t write_text, write_json, write_folded, write_pprof, write_html, write_perfetto;

#endif
