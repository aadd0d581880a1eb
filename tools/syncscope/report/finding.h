/* A finding of the checker's, as the JSON object of docs/check.md. Its text is made from that. */
#ifndef SYNCSCOPE_REPORT_FINDING_H
#define SYNCSCOPE_REPORT_FINDING_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "host/finding_decode.h"

/* The text only counts the threads of a longer cycle. */
enum {
    LONGEST_SPELLED_RING = 3
};

/* From the two parts of a MESSAGE_FINDING. NULL if they make no sense. */
json_t *finding_to_json(const unsigned char *parts, const uint64_t sizes[2],
                        struct finding_options options, struct finding_header *header);

/* Sets its summary, which says what is wrong. `finding` has all else already. */
void summarize_finding(json_t *finding, const struct finding_header *header, uint64_t stall_time);

void write_finding(const json_t *finding, bool is_note, FILE *out);

/* Only the stack of its last event. */
void write_last_stack(const json_t *finding, FILE *out);

/* For one that was written before it blocked anyone: only the thread that now waits. */
void write_sequel(const json_t *finding, FILE *out);

/* A new array, from a NOTE_SCHEDULE or NULL. */
json_t *switches_of(const json_t *story);
void write_switches(const json_t *finding, FILE *out);

/* "" if it is not there. */
static inline const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static inline json_int_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool is_true_in(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Of every thread in turn. `at` starts as zeros, and NULL comes after the last. */
json_t *next_event(const json_t *finding, size_t at[2]);

/* As the text has them, and to be freed. */
char *say_thread(const json_t *thread);
char *say_object(const json_t *event);

#endif
