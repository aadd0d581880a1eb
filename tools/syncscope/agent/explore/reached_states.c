#include "agent/explore/reached_states.h"

#include "agent/explore/search_random.h"
#include "agent/explore/thread_table.h"

/* A randomized address has one of the first of these bits set, and varies in the second. */
#define POINTER_BITS UINT64_C(0x0000f00000000000)
#define PAGE_NUMBER_BITS UINT64_C(0x0000fffffffff000)

/* For each place, a hash of the value that was last stored there. `state` is their sum. */
static uint64_t hashes[PLACE_COUNT];
static uint64_t state;

/* Addresses differ between the workers if the system does not let randomization be turned off. */
static uint64_t repeatable_part(uint64_t word)
{
    return word & POINTER_BITS ? word & ~PAGE_NUMBER_BITS : word;
}

void reached_states_note_change(const volatile void *address, struct atomic_value value)
{
    struct result *result = &control_block->result;
    const uint32_t place = place_of(address);
    uint64_t hash = place;

    if (!control_block->request.seed || result->thread_count == 1 ||
        control_block->is_noisy[place] || result->state_count >= MAX_REACHED_STATES)
        return;
    hash = random_join_keys(hash, repeatable_part(value.words[0]));
    hash = random_join_keys(hash, repeatable_part(value.words[1]));
    hash = random_join_keys(hash, 0);
    state += hash - hashes[place];

    struct reached_state *reached = &control_block->states[result->state_count++];
    *reached = (struct reached_state){.step = run_steps(), .place = place};
    reached->hashes[FEATURE_CHANGE] = random_join_keys(hashes[place], hash);
    reached->hashes[FEATURE_STATE] =
        random_join_keys(random_join_keys(state, place), thread_table.count);
    hashes[place] = hash;
}
