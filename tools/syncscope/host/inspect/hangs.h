/* Puts an inspection's waits into the wait-for graph of analysis/, and lists the hangs in it. */
#ifndef SYNCSCOPE_HOST_INSPECT_HANGS_H
#define SYNCSCOPE_HOST_INSPECT_HANGS_H

#include "host/inspect/target.h"
#include "model/finding_kinds.h"

struct hang {
    enum finding_kind kind;
    bool is_inferred;

    /*
     * The first `cycle_length` tasks each wait for the next, or the one task for an owner that is
     * gone. The rest are stuck too, and are all who could otherwise have ended one of those waits.
     */
    struct task **tasks;
    size_t task_count, cycle_length;
    struct target **processes; /* those of which any thread could have */
    size_t process_count;
};

/*
 * Lists the hangs that the certain edges make, and with `guesses` then those that need an inferred
 * one. Only waits that have stayed count. The list is in the inspection's memory.
 */
struct hang *find_hangs(struct inspection *inspection, bool guesses, size_t *count);

#endif
