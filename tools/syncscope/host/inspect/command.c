#include "host/inspect/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/inspect/core.h"
#include "host/inspect/diagnose.h"
#include "host/inspect/explain.h"
#include "host/inspect/live.h"
#include "host/inspect/look.h"
#include "host/inspect/modules.h"
#include "host/inspect/overview.h"
#include "host/inspect/sample.h"
#include "host/json_file.h"
#include "host/procfs.h"
#include "model/status.h"
#include "report/inspect_output.h"
#include "report/run_output.h"
#include "support/system.h"

/* `id` may be that of any of its threads, as top and gdb show them. */
static void look_at_process(struct inspection *inspection, pid_t id)
{
    const pid_t process = (pid_t)proc_status_number(procfs_status(id, id), "Tgid", 10);

    if (!process)
        die(EXIT_SYNCSCOPE_FAILED, "there is no process %d, or /proc hides it from this user", id);

    const struct target *target = live_target(inspection, process);
    if (target->refusal)
        die(EXIT_SYNCSCOPE_FAILED, "cannot inspect process %d: %s", process, target->refusal);
    if (!target->task_count)
        die(EXIT_SYNCSCOPE_FAILED, "process %d has ended, and its parent has not yet waited for it",
            process);
    look_add_family(inspection, process, true);
    look(inspection);
    sample_running_tasks(inspection);
    look_again(inspection);
}

/* Says of a runtime with locks of its own which tool follows those. NULL if there is none. */
static const char *other_runtime(const struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->target_count; i++) {
        const struct modules *modules = inspection->targets[i]->modules;
        uint32_t type;

        for (size_t at = 0; modules && at < modules->count; at++) {
            if (module_is_named(&modules->list[at], "libjvm."))
                return "Java's own locks are not followed. `jstack PID` shows those";
            if (module_note_target(&modules->list[at], "Go", &type))
                return "Go's own locks and channels are not followed. Delve shows its goroutines";
        }
    }
    return NULL;
}

static int report(struct inspection *inspection, struct findings *findings, struct json_file *json)
{
    const struct finding *first = findings_next_shown(findings, &(uint32_t){0});
    struct finding *chain = first ? NULL : explain_main_thread(inspection);
    struct inspect_result result = {
        .has_suppressed = findings->entries.count > 0,
        .first = first,
        .main_chain = chain,
        .threads = overview_of(inspection, NOTE_THREADS, findings, chain),
        .other_runtime = other_runtime(inspection),
        .is_core = !target_is_live(inspection->targets[0]),
        .no_sample = inspection->no_sample,
    };

    print_inspect_opening(&result, stdout);
    (void)findings_print(findings, true);
    print_inspect_rest(&result, stdout);
    findings_print_totals(findings, false, false);

    const bool is_conclusive = findings_gap(findings) == GAP_NONE;
    const bool is_saved =
        !json_file_accepts(json, true) ||
        json_file_write(
            json,
            inspect_document(check_document(findings_to_json(findings),
                                            (struct check_state){.is_running = !result.is_core,
                                                                 .is_conclusive = is_conclusive}),
                             &result));
    if (!is_saved)
        print_json_failure(errno, stderr);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_SYNCSCOPE_FAILED, "standard output: %s", strerror(errno));
    finding_free(chain);
    finding_free(result.threads);
    return findings_count(findings)    ? EXIT_FINDINGS
           : is_saved && is_conclusive ? EXIT_SUCCESS
                                       : EXIT_SYNCSCOPE_FAILED;
}

int inspect_run(const struct inspect_options *options)
{
    struct json_file json = json_file_at(options->json_path);
    struct inspection inspection;
    struct findings findings;

    json_file_open(&json);
    findings_init(&findings);
    findings.suppressions = options->suppressions;
    findings.out = stdout;
    findings.is_inspection = true;
    inspection_begin(&inspection, options->debug_folder, true);
    if (options->core) {
        (void)core_target(&inspection, options->core, options->program);
        look(&inspection);
        look_assume_lasting(&inspection);
    } else {
        look_at_process(&inspection, options->process);
    }
    diagnose_hangs(&inspection, &findings, NULL, NULL);
    diagnose_notes(&inspection, &findings);

    const int status = report(&inspection, &findings, &json);
    inspection_end(&inspection, &findings.memory);
    findings_free(&findings);
    return status;
}
