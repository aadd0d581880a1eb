/* Starts the agent in a process, restarts it in a child of fork, and flushes it at exit. */
#include "agent/process.h"

#include <string.h>

#include "agent/channel.h"
#include "agent/collector.h"
#include "agent/consumer.h"
#include "agent/events.h"
#include "agent/fork.h"
#include "agent/glibc.h"
#include "agent/real.h"
#include "agent/registry.h"
#include "agent/signals.h"
#include "agent/stack.h"
#include "agent/stack_bounds.h"
#include "base/arena.h"
#include "base/proc.h"

/* The agent stays off under TSan, which would take its accesses and thread for the program's. */
extern void __tsan_init(void) __attribute__((weak));

/* Written while the process has one thread. */
static bool started, recording;
static char program[256];
static uint64_t settings[SETTING_COUNT];

static void before_fork(void)
{
    if (recording)
        fork_prepare();
}

static void restart_in_child(void)
{
    arena_after_fork();
    channel_after_fork();
    signals_after_fork();
    events_restart();
    if (consumer_init(settings, program, true)) {
        registry_after_fork();
        collector_init();
    }
}

static void after_fork_in_child(void)
{
    fork_finish_in_child(restart_in_child);
}

/*
 * Another library's constructor, or malloc, may register its fork handlers before the agent has
 * started. So this is also called from the wrapper below.
 */
static bool register_handlers(void)
{
    static bool registered; /* written while the process has one thread */

    if (!registered)
        registered = REAL(__register_atfork)(before_fork, fork_finish_in_parent,
                                             after_fork_in_child, NULL) == 0;
    return registered;
}

/*
 * Our handlers are registered first, so they run closest to the fork. The agent therefore sees what
 * the other handlers lock, and the threads that they start.
 */
WRAPPER int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                              void *module)
{
    (void)register_handlers();
    return REAL(__register_atfork)(prepare, parent, child, module);
}

static bool read_settings(void)
{
    const char *text = getenv(SETTINGS_VARIABLE);

    for (int i = 0; text && i < SETTING_COUNT; i++) {
        settings[i] = proc_parse_number(&text, 16);
        text = *text == ':' ? text + 1 : NULL;
    }
    return text != NULL;
}

static bool start_recording(void)
{
    /* The name is copied, because servers overwrite their arguments to set a process title. */
    memcpy(program, program_invocation_short_name,
           strnlen(program_invocation_short_name, sizeof program - 1));
    arena_set_limit((size_t)settings[SETTING_MEMORY_LIMIT]);
    modules_start();
    if (gettid() == getpid())
        stack_note_own(0);
    stack_configure((uintptr_t)start_recording, settings[SETTING_KEEP_RECURSION]);
    /*
     * The unwinder's first call runs a pthread_once. Make that call now, so that recording a wait
     * on that once can never enter it recursively.
     */
    (void)stack_capture(0);
    glibc_confirm_layouts();
    channel_open(settings);
    if (!consumer_init(settings, program, false) || !registry_init())
        return false;
    collector_init();
    if (!register_handlers())
        return false;
    signals_start();
    events_start();
    channel_announce(MESSAGE_LOADED, getpid(), NULL);
    return true;
}

__attribute__((constructor)) void agent_start(void)
{
    struct guard guard;

    if (started || !guard_enter(&guard))
        return;
    started = true;
    real_look_up_all();
    recording =
        (!__tsan_init || &syncscope_explore_runtime) && read_settings() && start_recording();
    guard_leave(&guard);
}

bool agent_is_recording(void)
{
    return recording;
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    collector_flush();
}
