/* The messages about a run of `check` or `profile`, and the JSON document of `check`. */
#include "report/run_output.h"

#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/json.h"
#include "report/writers.h"

void print_missed_programs(char *const *names, size_t count, const char *heading, FILE *out)
{
    for (size_t i = 0; i < count; i++) {
        (void)fprintf(out, "syncscope: %s: ", heading);
        put_escaped(out, names[i], ESCAPE_CONTROLS);
        (void)fputs(" did not load the agent. It is static, setuid or built with TSan, or was "
                    "started without syncscope's environment or out of its reach.\n",
                    out);
    }
}

void print_seccomp_hint(FILE *out)
{
    (void)fputs("syncscope: the program died of SIGSYS. If it has a seccomp filter, that must "
                "allow the agent's calls, which the manual page lists.\n",
                out);
}

void print_hang_was_ended(bool has_timed_out, FILE *out)
{
    (void)fprintf(out,
                  "syncscope: the program %s, so it has been ended. --keep-running leaves it for a "
                  "debugger.\n",
                  has_timed_out ? "is out of time" : "cannot go on");
}

void print_hang_is_left(pid_t process, FILE *out)
{
    (void)fprintf(out, "syncscope: the program is left running. Next: gdb -p %d\n", process);
}

void print_check_goes_on(FILE *out)
{
    (void)fputs(
        "syncscope: the program has left processes running. They are checked until they end.\n",
        out);
}

void print_json_failure(int error, FILE *out)
{
    (void)fprintf(out, "syncscope: --json: cannot write the file: %s\n", strerror(error));
}

json_t *check_document(json_t *findings, struct check_state state)
{
    json_t *missed = json_array();

    for (size_t i = 0; i < state.missed_count; i++)
        append_json(missed, json_of_text(state.missed_programs[i]));

    merge_json(findings, pack_json("{so sb sb}", "not_checked", missed, "running", state.is_running,
                                   "conclusive", state.is_conclusive));
    return findings;
}

void print_profile_failure(const char *path, const char *reason, FILE *out)
{
    (void)fputs("syncscope: cannot write ", out);
    put_escaped(out, path, ESCAPE_CONTROLS);
    (void)fprintf(out, ": %s\n", reason);
}

void print_profile_summary(const struct report *report, FILE *out)
{
    (void)fputc('\n', out);
    write_text(report, out);
}

void print_profile_next_steps(const char *path, bool goes_on, FILE *out)
{
    char *quoted = quoted_words((const char *const[]){path, NULL});
    char *name = escaped(quoted, ESCAPE_CONTROLS);
    const char *prefix = *path == '-' ? "./" : ""; /* so that it is not taken for an option */

    if (goes_on)
        (void)fputs("\nThe program has left processes running. They are recorded until they end.",
                    out);
    (void)fprintf(out,
                  "\nWrote %s. Next:\n  syncscope report %s%s --by lock\n"
                  "  syncscope report %s%s --format html -o syncscope.html\n",
                  name, prefix, name, prefix, name);
    free(name);
    free(quoted);
}

void print_report_notes(const struct report *report, FILE *out)
{
    for (uint32_t i = 0; i < report->notes.count; i++) {
        (void)fputs("syncscope: ", out);
        put_escaped(out, report_string(report, report_note(report, i)), ESCAPE_CONTROLS);
        (void)fputc('\n', out);
    }
}
