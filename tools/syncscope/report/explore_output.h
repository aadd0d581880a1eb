/* What `syncscope explore` prints, and its JSON document. */
#ifndef SYNCSCOPE_REPORT_EXPLORE_OUTPUT_H
#define SYNCSCOPE_REPORT_EXPLORE_OUTPUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "model/control_block.h"
#include "model/finding.h"
#include "model/proof.h"

/*
 * On a terminal each line replaces the last, until it is erased. `total` is 0 if it is not known,
 * and `elapsed` is in nanoseconds.
 */
void print_search_progress(uint64_t done, uint64_t total, int64_t elapsed, bool on_terminal,
                           FILE *out);
void erase_search_progress(FILE *out);

void print_search_interrupted(uint64_t done, FILE *out);

/* For a search in which every run passed. `is_instrumented` says how much of it was modelled. */
void print_search_passed(uint64_t runs, uint64_t seed, int64_t duration, bool is_instrumented,
                         uint32_t suppressed, FILE *out);

/* For an exhaustive search in which every run passed. `runs` leaves out the sampled ones. */
void print_proof(uint64_t runs, int64_t duration, const struct proof *proof, bool is_instrumented,
                 const struct conditions *conditions, FILE *out);
void print_proof_unfinished(uint64_t runs, const struct proof *proof, FILE *out);

/* For a program that starts no thread, and so has only one schedule. */
void print_single_threaded(bool has_forked, FILE *out);

/*
 * For a run that could not be controlled. If it was stopped in a system call, `system_call` is its
 * number, and `blocked` is NULL or a finding that has the thread's stack.
 */
void print_run_stopped(enum ending ending, long system_call, const struct finding *blocked,
                       FILE *out);

/*
 * Announces the replay of a failing run. Shrinking took `before` deviations to `after`. `seed` is
 * NULL for an exhaustive search.
 */
void print_search_failed(uint64_t run, const uint64_t *seed, uint32_t before, uint32_t after,
                         FILE *out);

/* The thread switches of a failing run, and then its finding. */
void print_failing_run(const struct finding *finding, FILE *out);

void print_not_repeatable(FILE *out);

/* With the commands that replay it. */
void print_schedule_saved(const char *path, char *const *command, FILE *out);

/* `error` is an errno. */
void print_schedule_not_saved(int error, FILE *out);

void print_replay_diverged(uint32_t step, uint32_t steps, bool has_failed, FILE *out);

/* The document of --json. `finding` may be NULL. */
json_t *explore_document(const struct finding *finding, uint64_t runs, bool is_conclusive,
                         const struct proof *proof);

#endif
