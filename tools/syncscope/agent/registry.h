/*
 * The thread registry. It counts the program's threads, and it is the only place where the agent
 * learns that a thread is exiting. It owns the agent's one pthread key, whose destructor runs the
 * exit handlers of the other modules in the order of enum exit_stage.
 *
 * A thread is *counted* if it is the process's first, or was started through the wrappers. Threads
 * that libc starts for itself are not counted, but they can still ask to have their exit handled.
 *
 * The data that a consumer keeps for each thread stays with the consumer, because its lifetime is
 * not the thread's: it may be freed after an RCU grace period, or be kept for good to explain a
 * lock that the thread left locked.
 */
#ifndef SYNCSCOPE_AGENT_REGISTRY_H
#define SYNCSCOPE_AGENT_REGISTRY_H

#include <stdbool.h>
#include <stdint.h>

/*
 * glibc runs key destructors in up to four rounds, and the program's own destructors may use locks.
 * So the agent follows a thread until the third round. It leaves the fourth alone if it can: the
 * sanitizers tear a thread down in that round, after which their interceptors do not work.
 *
 * If the thread exits from a signal handler that interrupted the agent, the guard is still held and
 * the agent's data may be half updated. EXIT_END_WAITS and EXIT_RELEASE are then skipped.
 */
enum exit_stage {
    /* In each of the first three rounds, inside the guard. A cancelled wait is still open here. */
    EXIT_END_WAITS,
    /*
     * In the third round, inside the guard, if no counted thread remains. This stage also runs when
     * registry_cancel_thread() or registry_exit_without_destructors() brings the count to zero.
     */
    EXIT_LAST_THREAD,
    /* In the third round, inside the guard. From here on registry_watch_exit() returns false. */
    EXIT_RELEASE,
    /* In the fourth round, outside the guard. */
    EXIT_FINAL,
    EXIT_STAGE_COUNT
};

/* Creates the key, and counts the calling thread as the only one. Returns false on failure. */
bool registry_init(void);

/*
 * In a child of fork: counts the calling thread as the only one. If it forked from a key destructor
 * after it had been counted out, the count is zero. The handlers stay.
 */
void registry_after_fork(void);

/* Sets the one handler of a stage. Call it while the agent starts, before threads can exit. */
void registry_on_exit(enum exit_stage stage, void (*handler)(void));

/*
 * Makes sure that the handlers run when the calling thread exits. Returns false if the thread has
 * already reached EXIT_RELEASE: nothing should then be allocated for it, as nothing would free it.
 *
 * Rounds are counted from this call, so make it before the thread's key destructors begin if
 * possible. registry_thread_started() does. It does not call malloc.
 */
bool registry_watch_exit(void);

/*
 * The creator counts a thread before it starts, so that the count cannot reach zero in between, and
 * cancels that if it could not be started. The new thread calls registry_thread_started().
 */
void registry_expect_thread(void);
void registry_cancel_thread(void);
void registry_thread_started(void);

/* The address of the routine that the program gave the calling thread. It is 0 until noted. */
void registry_note_routine(uintptr_t routine);
uintptr_t registry_own_routine(void);

/* Call before the exit system call, which runs no key destructors. Only the count is updated. */
void registry_exit_without_destructors(void);

unsigned registry_thread_count(void);

/* Whether exactly one thread is counted. False in a child that ran no fork handler, as of vfork. */
bool registry_is_single_threaded(void);

/* Whether the above holds, and the calling thread is that thread. */
bool registry_is_last_thread(void);

#endif
