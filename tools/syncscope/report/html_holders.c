/* The page's list of holders, which has the words of the text report. */
#include <stdlib.h>

#include "model/alloc.h"
#include "report/holder_text.h"
#include "report/html_parts.h"

enum {
    LISTED_HOLDERS = 10
};

/* The causes are left out, since the page has a graph of them. */
static json_t *json_of_facts(const struct report *report, const struct holder_facts *facts,
                             uint64_t blame)
{
    struct holder_facts brief = *facts;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    require_memory(out);
    brief.cause_count = 0;
    put_holder_facts(report, out, &brief, blame);
    require_memory(fclose(out) == 0);

    json_t *lines = json_of_text(text);
    free(text);
    return lines;
}

json_t *json_of_page_holders(const struct report *report)
{
    const struct ranking ranking = report->rankings[false][BY_HOLDER];
    json_t *holders = json_array();

    for (size_t i = 0; !report->old_profile && i < ranking.count && i < LISTED_HOLDERS; i++) {
        const struct ranked_entry *entry = &ranking.entries[i];
        const struct holder_facts *facts = report_holder_facts(report, entry->key.row);

        if (!facts)
            continue;
        append_json(holders,
                    pack_json("{sI sI sI sI so so}", "node",
                              as_json_int(report_program_call(report, (uint32_t)entry->key.row)),
                              "lock", as_json_int(entry->top_counterpart), "lock_count",
                              as_json_int(entry->counterpart_count), "total",
                              as_json_int(entry->metrics[SIDE_NEW].total), "cpu_idle",
                              report_has_idle_waiting(report)
                                  ? json_integer(as_json_int(entry->idle_waiting))
                                  : json_null(),
                              "facts",
                              json_of_facts(report, facts, entry->metrics[SIDE_NEW].total)));
    }
    return holders;
}
