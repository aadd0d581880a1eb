/*
 * Callouts: calls from libsync into the program's hooks, observers and callbacks. One must not
 * change errno or act on a cancellation, and a wait inside it must not call the same code again.
 */
#ifndef SYNC_WAIT_CALLOUT_H
#define SYNC_WAIT_CALLOUT_H

#include <stdbool.h>
#include <stdint.h>

enum sync_callout_kind {
    SYNC_IN_CALLBACK = 0, /* a wait inside it is like any other */
    SYNC_IN_HOOK = 1,     /* a wait inside it runs no hooks */
    SYNC_IN_OBSERVER = 2, /* a wait inside it runs no hooks, and is not reported */
};

struct sync_callout {
    int saved_errno;
    int cancel_state;
    bool is_in_task;
    uintptr_t *entry; /* the thread's, in the table */
    uintptr_t outer;  /* what that held before, or 0 */
};

/* Until the end, the thread cannot be cancelled. The end restores errno. */
void sync_callout_begin(struct sync_callout *callout, enum sync_callout_kind kind);
void sync_callout_end(const struct sync_callout *callout);

/* Whether this thread is inside a callout of one of these kinds. */
bool sync_callout_is_inside(unsigned kinds);

/* In a child of fork. No callout may fork, so all that are open belong to other threads. */
void sync_callouts_forget(void);

#endif
