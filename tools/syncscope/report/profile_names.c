#include "report/profile_names.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/frame_origin.h"
#include "report/describe.h"
#include "report/escape.h"

void put_name(const struct report *report, FILE *out, uint64_t string)
{
    put_escaped(out, report_string(report, string), ESCAPE_CONTROLS);
}

void put_location(const struct report *report, FILE *out, uint32_t call)
{
    const struct location *location = report_location(report, call);

    put_function(out, report_string(report, location->key.function));
    if (location->key.file) {
        PRINT("  ");
        put_escaped(out, base_name(report_string(report, location->key.file)), ESCAPE_CONTROLS);
    }
    if (location->key.line)
        PRINT(":%" PRIu32, location->key.line);
    PRINT("%s\n", location->key.inlined ? " (inlined)" : "");
}

/* Skips the outer frames that every thread has: libc's, and the entry point that calls libc. */
static uint32_t outermost_program_call(const struct report *report, uint32_t call)
{
    uint32_t outermost = call;
    bool after_libc = false;

    for (; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct location *location = report_location(report, call);
        const bool is_entry = report_call(report, call)->caller == NO_ROW && after_libc;

        after_libc = is_libc(report_string(report, location->module));
        if (!is_entry && !after_libc)
            outermost = call;
    }
    return outermost;
}

void put_stack(const struct report *report, FILE *out, uint32_t call)
{
    call = report_program_call(report, call);

    const uint32_t end = report_call(report, outermost_program_call(report, call))->caller;
    for (size_t shown = 0; call != end && shown < report->options.depth; shown++) {
        PRINT("        ");
        put_location(report, out, call);
        call = report_call(report, call)->caller;
    }
}

void put_callee(const struct report *report, FILE *out, uint32_t function)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "_IO_new_", "_IO_", "__"};
    const char *name = report_string(report, function);

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        name += starts_with(name, prefixes[i]) && !strstr(name, "::") ? strlen(prefixes[i]) : 0;
    put_function(out, name);
}

void put_lock(const struct report *report, FILE *out, uint32_t row)
{
    const struct named_lock *lock = report_lock(report, row);

    put_name(report, out, lock->key.name);
    PRINT(" (%s%s", kind_name(lock->key.kind), lock->key.process ? " in " : "");
    put_name(report, out, lock->key.process);
    PRINT(")");
}
