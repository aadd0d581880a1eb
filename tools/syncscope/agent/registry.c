/* The thread registry: the count of threads, and the one path by which a thread exits. */
#include "agent/registry.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "agent/guard.h"
#include "agent/stack.h"

enum {
    FINAL_ROUND = PTHREAD_DESTRUCTOR_ITERATIONS,
    RELEASE_ROUND = FINAL_ROUND - 1,
};

/* These are written only while the process has one thread. */
static pthread_key_t exit_key;
static void (*exit_handlers[EXIT_STAGE_COUNT])(void);
static pid_t counted_process;

static _Atomic unsigned thread_count;

/* How many times the key's destructor has been called on this thread. */
static AGENT_THREAD_LOCAL unsigned exit_round;

/*
 * The thread's id while it is counted, or else 0. It is an id and not a flag, because a thread made
 * by a raw clone call shares the thread-local variables of its creator.
 */
static AGENT_THREAD_LOCAL pid_t counted_id;

static AGENT_THREAD_LOCAL uintptr_t own_routine;

static void run_stage(enum exit_stage stage)
{
    if (exit_handlers[stage])
        exit_handlers[stage]();
}

static void uncount_thread(void)
{
    struct guard guard;

    if (atomic_fetch_sub_explicit(&thread_count, 1, memory_order_relaxed) != 1)
        return;

    const bool entered = guard_enter(&guard);
    run_stage(EXIT_LAST_THREAD);
    if (entered)
        guard_leave(&guard);
}

/* Asks for one more call of the destructor. glibc allocates for no key below 32, as ours is. */
static void arm_key(void)
{
    (void)pthread_setspecific(exit_key, &exit_key);
}

static void on_thread_exit(void *unused)
{
    struct guard guard;

    (void)unused;
    if (++exit_round >= FINAL_ROUND) {
        run_stage(EXIT_FINAL);
        return;
    }
    if (exit_round < RELEASE_ROUND || exit_handlers[EXIT_FINAL])
        arm_key();

    const bool entered = guard_enter(&guard);
    if (entered)
        run_stage(EXIT_END_WAITS);
    if (exit_round == RELEASE_ROUND && counted_id) {
        counted_id = 0;
        uncount_thread();
    }
    if (exit_round == RELEASE_ROUND && entered) {
        run_stage(EXIT_RELEASE);
        stack_free_cache();
    }
    if (entered)
        guard_leave(&guard);
}

bool registry_init(void)
{
    if (pthread_key_create(&exit_key, on_thread_exit) != 0)
        return false;
    registry_after_fork();
    return true;
}

void registry_after_fork(void)
{
    const bool is_counted = exit_round < RELEASE_ROUND;

    counted_process = getpid();
    atomic_store_explicit(&thread_count, is_counted, memory_order_relaxed);
    if (is_counted)
        registry_thread_started();
}

void registry_on_exit(enum exit_stage stage, void (*handler)(void))
{
    exit_handlers[stage] = handler;
}

bool registry_watch_exit(void)
{
    if (exit_round >= RELEASE_ROUND)
        return false;
    arm_key();
    return true;
}

void registry_expect_thread(void)
{
    atomic_fetch_add_explicit(&thread_count, 1, memory_order_relaxed);
}

void registry_cancel_thread(void)
{
    uncount_thread();
}

void registry_thread_started(void)
{
    counted_id = gettid();
    (void)registry_watch_exit();
}

void registry_note_routine(uintptr_t routine)
{
    own_routine = routine;
}

uintptr_t registry_own_routine(void)
{
    return own_routine;
}

static bool caller_is_counted(void)
{
    return counted_process == getpid() && counted_id == gettid();
}

void registry_exit_without_destructors(void)
{
    if (caller_is_counted())
        uncount_thread();
}

unsigned registry_thread_count(void)
{
    return atomic_load_explicit(&thread_count, memory_order_relaxed);
}

bool registry_is_single_threaded(void)
{
    return registry_thread_count() == 1 && counted_process == getpid();
}

bool registry_is_last_thread(void)
{
    return registry_thread_count() == 1 && caller_is_counted();
}
