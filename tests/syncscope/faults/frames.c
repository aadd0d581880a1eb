/* A runtime's logical frames. tests/runtime/check-reports runs these. */
#include <sync/all.h>

#include "faults.h"

enum {
    ROOM = 100000,
    DEEP = 700, /* two C frames each, which is more than a stack holds */
};

static sync_frames_entry_t entries[ROOM];
static sync_frames_t frames;
static sync_microlock_t microlock;
static uintptr_t depth;

static void enter(const char *function, const char *file, uint32_t line)
{
    if (!depth) {
        sync_frames_init(&frames, entries, ROOM, SYNC_FRAMES_GROW_UP);
        (void)sync_frames_switch(&frames);
    }
    if (sync_frames_push(&frames, &(sync_frame_t){++depth, function, file, line, 0, NULL}))
        abort();
}

NAMED void lock_twice(void)
{
    lock(&first);
    lock(&first);
}

NAMED void evaluate(void);

NAMED void apply(void)
{
    evaluate();
}

NAMED void evaluate(void)
{
    enter(depth % 2 ? "even" : "odd", "walk.x", (uint32_t)depth + 1);
    (depth < DEEP ? apply : lock_twice)();
}

static void recurse_far(void)
{
    enter("main", "far.x", 1);
    while (depth < ROOM)
        enter("again", "far.x", 2);
    lock_twice();
}

static void lack_parts(void)
{
    enter(NULL, NULL, 0);
    enter("no_line", "parts.x", 0);
    enter("no_file", NULL, 4);
    lock_twice();
}

NAMED void wait_in_function(void *unused, sync_safepoint_thread_t *thread)
{
    const int64_t deadline = now_ns() + 10 * MILLISECOND;
    const struct timespec until = {deadline / SECOND, deadline % SECOND};

    (void)unused, (void)thread;
    if (pthread_mutex_clocklock(&first, CLOCK_MONOTONIC, &until) == 0 ||
        sync_microlock_lock_until(&microlock, sync_deadline_after(100 * MILLISECOND)))
        abort();
}

static void run_function(void)
{
    static sync_safepoint_group_t group;
    static sync_safepoint_thread_t self;

    enter("script", "run.x", 1);
    if (!sync_safepoint_attach(&group, &self) ||
        sync_safepoint_run(&self, wait_in_function, NULL, sync_deadline_never()))
        abort();
}

static void contend_in_function(void)
{
    SYNC_MICROLOCK_GUARD(&microlock);

    lock(&first);
    run_thread("runner", run_function);
    unlock(&first);
}

const struct fault frame_faults[] = {
    {"frames-of-tree-walker", "self-deadlock", evaluate},
    {"frames-of-far-recursion", "self-deadlock", recurse_far},
    {"frames-that-lack-parts", "self-deadlock", lack_parts},
    {"frames-around-function", "clean", contend_in_function},
    {0},
};
