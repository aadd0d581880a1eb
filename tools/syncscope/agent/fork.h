/*
 * Keeps the agent's data consistent across fork. From fork_prepare() until the fork has finished,
 * the forking thread is inside the guard and holds the agent's locks, so the child sees no
 * half-made update.
 */
#ifndef SYNCSCOPE_AGENT_FORK_H
#define SYNCSCOPE_AGENT_FORK_H

#include <stdbool.h>

/* The agent's pthread_atfork handlers call these three. */
void fork_prepare(void);
void fork_finish_in_parent(void);

/*
 * Calls `restart` inside the guard, which must reset the locks that fork_prepare() took. If the
 * fork was made by a signal handler that had interrupted the agent, nothing was prepared: `restart`
 * is then not called, and the child reports nothing.
 */
void fork_finish_in_child(void (*restart)(void));

/*
 * A signal cannot be deferred until a fork is over. The fork may be waiting for a lock of libc's,
 * whose holder a garbage collector has stopped, while that collector waits for our handler to run.
 *
 * So the signal trampoline calls fork_suspend(). If the thread was in a fork, that releases the
 * agent's locks, leaves the guard and returns true; call fork_resume() after the program's handler.
 */
bool fork_suspend(void);
void fork_resume(void);

#endif
