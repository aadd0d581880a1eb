#include "agent/explore/uniform_sampling.h"

#include "agent/explore/search_random.h"
#include "agent/explore/step_traits.h"

static uint32_t place;
static uint32_t next_user; /* a thread's number. That thread may not have been created yet */
static uint16_t uses_left[CENSUS_THREADS];

/* For drawing from a sequence in one pass: whether this item replaces the one drawn so far. */
static bool wins_draw(uint32_t weight, uint32_t *total)
{
    *total += weight;
    return weight && random_below(*total) < weight;
}

static bool is_at_use(const struct explored_thread *thread)
{
    return step_is_use(thread->next) && place_of(thread->next.address) == place;
}

/* A thread that has not ended may do more than it did in the first run, so it keeps some chance. */
static uint32_t weight_of(const struct explored_thread *thread)
{
    return thread->number < CENSUS_THREADS && uses_left[thread->number] ? uses_left[thread->number]
                                                                        : 1;
}

void uniform_draw_next_user(void)
{
    uint32_t total = 0;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (wins_draw(weight_of(thread_table.alive[i]), &total))
            next_user = thread_table.alive[i]->number;
    }
    for (uint32_t number = control_block->result.thread_count; number < CENSUS_THREADS; number++) {
        if (wins_draw(uses_left[number], &total))
            next_user = number;
    }
}

bool uniform_start(void)
{
    const struct census *census = &control_block->census;
    uint32_t total = 0;

    for (uint32_t i = 0; i < census->contended_count; i++) {
        if (wins_draw(census->uses[census->contended[i]], &total))
            place = census->contended[i];
    }
    if (total == 0)
        return false;
    for (uint32_t number = 0; number < CENSUS_THREADS; number++)
        uses_left[number] = census->uses_by_thread[place][number];
    uniform_draw_next_user();
    return true;
}

bool uniform_holds(const struct explored_thread *thread)
{
    return thread->number != next_user && is_at_use(thread);
}

struct explored_thread *uniform_release(void)
{
    struct explored_thread *released = NULL;
    uint32_t total = 0;

    for (uint32_t i = 0; i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[i];

        if (uniform_holds(thread) && wins_draw(weight_of(thread), &total))
            released = thread;
    }
    return released;
}

void uniform_note_step(const struct explored_thread *thread)
{
    if (!is_at_use(thread) || control_block->result.thread_count == 1)
        return;
    if (thread->number < CENSUS_THREADS && uses_left[thread->number])
        uses_left[thread->number]--;
    uniform_draw_next_user();
}
