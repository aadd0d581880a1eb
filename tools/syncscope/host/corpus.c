#include "host/corpus.h"

#include <stdlib.h>
#include <string.h>

#include "support/system.h"

enum {
    MAX_ENTRIES = 1024, /* after that, a new one replaces one at random */
    MAX_PREFIX_DEVIATIONS = 1024,
    VISIT_COUNTS = 1 << 22, /* states with the same hash share one */
    /* Of so many random entries, the one whose state has been visited least is followed. */
    CANDIDATES = 4,
};

struct entry {
    struct prefix prefix;
    uint32_t state; /* the index of its count of visits */
};

/* What a run has reported, until the corpus takes it in. */
struct outcome {
    bool is_awaited;
    uint32_t prefix_steps, state_count, deviation_count;
    struct reached_state states[MAX_REACHED_STATES];
    struct deviation deviations[MAX_PREFIX_DEVIATIONS];
};

struct corpus {
    uint64_t random;
    uint32_t entry_count;
    struct entry entries[MAX_ENTRIES];
    struct outcome outcomes[CORPUS_LAG];
    uint16_t visits[VISIT_COUNTS];
};

struct corpus *corpus_new(uint64_t seed)
{
    struct corpus *corpus = allocate(1, sizeof *corpus);

    corpus->random = seed;
    return corpus;
}

void corpus_free(struct corpus *corpus)
{
    for (uint32_t i = 0; i < corpus->entry_count; i++)
        free(corpus->entries[i].prefix.deviations);
    free(corpus);
}

static uint32_t draw_below(struct corpus *corpus, uint32_t bound)
{
    return (uint32_t)(next_random(&corpus->random) % bound);
}

/* Returns whether it is the first visit. */
static bool visit(struct corpus *corpus, uint32_t state)
{
    if (corpus->visits[state] < UINT16_MAX)
        corpus->visits[state]++;
    return corpus->visits[state] == 1;
}

static void add_entry(struct corpus *corpus, const struct outcome *outcome,
                      struct reached_state reached)
{
    uint32_t count = 0;

    while (count < outcome->deviation_count && outcome->deviations[count].step <= reached.step)
        count++;
    if (count == MAX_PREFIX_DEVIATIONS)
        return;

    struct entry *entry =
        &corpus->entries[corpus->entry_count < MAX_ENTRIES ? corpus->entry_count++
                                                           : draw_below(corpus, MAX_ENTRIES)];
    free(entry->prefix.deviations);
    *entry = (struct entry){{reached.step, count, allocate(count + 1, sizeof(struct deviation))},
                            reached.hash % VISIT_COUNTS};
    memcpy(entry->prefix.deviations, outcome->deviations, count * sizeof(struct deviation));
}

/*
 * One new state is often followed by many, as when it has a counter in it. So the nth of a run gets
 * an entry with a chance of one in n.
 */
static void take_in(struct corpus *corpus, const struct outcome *outcome)
{
    uint32_t new_states = 0;

    for (uint32_t i = 0; i < outcome->state_count; i++) {
        const struct reached_state reached = outcome->states[i];

        if (reached.step > outcome->prefix_steps && visit(corpus, reached.hash % VISIT_COUNTS) &&
            draw_below(corpus, ++new_states) == 0)
            add_entry(corpus, outcome, reached);
    }
}

static struct prefix choose_prefix(struct corpus *corpus)
{
    const struct entry *rarest = NULL;

    if (corpus->entry_count == 0 || draw_below(corpus, 2) == 0)
        return (struct prefix){0};
    for (int i = 0; i < CANDIDATES; i++) {
        const struct entry *entry = &corpus->entries[draw_below(corpus, corpus->entry_count)];

        if (!rarest || corpus->visits[entry->state] < corpus->visits[rarest->state])
            rarest = entry;
    }
    (void)visit(corpus, rarest->state);
    return rarest->prefix;
}

bool corpus_is_ready_for(const struct corpus *corpus, uint64_t run)
{
    return !corpus->outcomes[run % CORPUS_LAG].is_awaited;
}

struct prefix corpus_begin_run(struct corpus *corpus, uint64_t run)
{
    struct outcome *outcome = &corpus->outcomes[run % CORPUS_LAG];

    take_in(corpus, outcome);

    const struct prefix prefix = choose_prefix(corpus);
    outcome->is_awaited = true;
    outcome->prefix_steps = prefix.steps;
    return prefix;
}

static uint32_t at_most(uint32_t count, uint32_t limit)
{
    return count < limit ? count : limit;
}

void corpus_end_run(struct corpus *corpus, uint64_t run, const struct control_block *control)
{
    struct outcome *outcome = &corpus->outcomes[run % CORPUS_LAG];

    outcome->is_awaited = false;
    outcome->state_count = at_most(control->result.state_count, MAX_REACHED_STATES);
    outcome->deviation_count = at_most(control->result.taken_count, MAX_PREFIX_DEVIATIONS);
    memcpy(outcome->states, control->states, outcome->state_count * sizeof *outcome->states);
    memcpy(outcome->deviations, control->taken,
           outcome->deviation_count * sizeof *outcome->deviations);
}
