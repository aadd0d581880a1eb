#include "host/corpus.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "support/system.h"

enum {
    MAX_ENTRIES = 1024, /* after that, a new one replaces one at random */
    MAX_PREFIX_DEVIATIONS = 1024,
    MAX_HASHES = 1 << 20, /* after that, none counts as new */
    /* Of so many random entries, the one whose hash has been seen least often is followed. */
    CANDIDATES = 16,
    /* In runs. libsync's hardest mutant takes about 1,400, and SafeStack about 16,000. */
    SHORTEST_ROUND = 2500,
    /* A place is noisy once this many runs of a round, and a quarter of them, had a new change. */
    NOISY_RUNS = 50,
};

/* A prefix that ends in a change whose hash no earlier run had reported. */
struct entry {
    struct prefix prefix;
    uint32_t row; /* of that hash */
};

/* What a run has reported, until the corpus takes it in. */
struct outcome {
    bool is_awaited;
    uint32_t prefix_steps, state_count, deviation_count;
    struct reached_state states[MAX_REACHED_STATES];
    struct deviation deviations[MAX_PREFIX_DEVIATIONS];
};

/*
 * Hashes are kept whole. One that depends on a kernel thread id is then new in every run, whereas
 * its collisions in a table of counts would differ from one search to the next.
 */
struct seen_hash {
    struct seen_hash_key {
        uint64_t hash;
    } key;
    uint64_t visits;
};

/* The entries and the hashes of one enum feature. */
struct collection {
    uint32_t entry_count;
    struct entry entries[MAX_ENTRIES];
    struct table hashes;
};

struct corpus {
    uint64_t random;
    uint64_t round_began, round_ends; /* as numbers of runs */
    uint64_t luby_index, luby_term;
    uint32_t runs_with_new_change[PLACE_COUNT]; /* in this round */
    bool is_noisy[PLACE_COUNT];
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
        table_clear(&collection->hashes);
        *collection = (struct collection){.hashes = TABLE_OF(struct seen_hash)};
    }
}

void corpus_free(struct corpus *corpus)
{
    empty(corpus);
    free(corpus);
}

/*
 * Only the first prefix to reach a hash is kept. It may be a dead end, as when some thread has
 * already read a value that rules the bug out. So the search goes in rounds, each with an empty
 * corpus. The rounds last for 1, 1, 2, 1, 1, 2, 4 and so on times SHORTEST_ROUND, which is within a
 * logarithmic factor of the best choice for any program (Luby et al. 1993).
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
    memset(corpus->runs_with_new_change, 0, sizeof corpus->runs_with_new_change);
    corpus->round_began = run;
    corpus->round_ends = run + corpus->luby_term * SHORTEST_ROUND;
}

static uint32_t draw_below(struct corpus *corpus, uint32_t bound)
{
    return (uint32_t)(next_random(&corpus->random) % bound);
}

static uint64_t *visits_of(const struct collection *collection, uint32_t row)
{
    return &((struct seen_hash *)table_row(&collection->hashes, row))->visits;
}

static void add_entry(struct corpus *corpus, struct collection *collection,
                      const struct outcome *outcome, uint32_t step, uint32_t row)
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
    *entry = (struct entry){{step, count, allocate(count + 1, sizeof(struct deviation))}, row};
    memcpy(entry->prefix.deviations, outcome->deviations, count * sizeof(struct deviation));
}

/*
 * A variable that holds a thread id or a random number changes in a new way in every run. Its
 * prefixes would crowd out all others, so a new round begins, whose runs leave it out.
 */
static void find_noisy_places(struct corpus *corpus, const struct outcome *outcome, uint64_t runs)
{
    bool is_counted[PLACE_COUNT] = {false};

    for (uint32_t i = 0; i < outcome->state_count; i++) {
        const struct seen_hash_key key = {outcome->states[i].hashes[FEATURE_CHANGE]};
        const uint32_t place = outcome->states[i].place % PLACE_COUNT;

        if (is_counted[place] ||
            table_find(&corpus->collections[FEATURE_CHANGE].hashes, &key) != NO_ROW)
            continue;
        is_counted[place] = true;

        const uint32_t count = ++corpus->runs_with_new_change[place];
        if (count >= NOISY_RUNS && count > runs / 4 && !corpus->is_noisy[place]) {
            corpus->is_noisy[place] = true;
            corpus->round_ends = 0;
        }
    }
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
        const struct seen_hash_key key = {reached->hashes[feature]};

        if (reached->step <= outcome->prefix_steps)
            continue;

        const uint32_t row = collection->hashes.count < MAX_HASHES
                                 ? row_of(&collection->hashes, &key)
                                 : table_find(&collection->hashes, &key);
        if (row != NO_ROW && ++*visits_of(collection, row) == 1 &&
            draw_below(corpus, ++new_hashes) == 0)
            add_entry(corpus, collection, outcome, reached->step, row);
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

        if (!rarest || *visits_of(collection, entry->row) < *visits_of(collection, rarest->row))
            rarest = entry;
    }
    ++*visits_of(collection, rarest->row);
    return rarest->prefix;
}

bool corpus_is_ready_for(const struct corpus *corpus, uint64_t run)
{
    return !corpus->outcomes[run % CORPUS_LAG].is_awaited;
}

struct prefix corpus_begin_run(struct corpus *corpus, uint64_t run, struct control_block *control)
{
    struct outcome *outcome = &corpus->outcomes[run % CORPUS_LAG];

    if (run >= corpus->round_ends)
        begin_round(corpus, run);
    if (run - corpus->round_began >= CORPUS_LAG) {
        find_noisy_places(corpus, outcome, run - corpus->round_began - CORPUS_LAG);
        for (int feature = 0; feature < FEATURE_COUNT; feature++)
            take_in(corpus, outcome, feature);
    }
    memcpy(control->is_noisy, corpus->is_noisy, sizeof control->is_noisy);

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
