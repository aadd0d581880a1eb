/* Replays one schedule, by itself or under gdb, and checks that the run followed it. */
#include "host/replay.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "host/event_loop.h"
#include "host/finding_decode.h"
#include "host/spawn.h"
#include "host/worker.h"
#include "model/status.h"
#include "report/finding_text.h"
#include "support/system.h"

enum {
    POLL_PERIOD_MS = 10 /* for the watchdog, and for the end of the program */
};

struct replayer {
    struct worker worker;
    struct event_loop loop;
    struct finding *finding;
    struct finding *trace; /* the NOTE_SCHEDULE, which lists the thread switches */
    bool under_debugger;   /* a finding is then printed as soon as it arrives */
};

/* Of all the checker's findings, only those that end the run explain why the schedule fails. */
static void on_message(void *context, const struct message *message)
{
    struct replayer *replayer = context;
    const struct control_block *control = replayer->worker.control;
    struct finding_header header;

    if (message->header.type != MESSAGE_FINDING || message->sender != control->result.process ||
        !finding_read_header(message, &header))
        return;

    const bool is_trace = header.kind == NOTE_SCHEDULE;
    if (!is_trace && header.kind != NOTE_CRASH && !header.blocks && header.detail != CAUSE_ABORTS)
        return;

    const struct finding_options options = {.thread_ids = control->thread_ids,
                                            .thread_count = control->result.thread_count %
                                                            (MAX_EXPLORED_THREADS + 1),
                                            .skips_libc = is_trace};
    struct finding **latest = is_trace ? &replayer->trace : &replayer->finding;
    finding_free(*latest);
    *latest = finding_decode(message, &options);
    if (*latest && !is_trace && replayer->under_debugger)
        print_failure(*latest, stderr);
}

static int on_wake(void *context)
{
    struct replayer *replayer = context;

    /* Under a debugger the program may rightly stand still for any length of time. */
    if (!replayer->under_debugger && !replayer->loop.children.program_has_ended)
        watchdog_poll(&replayer->worker.watchdog, replayer->worker.control);
    return POLL_PERIOD_MS;
}

/* `replayer` must last as long as the process, because its event loop must. */
static void run_to_end(struct replayer *replayer, char **command, const struct schedule *schedule)
{
    uint64_t settings[SETTING_COUNT] = {0};
    struct worker *worker = &replayer->worker;

    worker_open(worker, current_processor(), schedule->conditions);
    worker->control->request = (struct request){.max_steps = schedule->max_steps,
                                                .reports = true,
                                                .under_debugger = replayer->under_debugger};
    worker_set_plan(worker, schedule->deviations, schedule->count);
    event_loop_open(&replayer->loop, settings, on_message, on_wake, replayer);
    replayer->loop.children.program = worker_start_replay(worker, command, settings);
    if (replayer->under_debugger)
        (void)signal(SIGINT, SIG_IGN); /* Ctrl-C is meant for the debugger */
    event_loop_run(&replayer->loop, UNTIL_PROGRAM_ENDS);
}

/* The step by which the run had left the schedule, which is at least 1; or 0 if it never did. */
static uint32_t find_divergence(const struct schedule *schedule, const struct result *result)
{
    if (result->diverged_at)
        return result->diverged_at;
    if (result->taken_count < schedule->count &&
        schedule->deviations[result->taken_count].step < result->steps)
        return schedule->deviations[result->taken_count].step;
    if (result->taken_count == schedule->count && result->steps == schedule->steps &&
        schedule_ends_alike(schedule, result))
        return 0;

    const uint32_t common_steps = result->steps < schedule->steps ? result->steps : schedule->steps;
    return common_steps ? common_steps : 1;
}

void replay_run(struct replay *replay, char **command, const struct schedule *schedule)
{
    static struct replayer replayer;

    run_to_end(&replayer, command, schedule);

    const int status = replayer.loop.children.status;
    *replay = (struct replay){replayer.worker.control->result,
                              .system_call = replayer.worker.watchdog.system_call};
    if (!replay->result.process)
        die(EXIT_SYNCSCOPE_FAILED, "could not attach: %s ended without loading the agent",
            command[0]);
    replay->result.status = status;
    replay->result.ending %= ENDING_COUNT;
    replay->diverged_at = find_divergence(schedule, &replay->result);
    if (replay->result.ending == STOPS_FOR_SYSTEM_CALL)
        replay->blocked = replayer.finding;
    if (run_has_failed(&replay->result)) {
        const bool hangs = replay->result.ending != ENDS_BY_ITSELF;

        replay->finding =
            replayer.finding ? replayer.finding : finding_of_failure(command[0], hangs, status);
        finding_set_schedule(replay->finding, replayer.trace, replay->result.unlisted_switches);
    }
    worker_close(&replayer.worker);
}

/* gdb starts the program through a shell, which expands PRELOAD_VARIABLE in the exec-wrapper. */
bool replay_under_gdb(char **command, const struct schedule *schedule)
{
    static struct replayer replayer = {.under_debugger = true};
    static char wrapper[] = "set exec-wrapper env LD_PRELOAD=\"$" PRELOAD_VARIABLE "\"";
    const bool exits = schedule->ending == ENDS_BY_ITSELF && WIFEXITED(schedule->status);
    char *const first[] = {"gdb",   "-quiet",
                           "-ex",   wrapper,
                           "-ex",   "set breakpoint pending on",
                           "-ex",   exits ? "break exit" : "echo",
                           "-ex",   "run",
                           "--args"};
    size_t count = 0;

    while (command[count])
        count++;

    char **whole_command = allocate(COUNT_OF(first) + count + 1, sizeof *whole_command);
    memcpy(whole_command, first, sizeof first);
    memcpy(whole_command + COUNT_OF(first), command, count * sizeof *command);
    run_to_end(&replayer, whole_command, schedule);
    free(whole_command);

    const struct result *result = &replayer.worker.control->result;
    return !result->diverged_at && result->taken_count == schedule->count &&
           (result->steps == schedule->steps || (exits && result->steps < schedule->steps));
}
