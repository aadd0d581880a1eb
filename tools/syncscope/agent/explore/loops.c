#include "agent/explore/loops.h"

#include <string.h>

#include "agent/explore/footprint.h"
#include "agent/explore/state_hash.h"
#include "agent/explore/wait_condition.h"

enum {
    MAX_VISITS = 256, /* a longer loop is not found */
    READS_KEPT = 16,
    FAILURES_KEPT = 16,
    AGENTS_STACK = 4096,
};

/* What a thread has done since its last effect. */
static struct history {
    uint64_t last_effect;

    /* Each is a state that it was in, or else a lock that it still holds. */
    struct visit {
        uint64_t state;
        const volatile void *lock;
    } visits[MAX_VISITS];
    uint32_t count;
    const volatile void *reads[READS_KEPT]; /* by a hash of the address */
    bool ran_unseen_code;

    /*
     * Unseen writes show only in a hash of all memory. That is slow, so it begins once the thread
     * seems to loop. The sum of the thread's changes to it is then part of the thread's state.
     */
    bool hashes_memory;
    uint64_t memory_before, changes;

    /* What other threads do to its stack is taken out of its state, so that its own writes show. */
    struct own_stack stack; /* as it was when its state was last found */
    uint64_t stack_when_stopped;

    uint64_t last_state;
    uint64_t failures[FAILURES_KEPT]; /* states in which it has failed to take a lock, by a hash */
} histories[MAX_LOGGED_THREADS];

static struct history *history_since_effect(const struct explored_thread *thread)
{
    struct history *history = &histories[thread->number % MAX_LOGGED_THREADS];

    if (history->last_effect != thread->last_effect) {
        history->last_effect = thread->last_effect;
        history->count = 0;
        history->ran_unseen_code = false;
    }
    return history;
}

static void add_visit(struct history *history, struct visit visit)
{
    if (history->count == MAX_VISITS)
        history->count = 0;
    history->visits[history->count++] = visit;
}

/* Those since it took its innermost lock. */
static void forget_states(struct history *history)
{
    while (history->count && !history->visits[history->count - 1].lock)
        history->count--;
}

void loops_note_acquire(const volatile void *object)
{
    if (running_footprint)
        add_visit(history_since_effect(current_thread), (struct visit){.lock = object});
}

/*
 * The states in which the lock was held are forgotten. A turn that begins and ends in one of them
 * lets other threads take the lock in between, and so cannot be skipped.
 */
void loops_note_release(const volatile void *object)
{
    if (!running_footprint)
        return;

    struct history *history = history_since_effect(current_thread);
    forget_states(history);
    if (!history->count || history->visits[--history->count].lock != object)
        footprint_note_effect(current_thread);
}

/* Threads that back off from one another's locks can go on for ever, but in the same few states. */
void loops_note_failed_try(const volatile void *object)
{
    if (!running_footprint)
        return;

    struct history *own = history_since_effect(current_thread);
    uint64_t *failure = &own->failures[(own->last_state >> 32) % FAILURES_KEPT];
    if (*failure == own->last_state)
        return;
    *failure = own->last_state;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[i];
        const struct history *history = history_since_effect(thread);

        for (uint32_t at = 0; thread != current_thread && at < history->count; at++) {
            if (history->visits[at].lock == object)
                footprint_note_effect(thread);
        }
    }
}

void loops_note_unseen_code(void)
{
    if (running_footprint)
        history_since_effect(current_thread)->ran_unseen_code = true;
}

void loops_begin_transition(const struct explored_thread *thread)
{
    struct history *history = history_since_effect(thread);

    if (history->count)
        history->changes -=
            hash_of_stopped_stack(thread, history->stack) - history->stack_when_stopped;
    if (history->hashes_memory)
        history->memory_before = hash_of_shared_memory(thread);
}

/* Finding a state costs microseconds, so it is done only at steps that a waiting loop must have. */
static bool may_begin_turn(struct history *history, const struct explored_thread *self)
{
    const volatile void *address = self->next.address;
    const volatile void **read = &history->reads[(uintptr_t)address / sizeof(int) % READS_KEPT];

    switch (self->next.operation) {
    case OP_READ:
        if (*read == address)
            return true;
        *read = address;
        return false;
    case OP_BLOCK:
        return self->wait->deadline != NO_DEADLINE;
    case OP_YIELD:
    case OP_SPIN:
    case OP_LOCK:
    case OP_WAIT:
    case OP_LOAD:
    case OP_MODIFY:
        return true;
    default:
        return false;
    }
}

static bool has_visited(const struct history *history, uint64_t state)
{
    for (uint32_t at = history->count; at > 0 && !history->visits[at - 1].lock; at--) {
        if (history->visits[at - 1].state == state)
            return true;
    }
    return false;
}

static bool completes_turn(struct history *history, const struct explored_thread *self)
{
    /* spins.c has compared the states of a thread that spins, wherever in its loop it then is. */
    const uint64_t own = self->next.operation == OP_SPIN ? 1 : hash_of_own_state(&history->stack);
    if (!own)
        return false;

    /* One call of the program's may have several steps. */
    const uint64_t state = own + history->changes + self->next.operation;
    const bool repeats = has_visited(history, state);
    const bool sees_all = (history->hashes_memory && state_hash_is_complete()) ||
                          (control_block->result.links_runtime && !history->ran_unseen_code);

    /* If the thread runs again, it must make a whole new turn. */
    if (repeats)
        forget_states(history);
    history->hashes_memory |= repeats && !sees_all;
    add_visit(history, (struct visit){.state = state});
    history->last_state = state;
    return repeats && sees_all;
}

bool loops_end_transition(const struct explored_thread *self)
{
    struct history *history = history_since_effect(self);

    if (history->hashes_memory)
        history->changes += hash_of_shared_memory(self) - history->memory_before;

    const bool completes = may_begin_turn(history, self) && completes_turn(history, self);
    if (history->count)
        history->stack_when_stopped = hash_of_stopped_stack(self, history->stack);
    return completes;
}

void loops_clear_stack(void)
{
    char unused[AGENTS_STACK];

    if (running_footprint)
        explicit_bzero(unused, sizeof unused);
}
