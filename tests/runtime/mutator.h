/* Tasks that are attached to `group`, and have a side stack that grows up. */
#ifndef TESTS_RUNTIME_MUTATOR_H
#define TESTS_RUNTIME_MUTATOR_H

#include "tests/harness/primitives.h"

#define NEVER sync_deadline_never()
#define SOON sync_deadline_after(MILLISECOND)
#define assert_ok(call) assert_int_equal(call, 0)

struct mutator {
    struct task task; /* first, so that a body can find the rest */
    void (*body)(struct task *task);
    sync_safepoint_thread_t self;
    sync_frames_t frames;
    sync_frames_entry_t entries[16];
    atomic_bool is_attached, must_end;
    uint64_t work; /* not atomic, so TSan checks that a stop orders it */
};

extern sync_safepoint_group_t group;

void run_mutator(struct task *task);
#define MUTATOR(body_, ...) ((struct mutator){{run_mutator, __VA_ARGS__}, body_})

static inline struct mutator *mutator_of(struct task *task)
{
    return (struct mutator *)task;
}

/* Returns once it is attached. */
void launch(struct mutator *mutator);

/* Returns once it sleeps because it is suspended. */
void await_held(struct mutator *mutator);

/* Tells it to end, and returns its result. */
uint64_t dismiss(struct mutator *mutator);

/* Bodies. They poll until they are dismissed. */
void keep_polling(struct task *task);
void stop_then_poll(struct task *task); /* stop_here() is no safepoint */

/* Stops inside a blocking region. */
void stay_in_region(struct task *task);

#endif
