#include <stdlib.h>
#include <string.h>

#include "stress/runner.h"
#include "support/options.h"

/* The largest whole number that every JSON reader keeps exactly. */
#define MAX_SEED ((UINT64_C(1) << 53) - 1)

static const char usage[] =
    "Usage: sync-stress [OPTION]... [SCENARIO]...\n"
    "Stresses libsync's locks and waits. With no SCENARIO, runs them all.\n"
    "\n"
    "  --list         name and describe the scenarios\n"
    "  --threads N    workers in each scenario, 2 to 1024 (default: 4 a core, at most 64)\n"
    "  --seconds S    length of each scenario (default 0.5)\n"
    "  --seed N       for the workers' choices (default: a new one each run)\n"
    "  --watchdog S   a worker that stands still this long has hung (default 10)\n"
    "  --json         write the results to standard output as JSON, and the table to stderr\n"
    "  --self-test    run broken locks instead, and pass only if they are caught\n"
    "  -h, --help\n"
    "\n"
    "Exit status: 0 if all pass, 1 if any fails, 2 for a bad option.\n"
    "Example: sync-stress --threads 32 --seconds 60 timeouts fork\n";

enum {
    OPTION_LIST = FIRST_LONG_OPTION,
    OPTION_THREADS,
    OPTION_SECONDS,
    OPTION_SEED,
    OPTION_WATCHDOG,
    OPTION_JSON,
    OPTION_SELF_TEST,
};

static const struct option options[] = {
    {"list", no_argument, NULL, OPTION_LIST},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"seed", required_argument, NULL, OPTION_SEED},
    {"watchdog", required_argument, NULL, OPTION_WATCHDOG},
    {"json", no_argument, NULL, OPTION_JSON},
    {"self-test", no_argument, NULL, OPTION_SELF_TEST},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct request {
    struct settings settings;
    bool list;
    bool json;
};

static struct request parse_options(int argc, char **argv)
{
    uint64_t entropy = (uint64_t)clock_ns(CLOCK_REALTIME);
    struct request request = {.settings = {
                                  .program = argv[0],
                                  .threads = core_count() < 16 ? 4 * core_count() : 64,
                                  .duration = SECOND / 2,
                                  .seed = next_random(&entropy) % 1000000000,
                              }};
    struct settings *settings = &request.settings;

    for (int option; (option = next_option(argc, argv, ":h", options)) != -1;) {
        switch (option) {
        case OPTION_LIST:
            request.list = true;
            break;
        case OPTION_THREADS:
            settings->threads = (int)parse_integer("--threads", optarg, 2, MAX_THREADS);
            break;
        case OPTION_SECONDS:
            settings->duration = parse_seconds("--seconds", optarg);
            break;
        case OPTION_SEED:
            settings->seed = parse_integer("--seed", optarg, 0, MAX_SEED);
            break;
        case OPTION_WATCHDOG:
            settings->watchdog_timeout = parse_seconds("--watchdog", optarg);
            break;
        case OPTION_JSON:
#ifdef STRESS_MINIMAL
            die(2, "--json is not in a build with LIBSYNC_STRESS_MINIMAL");
#endif
            request.json = true;
            break;
        case OPTION_SELF_TEST:
            settings->self_test = true;
            break;
        default:
            printf("%s", usage);
            exit(finish_standard_output(EXIT_SUCCESS));
        }
    }
    /* The self-test has to sit out a real hang. */
    if (settings->watchdog_timeout == 0)
        settings->watchdog_timeout = (settings->self_test ? 2 : 10) * SECOND;
    return request;
}

static const struct scenario *find_scenario(const struct scenario *table, size_t count,
                                            const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(table[i].name, name) == 0)
            return &table[i];
    }
    die(EXIT_USAGE, "no scenario is called '%s'; see %s--list", name,
        table == self_tests ? "--self-test " : "");
}

static int run_all(const struct request *request, struct result *results, size_t count)
{
    FILE *table = request->json ? stderr : stdout;
    size_t failed = 0;
    size_t skipped = 0;

    print_heading(table, &request->settings);
    for (struct result *result = results; result < results + count; result++) {
        run_scenario(&request->settings, result);
        print_row(table, result);
        skipped += result->verdict == SKIPPED;
        if (!is_success(result)) {
            print_failure(&request->settings, result);
            failed++;
        }
    }
    (void)fprintf(table, "%zu passed, %zu failed", count - failed - skipped, failed);
    (void)fprintf(table, skipped ? ", %zu skipped\n" : "\n", skipped);
#ifndef STRESS_MINIMAL
    if (request->json)
        print_json(&request->settings, results, count);
#endif
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], TRIAL_ARGUMENT) == 0)
        be_trial();

    require_standard_streams();
    const struct request request = parse_options(argc, argv);
    const struct scenario *table = scenario_table(&request.settings);
    const size_t known = request.settings.self_test ? self_test_count : scenario_count;
    const size_t named = (size_t)(argc - optind);
    const size_t count = named ? named : known;
    struct result *results = allocate(count, sizeof *results);
    int status = EXIT_SUCCESS;

    for (size_t i = 0; i < count; i++)
        results[i].scenario =
            named ? find_scenario(table, known, argv[optind + (int)i]) : &table[i];
    if (!request.list)
        status = run_all(&request, results, count);
    for (size_t i = 0; i < count; i++) {
        if (request.list)
            printf("%-24s %s\n", results[i].scenario->name, results[i].scenario->summary);
        free(results[i].output);
    }
    free(results);
    return finish_standard_output(status);
}
