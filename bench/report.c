/* Prints sync-bench's results as text, and writes them as JSON. */
#include <jansson.h>
#include <stdlib.h>

#include "bench/bench.h"

static bool goal_is_ratio(const struct cell *cell)
{
    return cell->goal == RATIO_AT_LEAST || cell->goal == RATIO_AT_MOST;
}

static bool more_is_better(const struct cell *cell)
{
    return cell->goal == RATIO_AT_LEAST || cell->goal == VALUE_AT_LEAST;
}

/* Only the JSON report says whether a cell meets the target that cells.c sets for it. */
static bool meets_target(const struct outcome *outcome)
{
    const struct cell *cell = outcome->cell;
    const struct sample *ours = &outcome->scores[LIBSYNC].median;
    const double figure = goal_is_ratio(cell) ? ratio_to_best(outcome, LIBSYNC) : ours->value;

    return ours->fairness >= cell->least_fairness &&
           (!cell->cpu_counts || cpu_ratio_to_best(outcome) >= cell->target) &&
           (more_is_better(cell) ? figure >= cell->target : figure <= cell->target);
}

static bool has_cpu_ratio(const struct outcome *outcome)
{
    return has_peer(outcome) && outcome->cell->goal == RATIO_AT_LEAST &&
           cpu_ratio_to_best(outcome) > 0;
}

static const char *processor_name(void)
{
    static char name[128] = "unknown processor";
    char line[256];
    FILE *info = fopen("/proc/cpuinfo", "r");

    while (info && fgets(line, sizeof line, info) &&
           sscanf(line, "model name : %127[^\n]", name) != 1) {
    }
    if (info)
        (void)fclose(info);
    return name;
}

void print_header(const struct run *run)
{
    printf("%d cores (%s); medians of %d rounds of %g s, interleaved\n", core_count(),
           processor_name(), run->rounds, (double)run->duration / (double)SECOND);
    for (enum contestant_id id = 0; id < CONTESTANT_COUNT; id++) {
        if (!is_installed(id))
            printf("NOT INSTALLED, and left out: %s (needs %s)\n", contestants[id].name,
                   contestants[id].package);
    }
}

void print_outcome(const struct outcome *outcome)
{
    printf("\n%s (threads: %d; %s)\n", outcome->cell->name, cell_threads(outcome->cell),
           outcome->cell->unit);
    for (enum contestant_id id = 0; id < CONTESTANT_COUNT; id++) {
        const struct score *score = &outcome->scores[id];

        if (!score->rounds)
            continue;
        printf("  %-24s %8.4g  %8.4g to %-8.4g %5.2fx", contestants[id].name, score->median.value,
               score->least, score->most, ratio_to_best(outcome, id));
        if (score->median.fairness > 0)
            printf("  fairness %.2f", score->median.fairness);
        if (id < FIRST_PEER)
            printf("  membarrier %.0f/s", score->median.membarriers);
        printf("\n");
    }
    (void)fflush(stdout);
}

