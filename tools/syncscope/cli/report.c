#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "model/file.h"
#include "report/report.h"
#include "report/words.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope report [FILE] [OPTION]...\n"
    "Shows a profile that 'syncscope profile' wrote, or is still writing.\n"
    "The default FILE is " DEFAULT_FILE ".\n"
    "\n"
    "  --format FORMAT    text (the default), json, folded, pprof or html\n"
    "  --by VIEW          holder: whose stack caused the waiting (the default)\n"
    "                     waiter: whose stack waited\n"
    "                     lock:   each lock, with a histogram of its waits\n"
    "  --idle             show waits for work or for events, on condvars, semaphores,\n"
    "                     barriers and joins, and not contention\n"
    "  --diff OLD         show what has changed since the profile OLD\n"
    "  --top N            for text: so many entries (default 10; 0 for all)\n"
    "  --debug-dir DIR    also look there for separate debug files\n"
    "  -o, --output FILE  write there, and not to standard output\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  syncscope report syncscope.prof --by lock\n"
    "  syncscope report syncscope.prof --format html -o waits.html\n"
    "  syncscope report after.prof --diff before.prof\n"
    "  syncscope report syncscope.prof --format pprof -o waits.pb.gz\n";

enum {
    OPTION_FORMAT = FIRST_LONG_OPTION,
    OPTION_BY,
    OPTION_IDLE,
    OPTION_DIFF,
    OPTION_TOP,
    OPTION_DEBUG_DIR,
};

static const struct option long_options[] = {
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"by", required_argument, NULL, OPTION_BY},
    {"idle", no_argument, NULL, OPTION_IDLE},
    {"diff", required_argument, NULL, OPTION_DIFF},
    {"top", required_argument, NULL, OPTION_TOP},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char *const view_names[] = {
    [BY_WAITER] = "waiter", [BY_HOLDER] = "holder", [BY_LOCK] = "lock", NULL};
static const char *const format_names[] = {"text", "json", "folded", "pprof", "html", NULL};
static report_writer_t *const writers[] = {write_text, write_json, write_folded, write_pprof,
                                           write_html};

struct request {
    struct report_options options;
    report_writer_t *write;
    const char *paths[ERA_COUNT], *output;
    char *debug_folder;
};

static size_t choose(const char *option, const char *const *names, const char *choices)
{
    for (size_t i = 0; names[i]; i++) {
        if (strcmp(names[i], optarg) == 0)
            return i;
    }
    die(EXIT_SYNCSCOPE_FAILED, "%s must be %s, not '%s'", option, choices, optarg);
}

static void read_profile(struct profile *profile, const char *path, const char *output)
{
    struct file_error error;
    struct stat in;
    struct stat out;

    if (!profile_read(profile, path, &error))
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", path, error.text);
    if (output && stat(path, &in) == 0 && stat(output, &out) == 0 && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        die(EXIT_SYNCSCOPE_FAILED, "-o %s would write over the profile itself", output);
}

static void write_report(const struct request *request, const struct report *report)
{
    const char *name = request->output ? request->output : "standard output";
    FILE *out = request->output ? fopen(request->output, "we") : stdout;

    if (!out)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", name, strerror(errno));
    if (request->write == write_pprof && isatty(fileno(out)))
        die(EXIT_SYNCSCOPE_FAILED, "pprof's format is binary; name a file with -o");
    request->write(report, out);
    if (fflush(out) != 0 || ferror(out) || fclose(out) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", name, strerror(errno));

    /* The other formats have a place for them. */
    for (uint32_t i = 0; request->write == write_folded && i < report->notes.count; i++) {
        const struct note *note = table_row(&report->notes, i);

        (void)fputs("syncscope: ", stderr);
        put_escaped(stderr, report_string(report, note->key.text), ESCAPE_CONTROLS);
        (void)fputc('\n', stderr);
    }
}

static void run(const struct request *request)
{
    struct profile profiles[ERA_COUNT];
    struct named_profile named[ERA_COUNT] = {0};
    const int count = request->paths[BEFORE] ? ERA_COUNT : 1;
    struct report report;

    for (int era = 0; era < count; era++)
        read_profile(&profiles[era], request->paths[era], request->output);
    for (int era = 0; era < count; era++)
        named[era] = (struct named_profile){
            &profiles[era], symbolize(&profiles[era], (struct symbol_options){
                                                          .debug_folder = request->debug_folder})};
    report_build(&report, named, request->options);
    write_report(request, &report);
    report_free(&report);
    for (int era = 0; era < count; era++) {
        free(named[era].findings);
        profile_free(&profiles[era]);
    }
}

int report_command(int argc, char **argv)
{
    struct request request = {{.by = BY_HOLDER, .top = 10, .depth = SIZE_MAX}, .write = write_text};

    for (int option; (option = next_option(argc, argv, ":ho:", long_options)) != -1;) {
        switch (option) {
        case OPTION_FORMAT:
            request.write =
                writers[choose("--format", format_names, "text, json, folded, pprof or html")];
            break;
        case OPTION_BY:
            request.options.by = (enum view)choose("--by", view_names, "holder, waiter or lock");
            break;
        case OPTION_IDLE:
            request.options.idle = true;
            break;
        case OPTION_DIFF:
            request.paths[BEFORE] = optarg;
            break;
        case OPTION_TOP:
            request.options.top = (size_t)parse_integer("--top", optarg, 0, UINT32_MAX);
            break;
        case OPTION_DEBUG_DIR:
            free(request.debug_folder);
            request.debug_folder = real_folder(optarg);
            break;
        case 'o':
            request.output = strcmp(optarg, "-") == 0 ? NULL : optarg;
            break;
        default:
            return print_help(usage);
        }
    }
    if (argc - optind > 1)
        die(EXIT_SYNCSCOPE_FAILED, "report takes one profile; see 'syncscope report --help'");
    request.paths[NOW] = optind < argc ? argv[optind] : DEFAULT_FILE;
    request.options.by_function = request.write == write_folded;
    if (request.options.top == 0)
        request.options.top = SIZE_MAX;
    run(&request);
    free(request.debug_folder);
    return EXIT_SUCCESS;
}
