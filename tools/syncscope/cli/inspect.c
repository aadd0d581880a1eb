/* The options of `syncscope inspect`. */
#include <limits.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "host/check.h"
#include "host/inspect/command.h"
#include "model/status.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope inspect [OPTION]... PID\n"
    "       syncscope inspect [OPTION]... --core FILE [PROGRAM]\n"
    "Explains why a running process hangs, or the one in a core file did. It follows each wait\n"
    "through locks, joins, pipes, file locks and child processes, and does not stop the process.\n"
    "\n"
    "  --core FILE       read a core from the kernel or gcore. Give PROGRAM if it has been moved\n"
    "  --json FILE       also write the findings and every thread there\n"
    "  --suppress FILE   leave out the findings that match its KIND:PATTERN lines\n"
    "  --debug-dir DIR   also look there for separate debug files\n"
    "  -h, --help\n"
    "\n"
    "Kinds: deadlock, self-deadlock, exit-holding-lock, fork-held-lock. A hang that rests on a\n"
    "guess is a note that says \"probably\", and a long wait is a stall note.\n"
    "\n"
    "Exit status: 66 with findings; 0 without; 125 if syncscope failed or could not see it all.\n"
    "\n"
    "Examples:\n"
    "  syncscope inspect $(pidof server)\n"
    "  syncscope inspect --core core.1234 ./server\n";

enum {
    OPTION_CORE = FIRST_LONG_OPTION,
    OPTION_JSON,
    OPTION_SUPPRESS,
    OPTION_DEBUG_DIR,
};

static const char letters[] = ":h";
static const struct option long_options[] = {
    {"core", required_argument, NULL, OPTION_CORE},
    {"json", required_argument, NULL, OPTION_JSON},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static pid_t parse_process(int count, char **words)
{
    if (count == 0)
        die(EXIT_SYNCSCOPE_FAILED, "no process id was given; see 'syncscope inspect --help'");
    if (count > 1)
        die(EXIT_SYNCSCOPE_FAILED, "give one process id. Its descendants are inspected with it");
    if (**words < '0' || **words > '9')
        die(EXIT_SYNCSCOPE_FAILED, "'%s' is not a process id. For a core file, use --core", *words);
    return (pid_t)parse_integer("the process id", *words, 1, INT_MAX);
}

int inspect_command(int argc, char **argv)
{
    struct inspect_options options = {.json_path =
                                          find_json_option(argc, argv, letters, long_options)};
    char *debug_folder = NULL;

    check_clear_json(options.json_path);
    for (int option; (option = next_option(argc, argv, letters, long_options)) != -1;) {
        switch (option) {
        case OPTION_CORE:
            options.core = parse_file_name("--core", optarg);
            break;
        case OPTION_JSON: /* found above */
            break;
        case OPTION_SUPPRESS:
            suppressions_read(&options.suppressions, optarg);
            break;
        case OPTION_DEBUG_DIR:
            free(debug_folder);
            options.debug_folder = debug_folder = parse_debug_folder(optarg);
            break;
        default:
            free(debug_folder);
            return print_help(usage);
        }
    }
    if (!options.core)
        options.process = parse_process(argc - optind, argv + optind);
    else if (argc - optind > 1)
        die(EXIT_SYNCSCOPE_FAILED, "give at most one program after the core");
    else
        options.program = argv[optind];

    const int status = inspect_run(&options);
    free(debug_folder);
    return status;
}
