#include "report/json.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "report/escape.h"

json_t *pack_json(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *value = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    require_memory(value);
    return value;
}

void append_json(json_t *array, json_t *value)
{
    require_memory(json_array_append_new(array, value) == 0);
}

void merge_json(json_t *object, json_t *more)
{
    require_memory(json_object_update_new(object, more) == 0);
}

json_t *json_of_text(const char *text)
{
    json_t *value = json_string(text);

    if (!value) {
        char *valid = escaped(text, ESCAPE_BAD_BYTES);

        value = json_string(valid);
        free(valid);
    }
    require_memory(value);
    return value;
}

json_t *json_of_string(const struct report *report, uint64_t string)
{
    return json_of_text(report_string(report, string));
}

json_t *json_of_notes(const struct report *report)
{
    json_t *notes = json_array();

    for (uint32_t i = 0; i < report->notes.count; i++)
        append_json(notes, json_of_string(report, report_note(report, i)));
    return notes;
}
