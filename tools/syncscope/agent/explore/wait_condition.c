#include "agent/explore/wait_condition.h"

#include "agent/explore/footprint.h"
#include "agent/signals.h"

/* A second, less what a program can lose by rounding or by reading the clock twice. */
#define LONG_TIMEOUT INT64_C(999500000)

static bool is_futex_queue(enum queue queue)
{
    return queue == QUEUE_FUTEX || queue == QUEUE_SHARED_FUTEX;
}

/*
 * The timeout is measured from the thread's last clock reading, if that was recent: the program
 * computed its deadline from it, and other threads may have advanced the clock since. A wait that
 * is repeated after a spurious wake has the same deadline as before, and stays long.
 */
static bool is_long_wait(struct explored_thread *thread, int64_t deadline)
{
    const int64_t began = virtual_now - thread->last_clock_reading < LONG_TIMEOUT / 2
                              ? thread->last_clock_reading
                              : virtual_now;

    if (!control_block->conditions.long_timeouts_wait || deadline == NO_DEADLINE)
        return false;
    if (deadline > began && deadline - began >= LONG_TIMEOUT)
        thread->long_deadline = deadline;
    return deadline == thread->long_deadline;
}

void wait_condition_begin(struct explored_thread *thread, struct wait_condition *wait)
{
    wait->thread = thread;
    wait->woken = wait->is_cut_short = false;
    wait->is_long = is_long_wait(thread, wait->deadline);
    wait->since = run_steps();
    thread->wait = wait;
    if (wait->queue != QUEUE_NONE)
        footprint_order(state_of_queue(wait->address));
}

bool thread_can_wake(const struct explored_thread *thread, enum wake_reason reason)
{
    const struct wait_condition *wait = thread->wait;

    /* A thread that has been woken may get no processor until its deadline has passed. */
    if (thread_can_run(thread))
        return reason == WAKES_NORMALLY ||
               (reason == WAKES_BY_TIMEOUT && wait && wait->woken && virtual_now < wait->deadline &&
                wait->deadline != NO_DEADLINE);
    switch (reason) {
    case WAKES_BY_TIMEOUT:
        return wait->deadline != NO_DEADLINE;
    case WAKES_SPURIOUSLY:
        return is_futex_queue(wait->queue) || wait->queue == QUEUE_CONDVAR;
    case WAKES_BY_SIGNAL:
        return is_futex_queue(wait->queue) ||
               (wait->interruptible && program_has_handler(wait->deadline == NO_DEADLINE));
    default:
        return false;
    }
}

int64_t first_long_deadline(void)
{
    int64_t first = NO_DEADLINE;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        const struct wait_condition *wait = thread_table.alive[i]->wait;

        if (wait && wait->is_long && !wait->woken && wait->deadline > virtual_now &&
            wait->deadline < first)
            first = wait->deadline;
    }
    return first;
}

static bool is_queued(const struct wait_condition *wait, enum queue queue,
                      const volatile void *address)
{
    return wait && !wait->woken && wait->queue == queue && wait->address == address;
}

uint32_t queue_list(enum queue queue, const volatile void *address, uint32_t bits,
                    struct wait_condition *const **list)
{
    static struct wait_condition *waiters[MAX_EXPLORED_THREADS];
    uint32_t count = 0;

    footprint_read(state_of_queue(address), 1);
    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct wait_condition *wait = thread_table.alive[i]->wait;

        if (!is_queued(wait, queue, address) || (is_futex_queue(queue) && !(wait->bits & bits)))
            continue;

        uint32_t at = count++;
        for (; at > 0 && waiters[at - 1]->since > wait->since; at--)
            waiters[at] = waiters[at - 1];
        waiters[at] = wait;
    }
    *list = waiters;
    return count;
}

uint32_t queue_length(enum queue queue, const volatile void *address)
{
    uint32_t count = 0;

    /* This is also asked on behalf of a blocked thread, which at worst adds a conflict. */
    footprint_read(state_of_queue(address), 1);
    for (uint32_t i = 0; i < thread_table.count; i++)
        count += is_queued(thread_table.alive[i]->wait, queue, address);
    return count;
}

uint32_t queue_move(enum queue queue, const volatile void *from, const volatile void *to,
                    uint32_t limit)
{
    uint32_t moved = 0;

    footprint_read(state_of_queue(from), 1);
    for (uint32_t i = 0; i < thread_table.count && moved < limit; i++) {
        struct wait_condition *wait = thread_table.alive[i]->wait;

        if (is_queued(wait, queue, from)) {
            footprint_write(state_of_queue(from), 1);
            footprint_write(state_of_queue(to), 1);
            footprint_order(&wait->thread->wait);
            wait->address = to;
            moved++;
        }
    }
    return moved;
}
