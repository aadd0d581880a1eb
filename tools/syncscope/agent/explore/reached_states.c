#include "agent/explore/reached_states.h"

#include <linux/futex.h>

#include "agent/explore/search_random.h"
#include "agent/explore/thread_table.h"

/* The bits of a pointer that address randomization changes. */
#define PAGE_NUMBER_BITS UINT64_C(0x0000fffffffff000)

/* For each place, a hash of the value that was last stored there. `state` is their sum. */
static uint32_t hashes[PLACE_COUNT];
static uint32_t state;

/* A seed must give the same search every time, but addresses and kernel thread ids differ. */
static uint64_t repeatable_part(uint64_t word)
{
    if (word > UINT32_MAX)
        return word & ~PAGE_NUMBER_BITS;
    if ((word & FUTEX_TID_MASK) == (uint32_t)thread_kernel_id(current_thread))
        return (word | FUTEX_TID_MASK) - current_thread->number;
    return word;
}

void reached_states_note_change(const volatile void *address, struct atomic_value value)
{
    struct result *result = &control_block->result;
    const uint32_t place = place_of(address);
    uint64_t hash = place;

    if (!control_block->request.seed || result->thread_count == 1 ||
        result->state_count >= MAX_REACHED_STATES)
        return;
    hash = random_join_keys(hash, repeatable_part(value.words[0]));
    hash = random_join_keys(hash, repeatable_part(value.words[1]));
    hash = random_join_keys(hash, 0);
    state += (uint32_t)hash - hashes[place];
    control_block->states[result->state_count++] =
        (struct reached_state){{[FEATURE_CHANGE] = (uint32_t)random_join_keys(hashes[place], hash),
                                [FEATURE_STATE] = (uint32_t)random_join_keys(state, place)},
                               run_steps()};
    hashes[place] = (uint32_t)hash;
}
