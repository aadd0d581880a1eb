/* Launches a program, watches it, and goes on watching any descendants that outlive it. */
#include "host/supervisor.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/foreground.h"
#include "host/spawn.h"
#include "model/status.h"
#include "report/run_output.h"
#include "support/system.h"

static void on_message(void *context, const struct message *message)
{
    struct supervisor *supervisor = context;

    supervisor->ops->on_message(supervisor->context, message);
    coverage_take(&supervisor->coverage, message);
}

static int on_wake(void *context)
{
    const struct supervisor *supervisor = context;

    return supervisor->ops->on_wake(supervisor->context);
}

void supervisor_retire_ended(struct supervisor *supervisor)
{
    /* The first drain finds new processes. The second takes the last messages of those marked. */
    receiver_drain(&supervisor->loop.receiver);
    coverage_mark_ended(&supervisor->coverage);
    receiver_drain(&supervisor->loop.receiver);
    coverage_retire_marked(&supervisor->coverage, supervisor->ops->on_process_end,
                           supervisor->context);
}

void supervisor_require_agent(const struct supervisor *supervisor, const char *done)
{
    const int status = supervisor->loop.children.status;

    if (supervisor->coverage.loaded_count > 0)
        return;
    die(EXIT_SYNCSCOPE_FAILED,
        "could not attach: %s ended (%s %d) without loading the agent, so nothing was %s",
        supervisor->program_name, WIFEXITED(status) ? "status" : "signal",
        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), done);
}

static void watch(struct supervisor *supervisor, enum loop_end end)
{
    event_loop_run(&supervisor->loop, end);
    supervisor_retire_ended(supervisor);
}

void supervise(struct supervisor *supervisor, char **command, uint64_t settings[SETTING_COUNT],
               const struct supervisor_ops *ops, void *context)
{
    struct children *children = &supervisor->loop.children;

    *supervisor = (struct supervisor){.program_name = command[0], .ops = ops, .context = context};
    event_loop_open(&supervisor->loop, settings, on_message, on_wake, supervisor);

    const struct foreground foreground = foreground_fork();
    children_adopt_orphans(children);
    children->program =
        spawn(&(struct spawn_options){command, ops->agent_name, .settings = settings});
    foreground_set_program(foreground, children->program);
    coverage_init(&supervisor->coverage, children->program, command[0]);
    ops->on_start(context);

    watch(supervisor, UNTIL_PROGRAM_ENDS);
    const int status = ops->on_program_end(context);
    if (WIFSIGNALED(children->status) && WTERMSIG(children->status) == SIGSYS)
        print_seccomp_hint(stderr);
    foreground_exit(foreground, status, children->any_left);

    if (children->any_left) {
        (void)setsid(); /* so that signals for the shell's job no longer reach this process */
        watch(supervisor, UNTIL_ALL_END);
        ops->on_all_end(context);
    }
    coverage_free(&supervisor->coverage);
}
