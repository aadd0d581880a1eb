/* The options of `syncscope check`. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "host/check.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope check [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM, and explains each deadlock, hang or misuse of a lock in it and its children.\n"
    "A hang that nothing could end, not even a request to stop, ends them all.\n"
    "\n"
    "  --json FILE          also write the findings there\n"
    "  --stall SECONDS      print a note on a wait that has lasted so long (default 3)\n"
    "  --timeout SECONDS    after so long, print every thread's state and end the program\n"
    "  --suppress FILE      leave out the findings that match its KIND:PATTERN lines\n"
    "  --keep-running       leave a hung program for a debugger\n"
    "  --debug-dir DIR      also look there for separate debug files\n"
    "  --memory-limit MIB   for the agent, in each process (default 1024)\n"
    "  -q, --quiet          print nothing if there is nothing to report\n"
    "  -h, --help\n"
    "\n"
    "Kinds: deadlock, self-deadlock, stuck-wait, lock-order, exit-holding-lock, bad-unlock,\n"
    "destroy-held, fork-held-lock, use-after-destroy, timeout; and stall, which is only a note.\n"
    "Only explore finds a data-race.\n"
    "\n"
    "Exit status: 66 with findings; 125 if syncscope failed, could not attach or is inconclusive;\n"
    "126 if PROGRAM cannot be run; 127 if it is not found; otherwise the program's own.\n"
    "\n"
    "Examples:\n"
    "  syncscope check -- ./server --threads 8\n"
    "  syncscope check --json findings.json --timeout 600 -- make test\n";

enum {
    OPTION_JSON = FIRST_LONG_OPTION,
    OPTION_STALL,
    OPTION_TIMEOUT,
    OPTION_SUPPRESS,
    OPTION_KEEP_RUNNING,
    OPTION_DEBUG_DIR,
    OPTION_MEMORY_LIMIT,
};

static const char letters[] = "+:hq";
static const struct option long_options[] = {
    {"json", required_argument, NULL, OPTION_JSON},
    {"stall", required_argument, NULL, OPTION_STALL},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"keep-running", no_argument, NULL, OPTION_KEEP_RUNNING},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

int check_command(int argc, char **argv)
{
    struct check_options options = {.json_path =
                                        find_json_option(argc, argv, letters, long_options),
                                    .stall_time = 3 * SECOND,
                                    .memory_limit = DEFAULT_MEMORY_LIMIT};

    check_clear_json(options.json_path);
    for (int option; (option = next_option(argc, argv, letters, long_options)) != -1;) {
        switch (option) {
        case OPTION_JSON: /* found above */
            break;
        case OPTION_STALL:
            options.stall_time = (uint64_t)parse_seconds("--stall", optarg);
            break;
        case OPTION_TIMEOUT:
            options.timeout = (uint64_t)parse_seconds("--timeout", optarg);
            break;
        case OPTION_SUPPRESS:
            suppressions_read(&options.suppressions, optarg);
            break;
        case OPTION_KEEP_RUNNING:
            options.keep_running = true;
            break;
        case OPTION_DEBUG_DIR:
            options.debug_folder = parse_debug_folder(optarg);
            break;
        case OPTION_MEMORY_LIMIT:
            options.memory_limit = parse_memory_limit(optarg);
            break;
        case 'q':
            options.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    options.command = program_after_options(argc, argv);
    check_run(&options);
    return EXIT_SUCCESS;
}
