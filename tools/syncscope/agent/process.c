#include "agent/process.h"

#include <string.h>

#include "agent/channel.h"
#include "agent/collector.h"
#include "agent/consumer.h"
#include "agent/events.h"
#include "agent/glibc.h"
#include "agent/number.h"
#include "agent/real.h"
#include "agent/registry.h"
#include "agent/signals.h"
#include "agent/stack.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

/* TSan would take the agent's accesses and its thread for the program's. */
extern void __tsan_init(void) __attribute__((weak));

/* Written while the process has one thread. */
static bool started, recording;
static char program[256];
static uint64_t settings[SETTING_COUNT];

/* A handler that was registered before ours would run between these, and so inside the guard. */
static AGENT_THREAD_LOCAL struct {
    struct guard guard;
    pid_t parent;
    unsigned depth; /* a signal handler can fork inside a fork */
    bool has_turn, has_paused_collector;
    volatile bool entered; /* and has taken the locks */
} forking;

/*
 * It is kept while a signal handler runs. Otherwise another thread could take the agent's locks,
 * and wait with them for those of libc's that the interrupted fork holds.
 */
static struct timed_lock fork_turn;

static void take_locks(void)
{
    forking.parent = getpid();
    forking.has_paused_collector = collector_block_reports();
    events_pause();
    atomic_signal_fence(memory_order_seq_cst); /* pairs with a handler's agent_leave_fork() */
    forking.entered = true;
}

static void release_locks(void)
{
    forking.entered = false;
    atomic_signal_fence(memory_order_seq_cst); /* as above */
    forking.guard.saved_errno = errno;
    events_resume();
    if (forking.has_paused_collector)
        collector_unblock_reports();
}

static void before_fork(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!recording || !guard_enter(&forking.guard))
        return;
    if (forking.depth++ == 0)
        forking.has_turn = timed_lock(&fork_turn);
    take_locks();
}

static void after_fork_in_parent(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!forking.entered)
        return;
    release_locks();
    if (--forking.depth == 0 && forking.has_turn)
        timed_unlock(&fork_turn);
    guard_leave(&forking.guard);
}

bool agent_leave_fork(void)
{
    if (!forking.entered || forking.parent != getpid())
        return false;
    release_locks();
    guard_leave(&forking.guard);
    return true;
}

void agent_return_to_fork(void)
{
    if (guard_enter(&forking.guard))
        take_locks();
}

/* A child that a signal handler forked in the middle of the agent sends nothing. */
static void after_fork_in_child(void)
{
    if (!forking.entered)
        return;
    forking.entered = forking.has_turn = false;
    forking.depth--;
    fork_turn = (struct timed_lock){0};
    arena_after_fork();
    channel_after_fork();
    signals_after_fork();
    events_restart();
    if (consumer_init(settings, program, true)) {
        registry_after_fork();
        collector_init();
    }
    guard_leave(&forking.guard);
}

/* A constructor or malloc may register others before the agent has started. */
static bool register_handlers(void)
{
    static bool registered; /* written while the process has one thread */

    if (!registered)
        registered = REAL(__register_atfork)(before_fork, after_fork_in_parent, after_fork_in_child,
                                             NULL) == 0;
    return registered;
}

/* Ours are innermost, so that we see what the others lock, and the threads that they start. */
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
        settings[i] = read_number(&text, 16);
        text = *text == ':' ? text + 1 : NULL;
    }
    return text != NULL;
}

static bool start_recording(void)
{
    /* Copied, because servers write over their arguments. */
    memcpy(program, program_invocation_short_name,
           strnlen(program_invocation_short_name, sizeof program - 1));
    arena_set_limit((size_t)settings[SETTING_MEMORY_LIMIT]);
    modules_start();
    if (gettid() == getpid())
        stack_note_own(0);
    stack_configure((uintptr_t)start_recording, settings[SETTING_KEEP_RECURSION]);
    /* The unwinder's first call takes a pthread_once, which must not be met again inside itself. */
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
