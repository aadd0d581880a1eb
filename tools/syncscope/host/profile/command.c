/* The handlers that `syncscope profile` gives the supervisor, which write the profile's file. */
#include "host/profile/command.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "host/build_report.h"
#include "host/files.h"
#include "host/profile/recording.h"
#include "host/profile/sampler.h"
#include "host/spawn.h"
#include "host/supervisor.h"
#include "host/symbols.h"
#include "model/alloc.h"
#include "model/file.h"
#include "model/status.h"
#include "report/escape.h"
#include "report/run_output.h"
#include "support/system.h"

enum {
    /* The least time between writes. The file lags by this, plus the agent's own period. */
    WRITE_PERIOD_MS = 100,
    PENDING_TIMEOUT_MS = WRITE_PERIOD_MS / 4, /* while there is data that the file lacks */
    /* A timeline can be large, so a write is then followed by a pause this many times as long. */
    PAUSE_PER_WRITE = 50,
    /* Freed memory is kept up to this size. Each analysis would fault it in again otherwise. */
    KEPT_MEMORY = 16 << 20,
    SUMMARY_STACKS = 10,
    SUMMARY_FRAMES = 3,
};

struct profiling {
    struct profile_options options;
    struct supervisor supervisor;
    struct recording recording;
    struct sampler sampler;
    int64_t started; /* since the Unix epoch, after any delay */
    int64_t ended;   /* on the monotonic clock: when the last process did, or 0 */
    int64_t next_write;
    bool has_saved;
    bool write_failed; /* the last write did, and the user has been told */
};

/* Initializes `profile` with all that is known of the run so far. */
static void build_profile(struct profiling *run, struct profile *profile)
{
    const struct coverage *coverage = &run->supervisor.coverage;
    char *command = quoted_words((const char *const *)run->options.command);

    recording_merge(&run->recording, profile);
    profile->flags |= (coverage->lacks_exit_message ? PROFILE_CUT_SHORT : 0) |
                      (run->supervisor.loop.children.any_left ? PROFILE_RUNNING : 0) |
                      (run->options.keep_recursion ? PROFILE_KEEPS_RECURSION : 0);
    profile->process_count = coverage->loaded_count + run->recording.forked_count;
    for (size_t i = 0; i < coverage->missed_count; i++)
        (void)row_of(&profile->missed_programs,
                     &(struct missed_program_key){string_of(profile, coverage->missed[i])});
    profile->command = string_of(profile, command);
    profile->started = (uint64_t)run->started;
    profile->duration =
        (uint64_t)later((run->ended ? run->ended : now_ns()) - run->recording.settings.from, 0);
    profile->delay = (uint64_t)run->options.delay;
    free(command);
}

static void save(struct profiling *run, const struct profile *profile)
{
    struct file_error error;

    if (run->options.backup_path && !run->has_saved)
        (void)rename(run->options.path, run->options.backup_path);
    run->has_saved = true;

    const bool written = profile_write(profile, run->options.path, &error);
    if (!written && !run->write_failed)
        print_profile_failure(run->options.path, error.text, stderr);
    run->write_failed = !written;
}

static void on_start(void *context)
{
    static char buffer[BUFSIZ];
    struct profiling *run = context;

    (void)mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    (void)setvbuf(stderr, buffer, _IOLBF, sizeof buffer);
    run->next_write = now_ns() + WRITE_PERIOD_MS * MILLISECOND;
}

static void on_message(void *context, const struct message *message)
{
    struct profiling *run = context;

    sampler_take(&run->sampler, message);
    recording_take(&run->recording, message);
}

static void on_process_end(void *context, pid_t process)
{
    recording_end_process(&((struct profiling *)context)->recording, process);
}

static bool has_unsaved_data(const struct profiling *run)
{
    return run->recording.changed || run->supervisor.coverage.changed;
}

static void update_file(struct profiling *run)
{
    supervisor_retire_ended(&run->supervisor);

    const int64_t began = now_ns();
    /* If no agent ever loads, the last run's file must be left as it is. */
    if (has_unsaved_data(run) && run->supervisor.coverage.loaded_count > 0) {
        struct profile profile;

        build_profile(run, &profile);
        save(run, &profile);
        profile_free(&profile);
    }
    run->recording.changed = run->supervisor.coverage.changed = false;

    const int64_t now = now_ns();
    run->next_write = now + later(WRITE_PERIOD_MS * MILLISECOND,
                                  run->options.has_timeline ? PAUSE_PER_WRITE * (now - began) : 0);
}

