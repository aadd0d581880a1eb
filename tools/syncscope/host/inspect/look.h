/*
 * Fills an inspection from live processes. One look shows what each thread waits for. A second, a
 * moment later, shows which of those waits have lasted.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_LOOK_H
#define SYNCSCOPE_HOST_INSPECT_LOOK_H

#include "host/inspect/target.h"

enum {
    MAX_TARGETS = 4096
};

/* `debug_folder` may be NULL. With `wants_stacks` every thread is unwound, for a full report. */
void inspection_begin(struct inspection *inspection, const char *debug_folder, bool wants_stacks);

/* Frees all but `report_memory`, which is moved to `keeper`. */
void inspection_end(struct inspection *inspection, struct memory_region *keeper);

/* Begins with a process's descendants, and with `itself` the process too. */
void look_add_family(struct inspection *inspection, pid_t id, bool itself);

/* Resolves every task's wait, and reads the processes that those lead to. */
void look(struct inspection *inspection);

/* Pauses, and then sets each task's `has_stayed`, `has_slept` and `is_starved`. */
void look_again(struct inspection *inspection);

/* For a core, or for a guess at whether a second look is worth its pause. */
void look_assume_lasting(struct inspection *inspection);

/*
 * Whether there was one moment at which all these tasks were in their waits, with the same holders
 * as before, and at which these processes had no other threads. Always true of a core.
 */
bool look_confirm(struct task *const *tasks, size_t task_count, struct target *const *processes,
                  size_t process_count);

#endif
