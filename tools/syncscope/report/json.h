/* Helpers for building JSON with jansson. They exit if memory runs out. */
#ifndef SYNCSCOPE_REPORT_JSON_H
#define SYNCSCOPE_REPORT_JSON_H

#include <jansson.h>

#include "model/report.h"

/* For the "I" of a format. The numbers in profiles and findings are all below 2^63. */
static inline json_int_t as_json_int(uint64_t number)
{
    return (json_int_t)number;
}

/* json_pack(), but never NULL. */
json_t *pack_json(const char *format, ...);

/* Takes over the reference to `value`. */
void append_json(json_t *array, json_t *value);

/* Adds the fields of `more` to `object`, and takes over the reference to `more`. */
void merge_json(json_t *object, json_t *more);

/* Bytes that are not valid UTF-8 become \xNN. */
json_t *json_of_text(const char *text);
json_t *json_of_string(const struct report *report, uint64_t string);
json_t *json_of_notes(const struct report *report);

#endif