static int on_wake(void *context)
{
    struct profiling *run = context;
    const struct children *children = &run->supervisor.loop.children;

    if (children->program_has_ended && !run->recording.program_ended)
        run->recording.program_ended = now_ns();
    /* When no process is left, save_with_symbols() is about to write the file anyway. */
    if (!children->any_left) {
        run->ended = now_ns();
        return 0;
    }
    if (now_ns() >= run->next_write)
        update_file(run);
    return (int)earlier(
        sampler_run(&run->sampler, &run->recording, &run->supervisor.loop.receiver.mailboxes),
        has_unsaved_data(run) ? PENDING_TIMEOUT_MS : IDLE_TIMEOUT_MS);
}

/* Symbols are stored now, while the program's files are still the ones that ran. */
static void save_with_symbols(struct profiling *run, bool prints_summary)
{
    struct profile profile;

    build_profile(run, &profile);
    /* Symbols can take seconds, and the user may kill the command meanwhile. */
    save(run, &profile);
    symbolize_profile(&profile,
                      (struct symbol_options){.libc_exports_only = true, .is_urgent = true});
    recording_estimate(&run->recording, &profile);
    save(run, &profile);
    if (prints_summary) {
        struct report report;

        build_report(
            &report, &profile, NULL,
            (struct report_options){BY_HOLDER, .top = SUMMARY_STACKS, .depth = SUMMARY_FRAMES});
        print_profile_summary(&report, stderr);
        report_free(&report);
    }
    profile_free(&profile);
}

static int on_program_end(void *context)
{
    struct profiling *run = context;
    const struct coverage *coverage = &run->supervisor.coverage;
    const struct children *children = &run->supervisor.loop.children;

    supervisor_require_agent(&run->supervisor, "recorded");
    save_with_symbols(run, !run->options.quiet);
    if (run->options.quiet && !children->any_left && now_ns() < run->recording.settings.from)
        (void)fputs("syncscope: NOT RECORDED: the program ended before the delay did.\n", stderr);
    if (run->options.quiet) /* otherwise the summary has named them */
        print_missed_programs(coverage->missed, coverage->missed_count, "NOT RECORDED", stderr);
    else if (!run->write_failed)
        print_profile_next_steps(run->options.path, children->any_left, stderr);
    return run->write_failed ? W_EXITCODE(EXIT_SYNCSCOPE_FAILED, 0) : children->status;
}

static void on_all_end(void *context)
{
    save_with_symbols(context, false);
}

void profile_run(const struct profile_options *options)
{
    static const struct supervisor_ops ops = {
        .agent_name = "syncscope-agent.so",
        .on_start = on_start,
        .on_message = on_message,
        .on_wake = on_wake,
        .on_process_end = on_process_end,
        .on_program_end = on_program_end,
        .on_all_end = on_all_end,
    };
    static struct profiling run;
    uint64_t settings[SETTING_COUNT] = {[SETTING_MEMORY_LIMIT] = options->memory_limit,
                                        [SETTING_KEEP_RECURSION] = options->keep_recursion,
                                        [SETTING_FILTERS] = proc_count_filters(getpid())};

    spawn_prepare(options->command[0]);
    require_writable(options->path);
    if (!options->backup_path && !may_replace(options->path, CONTENT_PROFILE))
        die(EXIT_SYNCSCOPE_FAILED, "will not write over %s: it is not a profile", options->path);
    run.options = *options;
    run.started = clock_ns(CLOCK_REALTIME) + options->delay;

    const int64_t from = now_ns() + options->delay;
    settings[SETTING_RECORD_FROM] = options->delay ? (uint64_t)from : 0;
    sampler_init(&run.sampler, from);
    recording_init(&run.recording,
                   (struct trace_settings){from, processors_count(&run.sampler.processors),
                                           options->has_timeline});
    supervise(&run.supervisor, options->command, settings, &ops, &run);
    sampler_free(&run.sampler);
    recording_free(&run.recording);
}
