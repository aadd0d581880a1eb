/* "outer;inner NANOSECONDS". A diff has the old time, then the new, as flamegraph.pl reads it. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/report.h"
#include "report/words.h"
#include "support/system.h"

/* `path` has room for any stack. */
static void put_stack(const struct report *report, FILE *out, uint32_t call, uint32_t *path)
{
    size_t depth = 0;

    for (; call != NO_ROW; call = report_call(report, call)->caller)
        path[depth++] = report_place(report, call)->key.function;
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
    const struct ranking ranking = report_rank(report, report->options.by, report->options.idle);
    uint32_t *path = allocate(report->calls.count + 1, sizeof *path);

    for (size_t i = 0; i < ranking.count; i++) {
        const struct entry *entry = &ranking.entries[i];

        if (report->options.by == BY_LOCK)
            put_lock(report, out, report_lock(report, (uint32_t)entry->key.row));
        else
            put_stack(report, out, (uint32_t)entry->key.row, path);
        if (report->older)
            (void)fprintf(out, " %" PRIu64, entry->metrics[BEFORE].total);
        (void)fprintf(out, " %" PRIu64 "\n", entry->metrics[NOW].total);
    }
    free(path);
    free(ranking.entries);
}