/* A Markdown table with a row for each cell. scripts/bench copies it into docs/performance.md. */
void print_summary(const struct run *run)
{
    printf("\n| Cell               | Unit                         | libsync (range)           "
           "| Best peer          |  Ratio | CPU ratio | Fenced ratio | membarrier/s |\n"
           "|--------------------|------------------------------|---------------------------"
           "|--------------------|-------:|----------:|-------------:|-------------:|\n");
    for (size_t i = 0; i < run->outcome_count; i++) {
        const struct outcome *outcome = &run->outcomes[i];
        const struct cell *cell = outcome->cell;
        const struct score *ours = &outcome->scores[LIBSYNC];
        char unit[64], own[64], best[64], cpu[16] = "";

        if (!has_peer(outcome)) {
            printf("| %-18s | no peer is installed\n", cell->name);
            continue;
        }

        (void)snprintf(unit, sizeof unit, "%s%s", cell->unit,
                       more_is_better(cell) ? "" : " (less is better)");
        (void)snprintf(own, sizeof own, "%.4g (%.4g-%.4g)", ours->median.value, ours->least,
                       ours->most);
        (void)snprintf(best, sizeof best, "%s %.4g", contestants[outcome->best_peer].name,
                       outcome->scores[outcome->best_peer].median.value);
        if (has_cpu_ratio(outcome))
            (void)snprintf(cpu, sizeof cpu, "%.2f", cpu_ratio_to_best(outcome));
        printf("| %-18s | %-28s | %-25s | %-18s | %6.2f | %9s | %12.2f | %12.0f |\n", cell->name,
               unit, own, best, ratio_to_best(outcome, LIBSYNC), cpu,
               ratio_to_best(outcome, LIBSYNC_FENCED), ours->median.membarriers);
    }
    printf("\nEach ratio is libsync's result over the best peer's. The CPU ratio compares\n"
           "operations per second of CPU time. The fenced ratio is with membarrier off.\n");
}

static json_t *score_json(const struct outcome *outcome, enum contestant_id id)
{
    const struct score *score = &outcome->scores[id];
    json_t *samples = json_array();

    for (int round = 0; round < score->rounds; round++)
        json_array_append_new(samples, json_real(score->samples[round].value));
    return json_pack("{sf sf sf so* so* so* so}", "median", score->median.value, "min",
                     score->least, "max", score->most, "ratio_to_best_peer",
                     has_peer(outcome) ? json_real(ratio_to_best(outcome, id)) : NULL, "fairness",
                     score->median.fairness > 0 ? json_real(score->median.fairness) : NULL,
                     "membarriers_per_second",
                     id < FIRST_PEER ? json_real(score->median.membarriers) : NULL, "samples",
                     samples);
}

static json_t *outcome_json(const struct outcome *outcome)
{
    const struct cell *cell = outcome->cell;
    json_t *scores = json_object();

    for (enum contestant_id id = 0; id < CONTESTANT_COUNT; id++) {
        if (outcome->scores[id].rounds)
            json_object_set_new(scores, contestants[id].name, score_json(outcome, id));
    }
    json_t *target =
        json_pack("{ss sf so}", "of", goal_is_ratio(cell) ? "ratio_to_best_peer" : "median",
                  more_is_better(cell) ? "at_least" : "at_most", cell->target, "met",
                  has_peer(outcome) ? json_boolean(meets_target(outcome)) : json_null());
    return json_pack("{ss ss si ss? so* so so}", "name", cell->name, "unit", cell->unit, "threads",
                     cell_threads(cell), "best_peer",
                     has_peer(outcome) ? contestants[outcome->best_peer].name : NULL,
                     "cpu_ratio_to_best_peer",
                     has_cpu_ratio(outcome) ? json_real(cpu_ratio_to_best(outcome)) : NULL,
                     "target", target, "results", scores);
}

void write_json(const struct run *run, FILE *file)
{
    json_t *outcomes = json_array();
    json_t *missing = json_array();

    for (size_t i = 0; i < run->outcome_count; i++)
        json_array_append_new(outcomes, outcome_json(&run->outcomes[i]));
    for (enum contestant_id id = 0; id < CONTESTANT_COUNT; id++) {
        if (!is_installed(id))
            json_array_append_new(missing, json_string(contestants[id].name));
    }
    json_t *root =
        json_pack("{si ss si sf so so}", "cores", core_count(), "processor", processor_name(),
                  "rounds", run->rounds, "seconds", (double)run->duration / (double)SECOND,
                  "not_installed", missing, "cells", outcomes);
    if (!root)
        die(EXIT_FAILURE, "cannot build the JSON report");
    json_dumpf(root, file, JSON_INDENT(1) | JSON_REAL_PRECISION(5));
    (void)fputc('\n', file);
    json_decref(root);
}
