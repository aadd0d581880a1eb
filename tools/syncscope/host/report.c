/* Reads the profiles for `syncscope report`, and writes the report where it was asked for. */
#include "host/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/build_report.h"
#include "host/files.h"
#include "host/symbols.h"
#include "model/file.h"
#include "model/status.h"
#include "report/run_output.h"
#include "support/system.h"

static void read_profile(struct profile *profile, const char *path, const char *output)
{
    struct file_error error;

    if (!profile_read(profile, path, &error))
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", path, error.text);
    if (output && are_one_file(path, output))
        die(EXIT_SYNCSCOPE_FAILED, "-o %s would write over the profile itself", output);
}

/*
 * A report can be in any of six formats, so an earlier one cannot be recognized, and -o may
 * replace any file. The exceptions are the records of a run, which may never recur.
 */
static void require_no_stored_data(const char *output)
{
    const enum file_content content = file_content_of(output);

    if (content == CONTENT_PROFILE || content == CONTENT_SCHEDULE)
        die(EXIT_SYNCSCOPE_FAILED, "-o %s would write over a stored %s", output,
            content == CONTENT_PROFILE ? "profile" : "schedule");
    if (content == CONTENT_UNREADABLE)
        die(EXIT_SYNCSCOPE_FAILED, "-o %s cannot be read, and may be a stored profile or schedule",
            output);
}

static void write_report(const struct report_request *request, const struct report *report)
{
    const char *name = request->output ? request->output : "standard output";
    FILE *out = request->output ? fopen(request->output, "we") : stdout;

    if (!out)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", name, strerror(errno));
    if ((request->write == write_pprof || request->write == write_perfetto) && isatty(fileno(out)))
        die(EXIT_SYNCSCOPE_FAILED, "%s's format is binary; name a file with -o",
            request->write == write_pprof ? "pprof" : "Perfetto");
    request->write(report, out);
    if (fflush(out) != 0 || ferror(out) || fclose(out) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", name, strerror(errno));
    /* Folded stacks have no place for the notes, and in a trace they are easy to miss. */
    if (request->write == write_folded || request->write == write_perfetto)
        print_report_notes(report, stderr);
}

void report_run(const struct report_request *request)
{
    struct profile profiles[SIDE_COUNT];
    const int count = request->paths[SIDE_OLD] ? SIDE_COUNT : 1;
    struct report report;

    for (int side = 0; side < count; side++)
        read_profile(&profiles[side], request->paths[side], request->output);
    if (request->write == write_perfetto && !(profiles[SIDE_NEW].flags & PROFILE_HAS_TIMELINE))
        die(EXIT_SYNCSCOPE_FAILED,
            "%s has no timeline; record one with 'syncscope profile --timeline'",
            request->paths[SIDE_NEW]);
    if (request->output)
        require_no_stored_data(request->output);
    for (int side = 0; side < count; side++)
        symbolize_profile(&profiles[side],
                          (struct symbol_options){.debug_folder = request->debug_folder});
    build_report(&report, &profiles[SIDE_NEW], count == SIDE_COUNT ? &profiles[SIDE_OLD] : NULL,
                 request->options);
    write_report(request, &report);
    report_free(&report);
    for (int side = 0; side < count; side++)
        profile_free(&profiles[side]);
}
