#include "host/corpus.h"

#include <stdlib.h>
#include <string.h>

#include "support/system.h"

enum {
    MAX_ENTRIES = 1024, /* after that, a new one replaces one at random */
    MAX_PREFIX_DEVIATIONS = 1024,
    VISIT_COUNTS = 1 << 20, /* hashes that are equal modulo this share one */
    /* Of so many random entries, the one whose hash has been visited least is followed. */
    CANDIDATES = 16,
    SHORTEST_ROUND = 2500, /* in runs. Most bugs that need a corpus take one to two thousand */
};

struct entry {
    struct prefix prefix;
    uint32_t hash; /* below VISIT_COUNTS */
};

/* What a run has reported, until the corpus takes it in. */
struct outcome {
    bool is_awaited;
    uint32_t prefix_steps, state_count, deviation_count;
    struct reached_state states[MAX_REACHED_STATES];
    struct deviation deviations[MAX_PREFIX_DEVIATIONS];
};

/* The entries that one feature has earned. */
struct collection {
    uint32_t entry_count;
    struct entry entries[MAX_ENTRIES];
    uint16_t visits[VISIT_COUNTS];
};

struct corpus {
    uint64_t random;
    uint64_t round_began, round_ends; /* as numbers of runs */
    uint64_t luby_index, luby_term;
    struct outcome outcomes[CORPUS_LAG];
    struct collection collections[FEATURE_COUNT];
};

struct corpus *corpus_new(uint64_t seed)
{
    struct corpus *corpus = allocate(1, sizeof *corpus);

    corpus->random = seed;
    return corpus;
}

static void empty(struct corpus *corpus)
{
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
        struct collection *collection = &corpus->collections[feature];

        for (uint32_t i = 0; i < collection->entry_count; i++)
            free(collection->entries[i].prefix.deviations);
        if (collection->entry_count > 0)
            memset(collection, 0, sizeof *collection);
    }
}

void corpus_free(struct corpus *corpus)
{
    empty(corpus);
    free(corpus);
}

/*
 * A hash earns only one entry, whose prefix may be a dead end for a reason that no hash shows. So
 * the corpus is emptied after each round. Their lengths go 1, 1, 2, 1, 1, 2, 4 and so on, which is
 * within a logarithmic factor of the best restarts for any program (Luby et al. 1993).
 */
static void begin_round(struct corpus *corpus, uint64_t run)
{
    empty(corpus);
    if ((corpus->luby_index & -corpus->luby_index) == corpus->luby_term) {
        corpus->luby_index++;
        corpus->luby_term = 1;
    } else {
        corpus->luby_term *= 2;
    }
    corpus->round_began = run;
    corpus->round_ends = run + corpus->luby_term * SHORTEST_ROUND;
}

static uint32_t draw_below(struct corpus *corpus, uint32_t bound)
{
    return (uint32_t)(next_random(&corpus->random) % bound);
}

/* Returns whether it is the first visit. */
static bool visit(struct collection *collection, uint32_t hash)
{
    if (collection->visits[hash] < UINT16_MAX)
        collection->visits[hash]++;
    return collection->visits[hash] == 1;
}

static void add_entry(struct corpus *corpus, struct collection *collection,
                      const struct outcome *outcome, uint32_t step, uint32_t hash)
{
    uint32_t count = 0;

    while (count < outcome->deviation_count && outcome->deviations[count].step <= step)
        count++;
    if (count == MAX_PREFIX_DEVIATIONS)
        return;

    struct entry *entry =
        &collection
             ->entries[collection->entry_count < MAX_ENTRIES ? collection->entry_count++
                                                             : draw_below(corpus, MAX_ENTRIES)];
    free(entry->prefix.deviations);
    *entry = (struct entry){{step, count, allocate(count + 1, sizeof(struct deviation))}, hash};
    memcpy(entry->prefix.deviations, outcome->deviations, count * sizeof(struct deviation));
}

/*
 * One new hash is often followed by many, as when a counter is involved. So the nth of a run gets
 * an entry with a chance of one in n.
 */
static void take_in(struct corpus *corpus, const struct outcome *outcome, int feature)
{
    struct collection *collection = &corpus->collections[feature];
    uint32_t new_hashes = 0;

    for (uint32_t i = 0; i < outcome->state_count; i++) {
        const struct reached_state *reached = &outcome->states[i];
        const uint32_t hash = reached->hashes[feature] % VISIT_COUNTS;

        if (reached->step > outcome->prefix_steps && visit(collection, hash) &&
            draw_below(corpus, ++new_hashes) == 0)
            add_entry(corpus, collection, outcome, reached->step, hash);
    }
}

static struct prefix choose_prefix(struct corpus *corpus)
{
    struct collection *collection = &corpus->collections[draw_below(corpus, FEATURE_COUNT)];
    const struct entry *rarest = NULL;

    if (collection->entry_count == 0 || draw_below(corpus, 2) == 0)
        return (struct prefix){0};
    for (int i = 0; i < CANDIDATES; i++) {
        const struct entry *entry =
            &collection->entries[draw_below(corpus, collection->entry_count)];

        if (!rarest || collection->visits[entry->hash] < collection->visits[rarest->hash])
            rarest = entry;
    }
    (void)visit(collection, rarest->hash);
    return rarest->prefix;
}

bool corpus_is_ready_for(const struct corpus *corpus, uint64_t run)
{
    return !corpus->outcomes[run % CORPUS_LAG].is_awaited;
}

struct prefix corpus_begin_run(struct corpus *corpus, uint64_t run)
{
    struct outcome *outcome = &corpus->outcomes[run % CORPUS_LAG];

    if (run >= corpus->round_ends)
        begin_round(corpus, run);
    for (int feature = 0; feature < FEATURE_COUNT && run - corpus->round_began >= CORPUS_LAG;
         feature++)
        take_in(corpus, outcome, feature);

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
