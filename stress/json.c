#include <jansson.h>
#include <stdlib.h>

#include "stress/runner.h"

/* Text that is not UTF-8, such as a path in a sanitizer's report, leaves its field out. */
static json_t *result_json(const struct settings *settings, const struct result *result)
{
    char *command = rerun_command(settings, result);
    json_t *object = json_pack(
        "{ss sb ss sI sI sf so* so* so*}", "name", result->scenario->name, "ok", is_success(result),
        "verdict", verdict_names[result->verdict], "steps", (json_int_t)result->steps,
        "membarriers", (json_int_t)result->membarriers, "seconds", in_seconds(result->elapsed),
        "message", json_string(result->message), "output",
        json_string(result->output ? result->output : ""), "rerun", json_string(command));

    free(command);
    return object;
}

void print_json(const struct settings *settings, const struct result *results, size_t count)
{
    json_t *list = json_array();
    bool ok = true;

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, result_json(settings, &results[i]));
        ok = ok && is_success(&results[i]);
    }
    json_t *root = json_pack(
        "{sb ss sb sb si si sI so}", "ok", ok, "build", build_name, "membarrier",
        sync_membarrier_is_enabled(), "self_test", settings->self_test, "cores", core_count(),
        "threads", settings->threads, "seed", (json_int_t)settings->seed, "scenarios", list);
    if (!root || json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0 ||
        puts("") < 0)
        die(EXIT_FAILURE, "cannot write the JSON report");
    json_decref(root);
}
