/*
 * A report as folded stacks, the input of flamegraph.pl: one "outer;inner NANOSECONDS" on each
 * line. A diff has the old time and then the new one.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "report/escape.h"
#include "report/writers.h"

/* `path` is scratch space, large enough for any stack. */
static void put_stack(const struct report *report, FILE *out, uint32_t call, uint32_t *path)
{
    size_t depth = 0;

    for (; call != NO_ROW; call = report_call(report, call)->caller)
        path[depth++] = report_location(report, call)->key.function;
    while (depth-- > 0) {
        put_escaped(out, report_string(report, path[depth]), ESCAPE_FOR_FOLDED);
        (void)fputs(depth ? ";" : "", out);
    }
}

static void put_lock(const struct report *report, FILE *out, const struct named_lock *lock)
{
    put_escaped(out, report_string(report, lock->key.process), ESCAPE_FOR_FOLDED);
    (void)fputs(lock->key.process ? ";" : "", out);
    put_escaped(out, report_string(report, lock->key.name), ESCAPE_FOR_FOLDED);
}

void write_folded(const struct report *report, FILE *out)
{
    const struct ranking ranking = report_ranking(report);
    uint32_t *path = allocate_array(report->calls.count, sizeof *path);

    for (size_t i = 0; i < ranking.count; i++) {
        const struct ranked_entry *entry = &ranking.entries[i];

        if (report->options.by == BY_LOCK)
            put_lock(report, out, report_lock(report, (uint32_t)entry->key.row));
        else
            put_stack(report, out, (uint32_t)entry->key.row, path);
        if (report->old_profile)
            (void)fprintf(out, " %" PRIu64, entry->metrics[SIDE_OLD].total);
        (void)fprintf(out, " %" PRIu64 "\n", entry->metrics[SIDE_NEW].total);
    }
    free(path);
}
