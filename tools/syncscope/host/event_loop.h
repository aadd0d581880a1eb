/*
 * The command's one event loop. It sleeps until an agent sends a message, a child ends, or a
 * timeout passes, and then calls its handlers on the calling thread.
 */
#ifndef SYNCSCOPE_HOST_EVENT_LOOP_H
#define SYNCSCOPE_HOST_EVENT_LOOP_H

#include "host/children.h"
#include "host/receiver.h"

enum {
    IDLE_TIMEOUT_MS = 1000 /* for a handler that has nothing due */
};

/*
 * Called after each wake-up, once children have been reaped and messages handled. That includes the
 * wake-up that ends the loop. Returns the longest time to sleep next, in milliseconds.
 */
typedef int wake_handler_t(void *context);

struct event_loop {
    struct receiver receiver;
    struct children children;
    wake_handler_t *on_wake;
    void *context;
    bool has_threads;
};

enum loop_end {
    UNTIL_PROGRAM_ENDS,
    UNTIL_ALL_END, /* the program and all its descendants */
};

/*
 * Fills in the settings by which an agent reaches the loop. The caller may fork until it first runs
 * the loop, which starts threads that never end. So `loop` must last as long as the process.
 */
void event_loop_open(struct event_loop *loop, uint64_t settings[SETTING_COUNT],
                     message_handler_t *on_message, wake_handler_t *on_wake, void *context);

/* When it returns, everything that the processes which ended had sent has been handled. */
void event_loop_run(struct event_loop *loop, enum loop_end end);

#endif
