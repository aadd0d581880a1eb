/* The agent's locks around a fork, which a signal handler may interrupt or repeat. */
#include "agent/fork.h"

#include <unistd.h>

#include "agent/collector.h"
#include "agent/events.h"
#include "agent/guard.h"
#include "agent/timed_lock.h"

/*
 * The calling thread's fork. A fork handler that was registered before ours would run between
 * fork_prepare() and the finish, and therefore inside the guard.
 */
static AGENT_THREAD_LOCAL struct {
    struct guard guard;
    pid_t parent;
    unsigned depth; /* a signal handler can fork inside a fork */
    bool holds_fork_lock, blocks_reports;
    volatile bool prepared; /* it is inside the guard, and has taken the agent's locks */
} forking;

/*
 * Lets one thread fork at a time, and stays held through fork_suspend(). Otherwise a second thread
 * could take the agent's locks for its own fork, and keep them while it waited for the locks of
 * libc's that the interrupted fork holds.
 */
static struct timed_lock fork_lock;

static void take_locks(void)
{
    forking.parent = getpid();
    forking.blocks_reports = collector_block_reports();
    events_pause();
    atomic_signal_fence(memory_order_seq_cst); /* pairs with fork_suspend() in a handler */
    forking.prepared = true;
}

static void release_locks(void)
{
    forking.prepared = false;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with fork_suspend() in a handler */
    forking.guard.saved_errno = errno;
    events_resume();
    if (forking.blocks_reports)
        collector_unblock_reports();
}

void fork_prepare(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!guard_enter(&forking.guard))
        return;
    if (forking.depth++ == 0)
        forking.holds_fork_lock = timed_lock(&fork_lock);
    take_locks();
}

void fork_finish_in_parent(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!forking.prepared)
        return;
    release_locks();
    if (--forking.depth == 0 && forking.holds_fork_lock)
        timed_unlock(&fork_lock);
    guard_leave(&forking.guard);
}

void fork_finish_in_child(void (*restart)(void))
{
    if (!forking.prepared)
        return;
    forking.prepared = forking.holds_fork_lock = false;
    forking.depth--;
    fork_lock = (struct timed_lock){0};
    restart();
    guard_leave(&forking.guard);
}

bool fork_suspend(void)
{
    if (!forking.prepared || forking.parent != getpid())
        return false;
    release_locks();
    guard_leave(&forking.guard);
    return true;
}

void fork_resume(void)
{
    if (guard_enter(&forking.guard))
        take_locks();
}
