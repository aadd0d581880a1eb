#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "stress/runner.h"

const char *const verdict_names[] = {
    [PASSED] = "pass",         [VIOLATED] = "violation", [HUNG] = "hang",
    [SANITIZED] = "sanitizer", [CRASHED] = "crash",      [SKIPPED] = "skipped",
};

double in_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / (double)SECOND;
}

bool is_success(const struct result *result)
{
    const unsigned caught_by = result->scenario->caught_by;

    if (!caught_by)
        return result->verdict == PASSED;
    return result->verdict == SKIPPED || (caught_by & 1U << result->verdict);
}

/* A quote takes four bytes. Returns the end of what it wrote. */
static char *put_shell_word(char *end, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";

    if (word[strspn(word, plain)] == '\0')
        return end + sprintf(end, "%s", word);
    *end++ = '\'';
    for (; *word; word++)
        end += *word == '\'' ? sprintf(end, "'\\''") : sprintf(end, "%c", *word);
    *end++ = '\'';
    return end;
}

char *rerun_command(const struct settings *settings, const struct result *result)
{
    const size_t room_for_options = 256;
    const char *name = result->scenario->name;
    char *command = allocate(4 * strlen(settings->program) + strlen(name) + room_for_options, 1);
    char *end = command;

    if (!sync_membarrier_is_enabled())
        end += sprintf(end, "LIBSYNC_MEMBARRIER=0 ");
    end = put_shell_word(end, settings->program);
    if (settings->self_test)
        end += sprintf(end, " --self-test");
    else
        end += sprintf(end, " --seconds %g", in_seconds(settings->duration));
    (void)sprintf(end, " --threads %d --seed %" PRIu64 " --watchdog %g %s", settings->threads,
                  settings->seed, in_seconds(settings->watchdog_timeout), name);
    return command;
}

void print_failure(const struct settings *settings, const struct result *result)
{
    char *command = rerun_command(settings, result);

    (void)fprintf(stderr, "\n%s: %s\n%srerun: %s\n\n", result->scenario->name,
                  result->verdict == PASSED ? "the broken lock was not caught" : result->message,
                  result->output, command);
    free(command);
}

void print_heading(FILE *file, const struct settings *settings)
{
    (void)fprintf(file, "%s build, %d threads on %d cores, seed %" PRIu64 ", membarrier %s\n",
                  build_name, settings->threads, core_count(), settings->seed,
                  sync_membarrier_is_enabled() ? "on" : "OFF (not the tuned path)");
    if (settings->self_test)
        (void)fprintf(file, "%-24s %-10s %s\n", "broken lock", "verdict", "how");
    else
        (void)fprintf(file, "%-24s %-10s %10s %12s\n", "scenario", "verdict", "steps",
                      "membarriers");
}

void print_row(FILE *file, const struct result *result)
{
    const char *name = result->scenario->name;

    if (result->verdict == SKIPPED)
        (void)fprintf(file, "%-24s %-10s this build cannot see the fault\n", name, "skipped");
    else if (result->scenario->caught_by)
        (void)fprintf(file, "%-24s %-10s %.*s\n", name, is_success(result) ? "caught" : "FAIL",
                      (int)strcspn(result->message, "/("), result->message);
    else if (is_success(result))
        (void)fprintf(file, "%-24s %-10s %10" PRIu64 " %12zu\n", name, "pass", result->steps,
                      result->membarriers);
    else
        (void)fprintf(file, "%-24s %-10s %10" PRIu64 " %12s  %s\n", name, "FAIL", result->steps,
                      "-", verdict_names[result->verdict]);
    (void)fflush(file);
}
