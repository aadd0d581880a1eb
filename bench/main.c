#include <fnmatch.h>
#include <stdlib.h>

#include "bench/bench.h"
#include "support/options.h"

static const char usage[] =
    "Usage: sync-bench [OPTION]... [CELL]...\n"
    "Measures libsync beside its peers. Run nothing else meanwhile.\n"
    "A CELL may be a pattern; with none, all are run.\n"
    "\n"
    "  --list         name the cells\n"
    "  --rounds N     measurements of each contestant in each cell (default 15)\n"
    "  --seconds S    length of one measurement (default 0.2)\n"
    "  --json FILE    also write the results as JSON\n"
    "  --chart FILE   also draw the throughput cells as SVG\n"
    "  -h, --help\n"
    "\n"
    "Example: sync-bench --rounds 3 uncontended 'hot-*'\n";

enum {
    OPTION_LIST = FIRST_LONG_OPTION,
    OPTION_ROUNDS,
    OPTION_SECONDS,
    OPTION_JSON,
    OPTION_CHART,
};

static const struct option options[] = {
    {"list", no_argument, NULL, OPTION_LIST},
    {"rounds", required_argument, NULL, OPTION_ROUNDS},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"json", required_argument, NULL, OPTION_JSON},
    {"chart", required_argument, NULL, OPTION_CHART},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void choose_cells(struct run *run, char **patterns)
{
    size_t cell_count;
    const struct cell *cells = list_cells(&cell_count);
    bool *chosen = allocate(cell_count, sizeof *chosen);

    for (char **pattern = patterns; *pattern; pattern++) {
        bool found = false;

        for (size_t i = 0; i < cell_count; i++) {
            if (fnmatch(*pattern, cells[i].name, 0) == 0)
                found = chosen[i] = true;
        }
        if (!found)
            die(EXIT_USAGE, "no cell is called '%s'; see --list", *pattern);
    }
    run->outcomes = allocate(cell_count, sizeof *run->outcomes);
    for (size_t i = 0; i < cell_count; i++) {
        if (chosen[i] || !*patterns)
            run->outcomes[run->outcome_count++].cell = &cells[i];
    }
    free(chosen);
}

int main(int argc, char **argv)
{
    struct run run = {.rounds = 15, .duration = 200 * MILLISECOND};
    const char *json_path = NULL;
    const char *chart_path = NULL;
    bool list = false;

    require_standard_streams();
    for (int option; (option = next_option(argc, argv, ":h", options)) != -1;) {
        switch (option) {
        case OPTION_LIST:
            list = true;
            break;
        case OPTION_ROUNDS:
            run.rounds = (int)parse_integer("--rounds", optarg, 1, MAX_ROUNDS);
            break;
        case OPTION_SECONDS:
            run.duration = parse_seconds("--seconds", optarg);
            break;
        case OPTION_JSON:
            json_path = optarg;
            break;
        case OPTION_CHART:
            chart_path = optarg;
            break;
        default:
            printf("%s", usage);
            return finish_standard_output(EXIT_SUCCESS);
        }
    }
    choose_cells(&run, argv + optind);
    if (list) {
        for (size_t i = 0; i < run.outcome_count; i++)
            puts(run.outcomes[i].cell->name);
        free(run.outcomes);
        return finish_standard_output(EXIT_SUCCESS);
    }
    FILE *json = json_path ? open_output("--json", json_path) : NULL;
    FILE *chart = chart_path ? open_output("--chart", chart_path) : NULL;

    print_header(&run);
    for (size_t i = 0; i < run.outcome_count; i++) {
        measure(&run, &run.outcomes[i]);
        print_outcome(&run.outcomes[i]);
    }
    print_summary(&run);
    if (json) {
        write_json(&run, json);
        finish_output(json, json_path);
    }
    if (chart) {
        write_chart(&run, chart);
        finish_output(chart, chart_path);
    }
    free(run.outcomes);
    return finish_standard_output(EXIT_SUCCESS);
}
