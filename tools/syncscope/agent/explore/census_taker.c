#include "agent/explore/census_taker.h"

#include "agent/explore/step_traits.h"

/*
 * Only the latest address of each place is remembered, so that the census takes no more memory in a
 * long run. It may then overlook a contended place.
 */
static struct sighting {
    uintptr_t word;
    uint32_t first_thread;
    bool is_shared, is_written;
    bool is_listed; /* the place is, in the census. This outlasts the address */
} sightings[PLACE_COUNT];

static void increment(uint16_t *count)
{
    if (*count < UINT16_MAX)
        ++*count;
}

void census_count_step(const struct explored_thread *thread)
{
    struct census *census = &control_block->census;
    const uintptr_t word = (uintptr_t)thread->next.address / PLACE_SIZE;
    const uint32_t place = place_of(thread->next.address);
    struct sighting *seen = &sightings[place];

    /* What the main thread does before it starts another can be ordered in only one way. */
    if (!step_is_use(thread->next) || control_block->result.thread_count == 1)
        return;
    increment(&census->uses[place]);
    if (thread->number < CENSUS_THREADS)
        increment(&census->uses_by_thread[place][thread->number]);

    if (seen->word != word)
        *seen = (struct sighting){word, thread->number, .is_listed = seen->is_listed};
    seen->is_shared |= thread->number != seen->first_thread;
    seen->is_written |= !step_only_reads(thread->next);
    /* After an exec the sightings begin again, so a place can be listed twice. */
    if (seen->is_shared && seen->is_written && !seen->is_listed &&
        census->contended_count < PLACE_COUNT) {
        seen->is_listed = true;
        census->contended[census->contended_count++] = (uint16_t)place;
    }
}
