/*
 * Which callouts a thread is inside is kept in a table, since a lock that is used inside malloc
 * cannot touch a thread-local variable. A thread has an entry only while it is inside one. It takes
 * the first free entry from its hash onwards, and only that thread changes it.
 */
#include "wait/callout.h"

#include <errno.h>

#include <sync/impl/slot.h>

#include "parkinglot/fork.h"
#include "platform/cpu.h"
#include "platform/platform.h"
#include "platform/thread.h"
#include "wait/task.h"

#ifndef SYNC_CALLOUT_BITS /* the model check has fewer */
#define SYNC_CALLOUT_BITS 16
#endif

#define CALLOUT_KINDS ((uintptr_t)(SYNC_IN_HOOK | SYNC_IN_OBSERVER))
#define CALLOUT_ENTRIES ((size_t)1 << SYNC_CALLOUT_BITS)

/* Each is a thread's id plus its kinds, or 0. */
static uintptr_t open_callouts[CALLOUT_ENTRIES];

/* No thread has ever had to try more entries than this. */
static size_t most_probes;

static uintptr_t *probe(uintptr_t caller, size_t step)
{
    const size_t hash = sync_impl_hash((const void *)caller, SYNC_CALLOUT_BITS);

    return &open_callouts[(hash + step) % CALLOUT_ENTRIES];
}

static uintptr_t *own_callouts(uintptr_t caller)
{
    const size_t probes = SYNC_IMPL_LOAD(&most_probes, RELAXED);

    /* A new thread in a child of fork can have the id of one in a callout in the parent. */
    if (probes)
        sync_table_reset_if_forked();
    for (size_t step = 0; step < probes; step++) {
        if ((SYNC_IMPL_LOAD(probe(caller, step), RELAXED) & ~CALLOUT_KINDS) == caller)
            return probe(caller, step);
    }
    return NULL;
}

/* If 65,536 threads are inside callouts, it waits for one to leave. */
static uintptr_t *claim_callouts(uintptr_t caller)
{
    for (size_t step = 0;; step = (step + 1) % CALLOUT_ENTRIES) {
        uintptr_t unused = 0;

        for (size_t most = SYNC_IMPL_LOAD(&most_probes, RELAXED);
             most <= step && !SYNC_IMPL_CAS(&most_probes, &most, step + 1, RELAXED, RELAXED);) {
        }
        if (SYNC_IMPL_CAS(probe(caller, step), &unused, caller, RELAXED, RELAXED))
            return probe(caller, step);
        if (step == CALLOUT_ENTRIES - 1)
            sync_task_nap();
    }
}

/* A task may end its callout on another thread, so it leaves the thread's cancellation alone. */
void sync_callout_begin(struct sync_callout *callout, enum sync_callout_kind kind)
{
    const uintptr_t caller = sync_caller_id();

    callout->saved_errno = errno;
    callout->is_in_task = sync_current_task().handle != NULL;
    if (!callout->is_in_task)
        SYNC_DISABLE_CANCEL(&callout->cancel_state);
    callout->entry = own_callouts(caller);
    callout->outer = callout->entry ? SYNC_IMPL_LOAD(callout->entry, RELAXED) : 0;
    if (!callout->entry)
        callout->entry = claim_callouts(caller);
    SYNC_IMPL_STORE(callout->entry, caller | callout->outer | kind, RELAXED);
}

/* It is not inlined, so that it finds the address of errno afresh. */
SYNC_OUT_OF_LINE void sync_callout_end(const struct sync_callout *callout)
{
    int ignored;

    SYNC_IMPL_STORE(callout->entry, callout->outer, RELAXED);
    if (!callout->is_in_task)
        SYNC_RESTORE_CANCEL(callout->cancel_state, &ignored);
    errno = callout->saved_errno;
}

bool sync_callout_is_inside(unsigned kinds)
{
    const uintptr_t *entry = own_callouts(sync_caller_id());

    return entry && (SYNC_IMPL_LOAD(entry, RELAXED) & kinds);
}

void sync_callouts_forget(void)
{
    if (!SYNC_IMPL_LOAD(&most_probes, RELAXED))
        return;
    for (uintptr_t *entry = open_callouts; entry < open_callouts + CALLOUT_ENTRIES; entry++) {
        if (SYNC_IMPL_LOAD(entry, RELAXED))
            SYNC_IMPL_STORE(entry, 0, RELAXED);
    }
}
