/*
 * An Abseil thread sleeps on a word in a record of its own, PerThreadSynch, whatever it waits for.
 * The record points to a SynchWaitParams on the thread's stack, which points back, and that shows
 * whose futex this is. Neither names the mutex. That is the one, of all that the stack points to,
 * whose circular queue has the record.
 */
#include "agent/profile/abseil.h"

#include "agent/profile/own_memory.h"

enum {
    RECORD_ALIGNMENT = 256,
    FIRST_FUTEX_OFFSET = 48, /* the futex follows the record, whose size has varied */
    LAST_FUTEX_OFFSET = 96,
    MUTEX_HAS_WAITERS = 4, /* in a Mutex's word, whose upper bits then point to a record */
    MAX_CALL_SIZE = 4096,  /* of the frames between the parameters and the system call */
    MAX_STEPS = 1024,      /* along a queue. Each takes a system call */
};

struct waiter_record {
    uintptr_t next, skip;
    uint64_t flags, state;
    uintptr_t parameters;
};

struct wait_parameters {
    uintptr_t how, condition;
    int64_t timeout;
    uintptr_t condvars_mutex, record;
};

/* Returns false unless there is a record at `address`, and its thread is waiting. */
static bool read_waiter(uintptr_t address, struct waiter_record *record)
{
    struct wait_parameters parameters;

    return own_memory_read(address, record, sizeof *record) &&
           own_memory_read(record->parameters, &parameters, sizeof parameters) &&
           parameters.record == address;
}

/*
 * A mutex points to its last waiter, and the caller is usually at one end of the queue. Another
 * library's data can look like a record, so no link is trusted.
 */
static bool is_in_queue_with(uintptr_t own, uintptr_t last)
{
    struct waiter_record waiter;
    uintptr_t record = own;

    if (last == own)
        return true;
    if (!read_waiter(last, &waiter))
        return false;
    if (waiter.next == own)
        return true;
    for (unsigned steps = 0; record != last; steps++) {
        if (steps == MAX_STEPS ||
            !own_memory_read(record + offsetof(struct waiter_record, next), &record,
                             sizeof record) ||
            record == own)
            return false;
    }
    return true;
}

static bool is_awaited_mutex(const void *own, uintptr_t address)
{
    uintptr_t word;

    return own_memory_read(address, &word, sizeof word) && (word & MUTEX_HAS_WAITERS) &&
           word >= RECORD_ALIGNMENT &&
           is_in_queue_with((uintptr_t)own, word - word % RECORD_ALIGNMENT);
}

struct object abseil_awaited_object(const void *token, const struct wait *wait)
{
    static AGENT_THREAD_LOCAL uint32_t hint;
    const uintptr_t offset = (uintptr_t)wait->object.address % RECORD_ALIGNMENT;
    const uintptr_t own = (uintptr_t)wait->object.address - offset;
    struct waiter_record record;
    struct wait_parameters parameters;

    if (wait->expected != 0 || offset < FIRST_FUTEX_OFFSET || offset > LAST_FUTEX_OFFSET ||
        !own_memory_read(own, &record, sizeof record) ||
        record.parameters - (uintptr_t)token > MAX_CALL_SIZE ||
        !own_memory_read(record.parameters, &parameters, sizeof parameters) ||
        parameters.record != own)
        return (struct object){0};
    if (parameters.condition || parameters.condvars_mutex)
        return (struct object){.address = wait->object.address, .kind = KIND_CONDVAR};

    const uintptr_t mutex =
        find_on_stack(record.parameters, is_awaited_mutex, (const void *)own, &hint);
    return (struct object){.address = (const void *)mutex, .kind = KIND_ABSL_MUTEX};
}
