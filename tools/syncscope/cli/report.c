/* The options of `syncscope report`. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "host/report.h"
#include "model/status.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope report [FILE] [OPTION]...\n"
    "Shows a profile that 'syncscope profile' wrote, or is still writing.\n"
    "The default FILE is " DEFAULT_PROFILE ".\n"
    "\n"
    "  --format FORMAT    text (the default), json, folded, pprof, html, or\n"
    "                     perfetto, which needs 'syncscope profile --timeline'\n"
    "  --by VIEW          holder: whose stack caused the waiting (the default)\n"
    "                     waiter: whose stack waited\n"
    "                     lock:   each lock, with a histogram of its waits\n"
    "                     cause:  where holders spent the time for which others waited\n"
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
    "  syncscope report syncscope.prof --format pprof -o waits.pb.gz\n"
    "  syncscope report syncscope.prof --format perfetto -o waits.pftrace\n";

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
    [BY_WAITER] = "waiter", [BY_HOLDER] = "holder", [BY_LOCK] = "lock", [BY_CAUSE] = "cause", NULL};
static const char *const format_names[] = {"text", "json",     "folded", "pprof",
                                           "html", "perfetto", NULL};
static report_writer_t *const writers[] = {write_text,  write_json, write_folded,
                                           write_pprof, write_html, write_perfetto};

/* The index of `optarg` in `names`. `choices` lists them for the error message. */
static size_t choose(const char *option, const char *const *names, const char *choices)
{
    for (size_t i = 0; names[i]; i++) {
        if (strcmp(names[i], optarg) == 0)
            return i;
    }
    die(EXIT_SYNCSCOPE_FAILED, "%s must be %s, not '%s'", option, choices, optarg);
}

int report_command(int argc, char **argv)
{
    struct report_request request = {{.by = BY_HOLDER, .top = 10, .depth = SIZE_MAX},
                                     .write = write_text};

    for (int option; (option = next_option(argc, argv, ":ho:", long_options)) != -1;) {
        switch (option) {
        case OPTION_FORMAT:
            request.write = writers[choose("--format", format_names,
                                           "text, json, folded, pprof, html or perfetto")];
            break;
        case OPTION_BY:
            request.options.by =
                (enum view)choose("--by", view_names, "holder, waiter, lock or cause");
            break;
        case OPTION_IDLE:
            request.options.idle = true;
            break;
        case OPTION_DIFF:
            request.paths[SIDE_OLD] = optarg;
            break;
        case OPTION_TOP:
            request.options.top = (size_t)parse_integer("--top", optarg, 0, UINT32_MAX);
            break;
        case OPTION_DEBUG_DIR:
            free(request.debug_folder);
            request.debug_folder = parse_debug_folder(optarg);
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
    if (request.options.by == BY_CAUSE && request.options.idle)
        die(EXIT_SYNCSCOPE_FAILED, "--by cause is about holders, and idle waits have none");
    if (request.write == write_perfetto && request.paths[SIDE_OLD])
        die(EXIT_SYNCSCOPE_FAILED, "--format perfetto shows one run, so it cannot take --diff");
    request.paths[SIDE_NEW] = optind < argc ? argv[optind] : DEFAULT_PROFILE;
    request.options.by_function = request.write == write_folded;
    request.options.wants_spans = request.write == write_perfetto ||
                                  (request.write == write_html && !request.paths[SIDE_OLD]);
    if (request.options.top == 0)
        request.options.top = SIZE_MAX;
    report_run(&request);
    free(request.debug_folder);
    return EXIT_SUCCESS;
}
