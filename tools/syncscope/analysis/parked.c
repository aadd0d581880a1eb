#include "analysis/parked.h"

#include <sync/impl/bias.h>
#include <sync/parkinglot.h>

enum {
    SEARCHED_STACK = 8192,
    WORD_SIZE = sizeof(uintptr_t),
};

/* It gives 0 for memory that cannot be read. */
#define READER(name, type)                                                           \
    static type name(const struct libsync_copy *copy, uint64_t address)              \
    {                                                                                \
        type value;                                                                  \
                                                                                     \
        return copy->read(copy->process, address, &value, sizeof value) ? value : 0; \
    }

READER(read_byte, uint8_t)
READER(read_u32, uint32_t)
READER(read_u64, uint64_t)
READER(read_word, uintptr_t)

/* Whether a waiter of the thread lies at that address, and is what makes it sleep on its word. */
static bool is_own_waiter(const struct libsync_copy *copy, struct futex_sleeper sleeper,
                          uint64_t waiter)
{
    const struct sync_impl_layout *layout = &copy->layout;

    if (read_word(copy, waiter + layout->waiter_thread) != sleeper.handle)
        return false;
    if (read_u32(copy, waiter + layout->waiter_kind) & layout->on_word_flag)
        return read_word(copy, waiter + layout->waiter_address) == sleeper.word;
    return waiter + layout->waiter_word == sleeper.word ||
           (read_word(copy, waiter + layout->waiter_leader) == sleeper.word &&
            (read_byte(copy, waiter + layout->waiter_queued) ||
             read_word(copy, waiter + layout->waiter_cell)));
}

static enum kind kind_of_waiter(const struct libsync_copy *copy, uint64_t waiter)
{
    const struct sync_impl_layout *layout = &copy->layout;

    return kind_of_park_kind(read_u32(copy, waiter + layout->waiter_kind) & layout->kind_mask,
                             &(uint8_t){0});
}

/*
 * A condvar's waiter that has been signalled is in its lock's queue too, and waits for that. Such
 * a second waiter is always of one of libsync's own kinds. Without that test, the copies of
 * pointers in an unoptimized frame can look like one.
 */
static uint64_t find_waiter(const struct libsync_copy *copy, struct futex_sleeper sleeper)
{
    const uint64_t own = sleeper.word - copy->layout.waiter_word;
    const uint64_t start = sleeper.stack_pointer - sleeper.stack_pointer % WORD_SIZE;

    for (uint64_t at = start; at - start < SEARCHED_STACK; at += WORD_SIZE) {
        if (at != own && is_own_waiter(copy, sleeper, at) &&
            kind_of_waiter(copy, at) != KIND_SYNC_PARK)
            return at;
    }
    return is_own_waiter(copy, sleeper, own) ? own : 0;
}

void parked_read_wait(const struct libsync_copy *copy, uint64_t waiter, struct parked_wait *wait)
{
    const struct sync_impl_layout *layout = &copy->layout;
    const uint32_t kind = read_u32(copy, waiter + layout->waiter_kind) & layout->kind_mask;

    *wait = (struct parked_wait){
        .waiter = waiter,
        .address = read_word(copy, waiter + layout->waiter_address),
        .reads = kind == SYNC_PARK_KIND_RWLOCK_READ,
        .has_deadline = read_u64(copy, waiter + layout->waiter_deadline) != INT64_MAX,
    };
    wait->kind = kind_of_park_kind(kind, &wait->bit);
}

bool parked_find_wait(const struct libsync_copy *copy, struct futex_sleeper sleeper,
                      struct parked_wait *wait)
{
    const uint64_t waiter = find_waiter(copy, sleeper);

    if (waiter)
        parked_read_wait(copy, waiter, wait);
    return waiter != 0;
}

/* sync/impl/bias.h describes the word. */
uint64_t parked_mutex_owner(const struct libsync_copy *copy, uint64_t mutex)
{
    const uint64_t state = read_u64(copy, mutex);
    const uint64_t biases = (uintptr_t)copy->layout.biases;
    const uint64_t entry = sync_impl_bias_index(state);

    if (!(state & SYNC_IMPL_MUTEX_BIASED))
        return state & SYNC_IMPL_MUTEX_HELD ? state & SYNC_IMPL_MUTEX_THREAD : 0;
    if (read_word(copy, biases + WORD_SIZE * entry) - mutex > SYNC_IMPL_BIAS_DEEPEST)
        return 0;
    return read_word(copy, biases + WORD_SIZE * (entry - entry % SYNC_IMPL_BIAS_RECORD_SIZE)) &
           SYNC_IMPL_MUTEX_THREAD;
}
