#include "report/inspect_output.h"

#include <ctype.h>
#include <stdlib.h>

#include "report/escape.h"
#include "report/finding_json.h"
#include "report/finding_summary.h"
#include "report/finding_text.h"
#include "report/json.h"
#include "report/symbol_advice.h"

/* The caller frees it. */
static char *opening_of(const struct inspect_result *result)
{
    if (result->first)
        return finding_summary(result->first);

    char *chain = result->main_chain ? finding_summary(result->main_chain) : NULL;
    char *text;
    if (chain)
        *chain = (char)tolower((unsigned char)*chain);
    require_memory(asprintf(&text, "%s%s%s",
                            result->has_suppressed ? "Nothing was found but what is suppressed"
                                                   : "No deadlock was found",
                            chain ? ": " : ".", chain ? chain : "") > 0);
    free(chain);
    return text;
}

void print_inspect_opening(const struct inspect_result *result, FILE *out)
{
    if (result->first)
        return;

    char *opening = opening_of(result);
    (void)fputs("syncscope: ", out);
    put_escaped(out, opening, ESCAPE_CONTROLS);
    (void)fputc('\n', out);
    free(opening);
    if (result->main_chain)
        print_finding_threads(result->main_chain, out);
}

void print_inspect_rest(const struct inspect_result *result, FILE *out)
{
    print_other_threads(result->threads, out);
    if (result->no_sample)
        (void)fprintf(
            out,
            "syncscope: running threads have no stack, as perf_event_open failed: %s. Run "
            "syncscope with sudo, or stop the process with `kill -STOP` and inspect it then.\n",
            result->no_sample);
    if (result->is_core && !(result->first && result->first->blocks))
        (void)fputs("syncscope: a core does not show pipes, file locks or other processes, nor how "
                    "long a wait had lasted.\n",
                    out);
    if (result->other_runtime)
        (void)fprintf(out, "syncscope: %s.\n", result->other_runtime);

    struct symbol_advice advice = {0};
    symbol_advice_add(&advice, result->threads);
    symbol_advice_print(&advice, out);
}

json_t *inspect_document(json_t *document, const struct inspect_result *result)
{
    char *opening = opening_of(result);
    json_t *all = json_of_finding(result->threads);

    merge_json(document, pack_json("{so sO sO}", "summary", json_of_text(opening), "process",
                                   json_object_get(all, "process"), "threads",
                                   json_object_get(all, "threads")));
    json_decref(all);
    free(opening);
    return document;
}
