/*
 * Parkers: how a scheduler of fibers, or of any other tasks with stacks of their own, makes libsync
 * block a task and not its thread. examples/fibers has a small scheduler and a binding to
 * Boost.Fiber.
 *
 *     static const sync_parker_t parker = {current_fiber, park_fiber, unpark_fiber, &scheduler};
 *     sync_parker_add(&parker);
 *
 * Contract
 *   - Every wait of a task then parks only that task. Threads, and the tasks of up to 8 schedulers,
 *     may share any object.
 *   - Wherever another header says "thread" of the holder or the waiter of an object, it means the
 *     task. A task may move to another thread while it waits, or holds a lock in any mode.
 *   - A task is switched only where it calls its scheduler, or libsync calls `park`. It is never
 *     preempted inside libsync, nor destroyed while it is parked.
 *   - Park hooks do not run for a task, since its thread does not sleep. Safepoints go by the
 *     thread, and their calls block the thread.
 *   - None of the three functions may call libsync, and the scheduler must not call it while it
 *     holds a lock that they take.
 *   - A wait with no deadline may still park with one, as short as 10 us, and no unpark may come.
 *     The scheduler must end such a park even while it has other tasks to run.
 *   - In a child of fork only the task that forked may go on, unless the process had one thread.
 *
 * Once a process has added a parker, no mutex is biased, and a mutex's lock and an rwlock's read
 * lock and unlock are function calls, in threads too.
 */
#ifndef SYNC_PARKER_H
#define SYNC_PARKER_H

#include <sync/deadline.h>

SYNC_IMPL_BEGIN

/* One wait of one task. It is on the task's stack. */
typedef struct sync_parking {
    void *task;
    uintptr_t state; /* the scheduler's, for the race between park and unpark. It starts as 0 */
} sync_parking_t;

typedef struct sync_parker {
    /*
     * The calling task, or NULL if the caller is not one of this scheduler's. A task is known by
     * the address of an object of its own, of at least 32 bytes and aligned to 4. Any thread may
     * call this, wherever it may use libsync, so it should be quick and must not allocate or block.
     */
    void *(*current_task)(void *context);
    /*
     * Suspends the calling task. Returns true once `unpark` has been called on the same parking,
     * even if that was before this call. Otherwise it returns false, at the deadline or earlier,
     * and may then be called again. What came before `unpark` must happen before a return of true.
     */
    bool (*park)(sync_parking_t *parking, sync_deadline_t deadline);
    /*
     * Makes the task runnable, without switching to it. Any thread or task may call this, at most
     * once for each parking. The parking and its task last until `park` returns true, and no
     * longer. It may run with one of libsync's own locks held, so it must not wait for a task. It
     * runs in a signal handler only if the program wakes tasks from one.
     */
    void (*unpark)(sync_parking_t *parking);
    void *context;
} sync_parker_t;

/*
 * Call it before the scheduler runs its first task. The struct is not copied. Returns false if this
 * one is added already, or if 8 are.
 */
SYNC_API bool sync_parker_add(const sync_parker_t *parker);

/*
 * Call it once the scheduler's tasks have ended. It does not wait: another thread may still be in
 * `current_task` or `unpark`, and the struct, its functions and its context must outlast that.
 * Returns false if it was not added.
 */
SYNC_API bool sync_parker_remove(const sync_parker_t *parker);

SYNC_IMPL_END

#endif
