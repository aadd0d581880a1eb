/* The options of `syncscope explore`. */
#include "host/explore.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "model/status.h"
#include "support/system.h"

#define DEFAULT_SCHEDULE "syncscope.schedule"

static const char usage[] =
    "Usage: syncscope explore [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM many times, one thread at a time and choosing each switch, until it crashes,\n"
    "hangs, has a data race or exits with a status other than 0. Then shrinks that schedule, and\n"
    "saves it.\n"
    "\n"
    "  --runs N          how many schedules to try (default 10000, or no limit with --time or\n"
    "                    --exhaustive)\n"
    "  --time SECONDS    begin no schedule after that long\n"
    "  --exhaustive      cover every schedule of a small test, in place of a random sample\n"
    "  --seed N          another seed tries other schedules (default 1)\n"
    "  --save FILE       where to save one that fails (default " DEFAULT_SCHEDULE ")\n"
    "  --replay FILE     run that schedule, once\n"
    "  --gdb             with --replay: run it under gdb\n"
    "  --json FILE       also write the finding there\n"
    "  --accept STATUS   that exit status is no failure either; may be repeated\n"
    "  --suppress FILE   pass over the races that match its data-race:PATTERN lines\n"
    "  --no-races        do not look for data races, or for uses after free\n"
    "  --early-timeouts  let a timeout of a second or more pass while other threads can run\n"
    "  -j, --jobs N      how many runs at once (default: one a processor)\n"
    "  -q, --quiet       print nothing unless it fails\n"
    "  -h, --help\n"
    "\n"
    "It switches at pthread, C11, semaphore, sleep, futex, signal and descriptor calls. To switch\n"
    "at every shared access too, find data races and model weak memory, compile with\n"
    "-fsanitize=thread, and link with -lsyncscope-explore in place of that option.\n"
    "\n"
    "Exit status: 66 with a finding; 125 if syncscope failed, could not control the program or\n"
    "did not finish an exhaustive search, or a replay diverged; 126 if PROGRAM cannot be run; 127\n"
    "if it is not found; otherwise 0.\n"
    "\n"
    "Examples:\n"
    "  syncscope explore -- ./queue-test\n"
    "  syncscope explore --replay " DEFAULT_SCHEDULE " --gdb -- ./queue-test\n";

enum {
    OPTION_RUNS = FIRST_LONG_OPTION,
    OPTION_SEED,
    OPTION_SAVE,
    OPTION_REPLAY,
    OPTION_GDB,
    OPTION_JSON,
    OPTION_EARLY_TIMEOUTS,
    OPTION_TIME,
    OPTION_ACCEPT,
    OPTION_SUPPRESS,
    OPTION_NO_RACES,
    OPTION_EXHAUSTIVE,
};

static const char letters[] = "+:hj:q";
static const struct option long_options[] = {
    {"runs", required_argument, NULL, OPTION_RUNS},
    {"seed", required_argument, NULL, OPTION_SEED},
    {"save", required_argument, NULL, OPTION_SAVE},
    {"replay", required_argument, NULL, OPTION_REPLAY},
    {"gdb", no_argument, NULL, OPTION_GDB},
    {"json", required_argument, NULL, OPTION_JSON},
    {"early-timeouts", no_argument, NULL, OPTION_EARLY_TIMEOUTS},
    {"time", required_argument, NULL, OPTION_TIME},
    {"accept", required_argument, NULL, OPTION_ACCEPT},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"no-races", no_argument, NULL, OPTION_NO_RACES},
    {"exhaustive", no_argument, NULL, OPTION_EXHAUSTIVE},
    {"jobs", required_argument, NULL, 'j'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

int explore_command(int argc, char **argv)
{
    struct explore_options options = {
        .search = {.seed = 1,
                   .conditions = {SCHEDULE_VERSION, .long_timeouts_wait = true,
                                  .finds_races = true}},
        .save_path = DEFAULT_SCHEDULE,
        .json_path = find_json_option(argc, argv, letters, long_options)};

    explore_clear_json(options.json_path);
    for (int option; (option = next_option(argc, argv, letters, long_options)) != -1;) {
        switch (option) {
        case OPTION_RUNS:
            options.search.runs = parse_integer("--runs", optarg, 1, UINT32_MAX);
            break;
        case OPTION_SEED:
            options.search.seed = parse_integer("--seed", optarg, 0, UINT64_MAX);
            break;
        case OPTION_SAVE:
            options.save_path = parse_file_name("--save", optarg);
            break;
        case OPTION_REPLAY:
            options.replay_path = optarg;
            break;
        case OPTION_GDB:
            options.under_gdb = true;
            break;
        case OPTION_JSON: /* found above */
            break;
        case OPTION_EARLY_TIMEOUTS:
            options.search.conditions.long_timeouts_wait = false;
            break;
        case OPTION_TIME:
            options.search.time = (int64_t)parse_seconds("--time", optarg);
            break;
        case OPTION_ACCEPT:
            options.search.passes[parse_integer("--accept", optarg, 0, 255)] = true;
            break;
        case OPTION_SUPPRESS:
            suppressions_read(&options.suppressions, optarg);
            break;
        case OPTION_NO_RACES:
            options.search.conditions.finds_races = false;
            break;
        case OPTION_EXHAUSTIVE:
            options.search.is_exhaustive = true;
            break;
        case 'j':
            options.search.jobs = (unsigned)parse_integer("--jobs", optarg, 1, 1024);
            break;
        case 'q':
            options.search.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    options.command = program_after_options(argc, argv);
    if (!options.search.runs)
        options.search.runs =
            options.search.time || options.search.is_exhaustive ? ANY_NUMBER_OF_RUNS : DEFAULT_RUNS;
    if (options.search.is_exhaustive && options.replay_path)
        die(EXIT_SYNCSCOPE_FAILED, "--exhaustive does not go with --replay");
    if (options.under_gdb && !options.replay_path)
        die(EXIT_SYNCSCOPE_FAILED, "--gdb needs --replay");
    if (options.under_gdb && options.json_path)
        die(EXIT_SYNCSCOPE_FAILED, "--gdb does not go with --json");
    return explore_run(&options);
}
