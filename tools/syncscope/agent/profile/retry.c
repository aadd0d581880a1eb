/* Remembers each thread's last wait, and the futexes that it may hold as locks. */
#include "agent/profile/retry.h"

enum {
    /* A loop that retries a wait comes back within this, even if it is preempted. */
    LONGEST_GAP = 10000000,
    FUTEX_ENTRY_BITS = 3,
};

static AGENT_THREAD_LOCAL struct last_wait {
    const volatile void *address; /* NULL if nothing can continue it */
    const struct stack *stack;
    const struct known_lock *lock;
    int64_t ended;
    uint64_t time;
    bool interrupted;
} last;

/* The futexes that the thread has waited on and not woken since. It may hold several. */
static AGENT_THREAD_LOCAL const volatile void *futexes[1 << FUTEX_ENTRY_BITS];

static const volatile void **futex_entry(const volatile void *address)
{
    return &futexes[sync_impl_hash(address, FUTEX_ENTRY_BITS)];
}

uint64_t retry_earlier_time(const struct open_wait *wait)
{
    const volatile void *address = wait->object.address;

    if (last.address != address || last.lock != wait->entry.lock || last.stack != wait->stack ||
        wait->entry.began - last.ended > LONGEST_GAP)
        return 0;

    const bool is_futex_lock =
        wait->object.kind == KIND_FUTEX && futex_is_lock(lock_flags(last.lock));
    return last.interrupted || (is_futex_lock && *futex_entry(address) == address) ? last.time : 0;
}

void retry_note_end(const struct open_wait *wait, enum wait_outcome outcome, int64_t ended,
                    uint64_t time)
{
    const volatile void *address = outcome == WAIT_GAVE_UP ? NULL : wait->object.address;

    if (wait->object.kind == KIND_FUTEX)
        *futex_entry(wait->object.address) = address;
    last = (struct last_wait){address, wait->stack, wait->entry.lock,
                              ended,   time,        outcome == WAIT_INTERRUPTED};
}

void retry_note_futex_wake(const volatile void *address, struct known_lock *futex)
{
    if (*futex_entry(address) != address)
        return;
    lock_set_flag(futex, LOCK_WAITER_WOKE);
    *futex_entry(address) = NULL;
}

void retry_after_fork(void)
{
    last.address = NULL;
}
