/*
 * How code that is built with -DSYNC_CHECKED tells `syncscope check` who holds what. It is not for
 * programs. A static copy of libsync may meet a later tool, so the numbers are fixed.
 */
#ifndef SYNC_IMPL_CHECKER_H
#define SYNC_IMPL_CHECKER_H

#include <sync/parkinglot.h>

SYNC_IMPL_BEGIN

enum sync_impl_step {
    SYNC_IMPL_TOOK,
    SYNC_IMPL_TOOK_BY_TRYING, /* or with a deadline */
    SYNC_IMPL_GIVES_UP,       /* also of a lock that unchecked code took */
    SYNC_IMPL_WAKES,          /* whether or not anyone waits */
    SYNC_IMPL_RELOCKS,        /* an abort follows these two */
    SYNC_IMPL_DOES_NOT_HOLD,
    /* These surround each step or event of a task's (sync/parker.h). The object is the task. */
    SYNC_IMPL_TASK_REPORTS,
    SYNC_IMPL_TASK_HAS_REPORTED
};

/* `kind` is a SYNC_PARK_KIND_. */
SYNC_API void sync_impl_checker_tell(const volatile void *object, uint32_t kind,
                                     enum sync_impl_step step);

#define SYNC_IMPL_TELL(object, kind, step) \
    SYNC_IMPL_IF_CHECKED(sync_impl_checker_tell(object, SYNC_PARK_KIND_##kind, step))

#define SYNC_IMPL_TOOK_UNLESS(may_fail) ((may_fail) ? SYNC_IMPL_TOOK_BY_TRYING : SYNC_IMPL_TOOK)

SYNC_IMPL_END

#endif
