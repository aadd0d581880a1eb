/* Runs a cell: all contestants in turn, round after round, each time in a new process. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"

enum {
    GRACE_SECONDS = 120
};

/* Modules lie beside the program. */
static const char *module_path(const char *module)
{
    static char path[PATH_MAX + 64];
    char program[PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        die(EXIT_FAILURE, "/proc/self/exe: %s", strerror(errno));
    *strrchr(program, '/') = '\0';
    (void)snprintf(path, sizeof path, "%s/peer_%s.so", program, module);
    return path;
}

bool is_installed(enum contestant_id id)
{
    return access(module_path(contestants[id].module), R_OK) == 0;
}

static struct sample run_trial(const struct run *run, const struct cell *cell,
                               enum contestant_id id)
{
    struct trial trial = {.cell = cell, .threads = cell_threads(cell), .duration = run->duration};

    alarm((unsigned)(2 * run->duration / SECOND) + GRACE_SECONDS);
    if (cell->one_cpu)
        keep_to_one_cpu();
    setenv("LIBSYNC_MEMBARRIER", id == LIBSYNC_FENCED ? "0" : "1", true);
    void *module =
        dlopen(module_path(cell->of_mutex && id < FIRST_PEER ? "mutex" : contestants[id].module),
               RTLD_NOW);
    if (!module)
        die(EXIT_FAILURE, "%s", dlerror());
    trial.locks = dlsym(module, "bench_lock");
    trial.waits = dlsym(module, "bench_wait");
    *(void **)&trial.loop = cell->loop ? dlsym(module, cell->loop) : NULL;
    *(void **)&trial.membarrier_count = dlsym(module, "sync_membarrier_count");
    return cell->workload(&trial);
}

static struct sample take_sample(const struct run *run, const struct cell *cell,
                                 enum contestant_id id)
{
    struct sample sample;
    int channel[2];

    if (pipe(channel) != 0)
        die(EXIT_FAILURE, "pipe: %s", strerror(errno));
    const pid_t child = start_child();
    if (child == 0) {
        sample = run_trial(run, cell, id);
        _exit(write(channel[1], &sample, sizeof sample) != sizeof sample);
    }
    close(channel[1]);
    if (read(channel[0], &sample, sizeof sample) != sizeof sample)
        die(EXIT_FAILURE, "%s crashed or hung in %s", contestants[id].name, cell->name);
    close(channel[0]);
    waitpid(child, NULL, 0);
    return sample;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void summarize(struct score *score)
{
    double values[MAX_ROUNDS], fairness[MAX_ROUNDS], membarriers[MAX_ROUNDS];

    for (int round = 0; round < score->rounds; round++) {
        values[round] = score->samples[round].value;
        fairness[round] = score->samples[round].fairness;
        membarriers[round] = score->samples[round].membarriers;
    }
    score->median = (struct sample){.value = median(values, score->rounds),
                                    .fairness = median(fairness, score->rounds),
                                    .membarriers = median(membarriers, score->rounds)};
    score->least = values[0];
    score->most = values[score->rounds - 1];
}

/*
 * A virtual machine can flip between fast and slow every few seconds. Two medians may then come
 * from different states, but two samples of one round seldom do.
 */
static double ratio(const struct score *a, const struct score *b)
{
    double ratios[MAX_ROUNDS];

    for (int round = 0; round < a->rounds; round++)
        ratios[round] = a->samples[round].value / b->samples[round].value;
    return median(ratios, a->rounds);
}

double ratio_to_best(const struct outcome *outcome, enum contestant_id id)
{
    return ratio(&outcome->scores[id], &outcome->scores[outcome->best_peer]);
}

double cpu_ratio_to_best(const struct outcome *outcome)
{
    const struct score *ours = &outcome->scores[LIBSYNC];
    const struct score *best = &outcome->scores[outcome->best_peer];
    double ratios[MAX_ROUNDS];

    for (int round = 0; round < ours->rounds; round++) {
        if (best->samples[round].cpu_rate <= 0)
            return 0;
        ratios[round] = ours->samples[round].cpu_rate / best->samples[round].cpu_rate;
    }
    return median(ratios, ours->rounds);
}

static void find_best_peer(struct outcome *outcome)
{
    const enum goal goal = outcome->cell->goal;
    const bool less_is_better = goal == RATIO_AT_MOST || goal == VALUE_AT_MOST;

    outcome->best_peer = LIBSYNC;
    for (enum contestant_id id = FIRST_PEER; id < SPINLOCK; id++) {
        if (!outcome->scores[id].rounds)
            continue;
        const double ours = ratio(&outcome->scores[LIBSYNC], &outcome->scores[id]);
        if (!has_peer(outcome) || (ours > ratio_to_best(outcome, LIBSYNC)) == less_is_better)
            outcome->best_peer = id;
    }
}

void measure(const struct run *run, struct outcome *outcome)
{
    const struct cell *cell = outcome->cell;
    const int busy_count = cell->busy_machine ? core_count() : 0;
    pid_t *busy = allocate((size_t)busy_count + 1, sizeof *busy);

    for (int i = 0; i < busy_count; i++) {
        if ((busy[i] = start_child()) == 0) {
            for (;;) {
            }
        }
    }
    /* Each round starts one further along, so that nobody always runs first. */
    for (int turn = 0; turn < run->rounds * CONTESTANT_COUNT; turn++) {
        const enum contestant_id id = (unsigned)(turn + turn / CONTESTANT_COUNT) % CONTESTANT_COUNT;
        struct score *score = &outcome->scores[id];

        if ((id < FIRST_PEER || cell->field & 1U << id) && is_installed(id))
            score->samples[score->rounds++] = take_sample(run, cell, id);
    }
    for (int i = 0; i < busy_count; i++) {
        kill(busy[i], SIGKILL);
        waitpid(busy[i], NULL, 0);
    }
    free(busy);

    for (enum contestant_id id = 0; id < CONTESTANT_COUNT; id++) {
        if (outcome->scores[id].rounds)
            summarize(&outcome->scores[id]);
    }
    find_best_peer(outcome);
}
