#include "host/replay.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "host/inbox.h"
#include "host/launch.h"
#include "host/worker.h"
#include "model/status.h"
#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

enum {
    PAUSE_MS = 10
};

struct listener {
    struct worker worker;
    struct inbox inbox;
    json_t *story, *finding;
    bool is_live; /* a finding is printed as it comes */
};

static void replace(json_t **place, json_t *value)
{
    json_decref(*place);
    *place = value;
}

/* The checker has other findings too, but a search looks only for those that end a run. */
static void take(void *context, const struct message *message)
{
    struct listener *listener = context;
    const struct control_block *control = listener->worker.control;
    struct finding_header header;

    if (message->header.type != MESSAGE_FINDING || message->sender != control->result.process ||
        message->header.sizes[1] < sizeof header)
        return;
    memcpy(&header, message->parts + message->header.sizes[0], sizeof header);
    if (header.kind != NOTE_SCHEDULE && header.kind != NOTE_CRASH && !header.blocks &&
        header.detail != CAUSE_ABORTS)
        return;

    const struct finding_options options = {.thread_ids = control->thread_ids,
                                            .thread_count = control->result.thread_count %
                                                            (MAX_EXPLORED_THREADS + 1),
                                            .skips_libc = header.kind == NOTE_SCHEDULE};
    json_t *json = finding_to_json(message->parts, message->header.sizes, options, &header);
    replace(header.kind == NOTE_SCHEDULE ? &listener->story : &listener->finding, json);
    if (json && listener->is_live && header.kind != NOTE_SCHEDULE)
        write_finding(json, false, stderr);
}

/* Returns the status of wait(2). */
static int listen_to(struct listener *listener, char **command, const struct schedule *schedule)
{
    uint64_t settings[SETTING_COUNT] = {[SETTING_MEMORY_LIMIT] = SIZE_MAX};
    struct worker *worker = &listener->worker;
    int status = 0;

    worker_open(worker, sched_getcpu() > 0 ? sched_getcpu() : 0, schedule->conditions);
    worker->control->request = (struct request){
        .max_steps = schedule->max_steps, .reports = true, .under_debugger = listener->is_live};
    worker_set_plan(worker, schedule->deviations, schedule->count);
    inbox_open(&listener->inbox, settings);
    worker_start(worker, command, settings, false);
    if (listener->is_live)
        (void)signal(SIGINT, SIG_IGN);
    while (waitpid(worker->process, &status, WNOHANG) == 0) {
        inbox_wait(&listener->inbox, -1, PAUSE_MS);
        inbox_drain(&listener->inbox, take, listener);
        if (!listener->is_live)
            worker_watch(worker);
    }
    worker->process = 0;
    inbox_drain(&listener->inbox, take, listener);
    return status;
}

json_t *finding_of_ending(const char *program, uint32_t ending, int status)
{
    const char *signal_name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    json_t *summary =
        ending != ENDS_BY_ITSELF ? json_string("The program hangs.")
        : WIFEXITED(status)
            ? json_sprintf("The program has failed, with exit status %d.", WEXITSTATUS(status))
            : json_sprintf("The program has been killed by SIG%s.",
                           signal_name ? signal_name : "NAL");

    return json_pack("{ss so si sb s{so sb} s[]}", "kind",
                     finding_kind_name(ending == ENDS_BY_ITSELF ? NOTE_CRASH : FINDING_STUCK_WAIT),
                     "summary", summary, "count", 1, "blocks_forever", ending != ENDS_BY_ITSELF,
                     "process", "program", json_of_text(base_name(program)), "exiting", false,
                     "threads");
}

static uint32_t find_off_course(const struct schedule *schedule, const struct result *result)
{
    if (result->off_course_at)
        return result->off_course_at;
    if (result->taken_count < schedule->count &&
        schedule->deviations[result->taken_count].step < result->steps)
        return schedule->deviations[result->taken_count].step;
    if (result->taken_count == schedule->count && result->steps == schedule->steps &&
        schedule_recurs(schedule, result))
        return 0;
    return result->steps < schedule->steps ? result->steps + !result->steps
                                           : schedule->steps + !schedule->steps;
}

void replay_run(struct replay *replay, char **command, const struct schedule *schedule)
{
    static struct listener listener;
    const int status = listen_to(&listener, command, schedule);

    *replay = (struct replay){listener.worker.control->result,
                              .system_call = listener.worker.system_call};
    if (!replay->result.process)
        die(EXIT_SYNCSCOPE_FAILED, "could not attach: %s ended without loading the agent",
            command[0]);
    replay->result.status = status;
    replay->result.ending %= ENDING_COUNT;
    replay->off_course_at = find_off_course(schedule, &replay->result);
    if (replay->result.ending == STOPS_FOR_SYSTEM_CALL)
        replay->blocked = listener.finding;
    if (has_failed(&replay->result)) {
        replay->finding = listener.finding
                              ? listener.finding
                              : finding_of_ending(command[0], replay->result.ending, status);
        require_memory(
            json_object_update_new(replay->finding,
                                   json_pack("{so si}", "switches", switches_of(listener.story),
                                             "unlisted_switches", replay->result.untold)) == 0);
    }
    worker_close(&listener.worker);
}

/* The shell that gdb starts the program with fills in the variable. */
bool replay_under_gdb(char **command, const struct schedule *schedule)
{
    static struct listener listener = {.is_live = true};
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
    (void)listen_to(&listener, whole_command, schedule);
    free(whole_command);

    const struct result *result = &listener.worker.control->result;
    return !result->off_course_at && result->taken_count == schedule->count &&
           (result->steps == schedule->steps || (exits && result->steps < schedule->steps));
}
