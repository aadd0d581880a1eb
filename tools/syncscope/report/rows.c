#include "report/rows.h"

#include <stdarg.h>
#include <stdio.h>

#include "model/status.h"
#include "support/system.h"

void require_memory(bool got)
{
    if (!got)
        die(EXIT_SYNCSCOPE_FAILED, "out of memory");
}

uint32_t row_of(struct table *table, const void *key)
{
    const uint32_t row = table_intern(table, key);

    require_memory(row != NO_ROW);
    return row;
}

uint32_t string_of(struct profile *profile, const char *text)
{
    const uint32_t string = profile_intern_string(profile, text, SIZE_MAX);

    require_memory(string != NO_ROW);
    return string;
}

uint32_t string_of_format(struct profile *profile, const char *format, ...)
{
    char text[MAX_STRING_LENGTH + 1];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return string_of(profile, text);
}
