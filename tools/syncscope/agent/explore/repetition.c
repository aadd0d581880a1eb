#include "agent/explore/repetition.h"

#include "agent/explore/state_hash.h"

enum {
    SAMPLES = 64,           /* in each of the two periods */
    STEPS_PER_SAMPLE = 331, /* a prime, so that the samples fall on different parts of a loop */
    PERIOD = SAMPLES * STEPS_PER_SAMPLE,
};

static uint64_t earlier[SAMPLES];
static uint32_t earlier_count, next_step;
static enum {
    NOT_SAMPLED,
    HAS_DIFFERED,
    HAS_REPEATED
} verdicts[MAX_EXPLORED_THREADS];

static bool was_seen_earlier(uint64_t state)
{
    for (uint32_t i = 0; i < earlier_count; i++) {
        if (earlier[i] == state)
            return true;
    }
    return false;
}

void repetition_note_lock(void)
{
    const uint32_t limit = control_block->request.max_steps;
    const uint32_t left = limit - run_steps();
    const bool is_late = left < PERIOD;

    if (left > limit / 10 || run_steps() < next_step || !control_block->request.takes_census ||
        (!is_late && earlier_count == SAMPLES))
        return;
    next_step = run_steps() + STEPS_PER_SAMPLE;

    const uint64_t state = hash_of_own_state(&(struct own_stack){0}) + hash_of_variables();
    if (!is_late)
        earlier[earlier_count++] = state;
    else if (verdicts[current_thread->number] != HAS_REPEATED)
        verdicts[current_thread->number] = was_seen_earlier(state) ? HAS_REPEATED : HAS_DIFFERED;
}

bool repetition_is_found(void)
{
    for (uint32_t number = 0; number < control_block->result.thread_count; number++) {
        if (verdicts[number] == HAS_DIFFERED)
            return false;
    }
    return true;
}
