/* The options of `syncscope profile`. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "host/profile/command.h"

static const char usage[] =
    "Usage: syncscope profile [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM, and records each wait for a lock in it and its children. Then prints the\n"
    "ten holders that cost the most, what they were doing, and what shorter holds would gain.\n"
    "The file can be reported on while the program runs.\n"
    "\n"
    "  -o, --output FILE    (default " DEFAULT_PROFILE "; the last one is kept as " DEFAULT_PROFILE
    ".old)\n"
    "  --timeline           also keep each wait and hold, for the html and perfetto reports\n"
    "  --delay SECONDS      leave out the start of the run, such as a warm-up\n"
    "  --keep-recursion     keep every frame of a function that calls itself\n"
    "  --memory-limit MIB   for the agent, in each process (default 1024)\n"
    "  -q, --quiet          print only errors, and programs that were not recorded\n"
    "  -h, --help\n"
    "\n"
    "Exit status: the program's own; 125 if syncscope failed or could not attach;\n"
    "126 if PROGRAM cannot be run; 127 if it is not found.\n"
    "\n"
    "Examples:\n"
    "  syncscope profile -- pigz -p 8 -k big.tar\n"
    "  syncscope profile -o cache.prof -- memcached -l 127.0.0.1 -t 8\n";

enum {
    OPTION_KEEP_RECURSION = FIRST_LONG_OPTION,
    OPTION_MEMORY_LIMIT,
    OPTION_TIMELINE,
    OPTION_DELAY,
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"keep-recursion", no_argument, NULL, OPTION_KEEP_RECURSION},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"timeline", no_argument, NULL, OPTION_TIMELINE},
    {"delay", required_argument, NULL, OPTION_DELAY},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

int profile_command(int argc, char **argv)
{
    struct profile_options options = {.path = DEFAULT_PROFILE,
                                      .backup_path = DEFAULT_PROFILE ".old",
                                      .memory_limit = DEFAULT_MEMORY_LIMIT};

    for (int option; (option = next_option(argc, argv, "+:ho:q", long_options)) != -1;) {
        switch (option) {
        case 'o':
            options.path = parse_file_name("-o", optarg);
            options.backup_path = NULL;
            break;
        case OPTION_KEEP_RECURSION:
            options.keep_recursion = true;
            break;
        case OPTION_MEMORY_LIMIT:
            options.memory_limit = parse_memory_limit(optarg);
            break;
        case OPTION_TIMELINE:
            options.has_timeline = true;
            break;
        case OPTION_DELAY:
            options.delay = parse_seconds("--delay", optarg);
            break;
        case 'q':
            options.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    options.command = program_after_options(argc, argv);
    profile_run(&options);
    return EXIT_SUCCESS;
}
