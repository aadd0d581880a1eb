/* What `syncscope inspect` prints around its findings, and adds to their JSON document. */
#ifndef SYNCSCOPE_REPORT_INSPECT_OUTPUT_H
#define SYNCSCOPE_REPORT_INSPECT_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

#include "model/finding.h"

struct inspect_result {
    const struct finding *first;      /* the finding or note that the report opens with, or NULL */
    const struct finding *main_chain; /* without one, what the main thread waits for; or NULL */
    struct finding *threads;          /* a NOTE_THREADS */
    bool has_suppressed;              /* it matters only if there is no `first` */
    bool is_core;
    const char *no_sample;     /* why running threads have no stack, or NULL */
    const char *other_runtime; /* a sentence on a runtime whose locks are not followed, or NULL */
};

/* Prints nothing if there is a finding or a note to open with. */
void print_inspect_opening(const struct inspect_result *result, FILE *out);

/* The threads that have not been shown, and how to see more. */
void print_inspect_rest(const struct inspect_result *result, FILE *out);

/* Adds "summary" and "threads" to the document, and returns it. */
json_t *inspect_document(json_t *document, const struct inspect_result *result);

#endif
