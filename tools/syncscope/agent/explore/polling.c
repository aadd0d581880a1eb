#include "agent/explore/polling.h"

#include <sync/impl/slot.h>

#include "agent/explore/footprint.h"
#include "agent/explore/repetition.h"
#include "agent/explore/wait_condition.h"

enum {
    /* A thread that reads one address this many times, and changes nothing, is polling. */
    READS_PER_POLL = 4,
    /* In steps. It catches a thread that polls under a lock, which counts as changing something. */
    TIME_SLICE = 1000,

    /* Each poll advances the clock by a tick, which starts at 1 us and doubles every few polls. */
    FIRST_TICK = 1000,
    POLLS_PER_DOUBLING = 8,
    MAX_DOUBLINGS_FOR_READ = 14,  /* 16 ms */
    MAX_DOUBLINGS_FOR_YIELD = 24, /* 17 s */

    /* After this many polls with no wake, the threads must be waiting for a long timeout. */
    IDLE_POLLS = 50000,
    /* A full time slice may be real work, so it takes a million such steps to reach IDLE_POLLS. */
    POLLS_PER_TIME_SLICE = 50,

    RECENT_ADDRESS_BITS = 8,
};

static uint32_t steps_in_slice, last_lock;
static uint32_t polls, weighted_polls; /* since the last wake */

/* Until IDLE_POLLS is reached, all polls together use less than a quarter of any long timeout. */
static void advance_time(unsigned max_doublings, uint32_t weight)
{
    if (run_is_exact())
        return;

    const unsigned doublings = polls++ / POLLS_PER_DOUBLING;
    const int64_t tick = (int64_t)FIRST_TICK
                         << (doublings < max_doublings ? doublings : max_doublings);

    weighted_polls += weight;

    const int64_t limit =
        weighted_polls < IDLE_POLLS ? (first_long_deadline() - virtual_now) / IDLE_POLLS / 4 : tick;
    virtual_now += tick < limit ? tick : limit;
}

static struct recent_read *find_read(struct explored_thread *thread, const volatile void *address)
{
    for (uint32_t i = 0; i < thread->read_count && i < RECENT_READS; i++) {
        if (thread->reads[i].address == address)
            return &thread->reads[i];
    }
    return NULL;
}

/* Returns whether this read completes a poll. */
static bool note_read(struct explored_thread *thread, const volatile void *address)
{
    struct recent_read *read = find_read(thread, address);

    if (read)
        return ++read->times % READS_PER_POLL == 0;
    thread->reads[thread->read_count++ % RECENT_READS] = (struct recent_read){address, 1};
    return false;
}

/* Whether a loop that waits for another thread could consist of this operation. */
static bool can_poll(enum operation operation)
{
    return operation == OP_CLOCK || operation == OP_LOCK || operation == OP_WAIT ||
           operation == OP_READ || operation == OP_LOAD || operation == OP_MODIFY;
}

/* A long search through memory changes nothing either, but it keeps coming to new addresses. */
static void note_address(const volatile void *address)
{
    static const volatile void *recent[1 << RECENT_ADDRESS_BITS];
    const size_t slot = sync_impl_hash(address, RECENT_ADDRESS_BITS);

    if (address && recent[slot] != address) {
        recent[slot] = address;
        control_block->result.last_progress = run_steps();
    }
}

enum yield_hint polling_note_step(struct explored_thread *self)
{
    const enum operation operation = self->next.operation;
    const bool is_poll = can_poll(operation) && note_read(self, self->next.address);

    note_address(self->next.address);
    if (operation == OP_YIELD || operation == OP_SPIN || steps_in_slice >= TIME_SLICE) {
        steps_in_slice = 0;
        advance_time(MAX_DOUBLINGS_FOR_YIELD, operation == OP_YIELD  ? 1
                                              : operation == OP_SPIN ? STEPS_PER_SPIN
                                                                     : POLLS_PER_TIME_SLICE);
        return HINT_YIELDS;
    }
    steps_in_slice++;
    if (!is_poll)
        return HINT_NONE;
    advance_time(MAX_DOUBLINGS_FOR_READ, 1);
    return HINT_POLLS;
}

void polling_note_clock_reading(void)
{
    footprint_order(STATE_OF_TIME);
    virtual_now += run_is_exact() ? FIRST_TICK : 0;
    advance_time(MAX_DOUBLINGS_FOR_READ, 1);
}

void polling_note_switch(struct explored_thread *next)
{
    steps_in_slice = 0;
    next->read_count = 0;
}

void polling_note_wake(void)
{
    polls = weighted_polls = 0;
}

void polling_note_lock(void)
{
    current_thread->read_count = 0;
    last_lock = run_steps();
    repetition_note_lock();
}

void polling_note_limit(void)
{
    if (last_lock > control_block->result.last_progress && !repetition_is_found())
        control_block->result.last_progress = last_lock;
}

bool polling_is_polled(const volatile void *address)
{
    const struct recent_read *read = find_read(current_thread, address);

    return read && read->times % READS_PER_POLL == 0 && !run_is_exact();
}
