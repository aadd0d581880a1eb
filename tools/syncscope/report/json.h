/* What the JSON reports and the page's data share. */
#ifndef SYNCSCOPE_REPORT_JSON_H
#define SYNCSCOPE_REPORT_JSON_H

#include <jansson.h>

#include "report/report.h"

/* A profile's numbers are below 2^63. */
static inline json_int_t whole(uint64_t number)
{
    return (json_int_t)number;
}

/* Bytes that are not UTF-8 become \xNN. */
json_t *json_of_text(const char *text);
json_t *json_of_string(const struct report *report, uint64_t string);
json_t *json_of_notes(const struct report *report);

/* Takes over `value`. */
void append_json(json_t *array, json_t *value);

#endif
