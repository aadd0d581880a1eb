/*
 * Works out what a blocked task waits for, from its system call and the memory that the call points
 * at. To know another kind of wait, add a reader here, and to the list in waits.c.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_WAITS_H
#define SYNCSCOPE_HOST_INSPECT_WAITS_H

#include "host/inspect/target.h"

/*
 * Sets task->wait from task->state, with the holders that the object or the kernel records. It adds
 * the targets that those are in. Guesses at other holders are left to infer.h.
 */
void wait_resolve(struct task *task);

struct futex_wait {
    uint64_t word;
    int command; /* without its flags */
    uint32_t expected;
    bool is_glibcs; /* glibc's own code has made the call */
};

/*
 * These find the wait filled in as one for a plain futex. Each returns whether it knows better, and
 * has then changed it.
 */
bool read_python_wait(struct task *task, struct futex_wait futex);
bool read_libsync_wait(struct task *task, struct futex_wait futex);
bool read_glibc_wait(struct task *task, struct futex_wait futex);
bool read_library_wait(struct task *task, struct futex_wait futex);

/* For a fiber that is parked. */
void read_fiber_wait(struct task *task);

/* These are for a live task in any other call. They leave the wait alone if it is not theirs. */
void read_pipe_wait(struct task *task);
void read_child_wait(struct task *task);
void read_file_lock_wait(struct task *task);

/* For a lock that the kernel hands over: the wait is over if the owner has died, or is the waiter.
 */
void wait_end_if_handed_over(struct task *task, struct futex_wait futex);

bool glibc_is_semaphore_wait(struct task *task, struct futex_wait futex);

/* How many threads hold or await the read side of the glibc rwlock that the task waits for. */
uint32_t glibc_rwlock_readers(struct task *task);

#endif
