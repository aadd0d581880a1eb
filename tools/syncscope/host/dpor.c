/*
 * A transition *precedes* a later one if they are of one thread, or conflict, or a chain of such
 * pairs joins them. Two transitions *race* if they conflict and nothing else makes the one precede
 * the other. For each race, some run must have the two in the other order.
 *
 * A *position* is the index of a transition plus one, so that 0 can mean none.
 */
#include "host/dpor.h"

#include <stdlib.h>

#include "support/system.h"

/* For each thread, the position of its last transition that precedes some other, or is that one. */
struct past {
    uint32_t of[MAX_LOGGED_THREADS];
};

/* A transition of the current run, and the state before it. */
struct node {
    struct past past;
    uint32_t previous;   /* the position of its thread's transition before it */
    thread_set_t to_try; /* the threads that must run from this state, in some run */
    struct tried *tried; /* the latest first */
};

/* All that a thread's transition from some state has used, over all its picks so far. */
struct tried {
    struct tried *next;
    uint32_t thread;
    struct footprint footprint;
};

struct dpor {
    struct transition_log *log;
    struct past latest; /* each thread's last transition of those that have been added */
    struct node nodes[MAX_TRANSITIONS];
};

/* The later transition of a race. It is at `index`, or was left waiting at the end of the log. */
struct racer {
    uint32_t thread, index;
    const struct footprint *footprint;
    struct past past; /* without itself */
};

static uint32_t thread_at(const struct dpor *dpor, uint32_t index)
{
    return dpor->log->transitions[index].thread % MAX_LOGGED_THREADS;
}

static void join(struct past *past, const struct past *other)
{
    for (uint32_t thread = 0; thread < MAX_LOGGED_THREADS; thread++) {
        if (past->of[thread] < other->of[thread])
            past->of[thread] = other->of[thread];
    }
}

/* The racer may turn out otherwise when it runs earlier, so here even two reads may conflict. */
static bool may_conflict(const struct footprint *racers, const struct footprint *other)
{
    for (uint32_t i = 0; i < racers->count && i < MAX_EXTENTS; i++) {
        struct extent extent = racers->extents[i];

        extent.is_written = true;
        if (footprint_conflicts_with(other, &extent))
            return true;
    }
    return racers->is_total || other->is_total;
}

/*
 * To reverse a race, a run must leave out the earlier transition and all that it precedes, and run
 * the rest up to the racer. Returns the threads that can begin that sequence.
 */
static thread_set_t first_movers(const struct dpor *dpor, uint32_t earlier,
                                 const struct racer *racer)
{
    const uint32_t earlier_thread = thread_at(dpor, earlier);
    thread_set_t movers = 0;
    thread_set_t seen = 0;
    bool racer_is_first = true;

    for (uint32_t at = earlier + 1; at < racer->index; at++) {
        const struct past *past = &dpor->nodes[at].past;
        const uint32_t thread = thread_at(dpor, at);
        bool is_first = !(seen & set_of(thread));

        if (past->of[earlier_thread] > earlier)
            continue;
        for (thread_set_t rest = seen; rest && is_first; rest &= rest - 1)
            is_first = past->of[__builtin_ctzll(rest)] <= earlier;
        movers |= is_first ? set_of(thread) : 0;
        seen |= set_of(thread);
        racer_is_first = racer_is_first && thread != racer->thread &&
                         !may_conflict(racer->footprint, &dpor->log->transitions[at].footprint);
    }
    return movers | (racer_is_first ? set_of(racer->thread) : 0);
}

static void reverse(struct dpor *dpor, uint32_t earlier, const struct racer *racer)
{
    const struct transition *transition = &dpor->log->transitions[earlier];
    struct node *node = &dpor->nodes[earlier];

    /* The racer's thread was waiting to begin it, and could not. */
    if (dpor->latest.of[racer->thread] <= earlier && !(transition->enabled & set_of(racer->thread)))
        return;

    const thread_set_t movers = first_movers(dpor, earlier, racer) & transition->enabled;
    if (!movers)
        node->to_try |= transition->enabled;
    else if (!(movers & (node->to_try | transition->asleep)))
        node->to_try |= movers & set_of(racer->thread) ? set_of(racer->thread) : movers & -movers;
}

static bool enables(const struct footprint *footprint, const struct extent *awaited)
{
    for (uint32_t i = 0; i < footprint->count && i < MAX_EXTENTS; i++) {
        if (footprint->extents[i].start == awaited->start && footprint->extents[i].enables)
            return true;
    }
    return false;
}

/*
 * A transition that waits cannot come before the one that enables it. A lock, for one, races with
 * the locks before it, though their unlocks are in between.
 */
static void race_for_awaited(struct dpor *dpor, struct racer *racer, const struct extent *awaited)
{
    const struct past before = racer->past;

    for (uint32_t thread = 0; awaited->end && thread < MAX_LOGGED_THREADS; thread++) {
        for (uint32_t position = dpor->latest.of[thread]; position > before.of[thread];
             position = dpor->nodes[position - 1].previous) {
            const struct footprint *footprint = &dpor->log->transitions[position - 1].footprint;

            if (!footprint_conflicts_with(footprint, awaited))
                continue;
            if (!enables(footprint, awaited))
                reverse(dpor, position - 1, racer);
            join(&racer->past, &dpor->nodes[position - 1].past);
        }
    }
}

/* Only the last conflict with each thread can be a race, and only if it precedes no other. */
static void race_for_footprint(struct dpor *dpor, struct racer *racer)
{
    uint32_t conflicts[MAX_LOGGED_THREADS];
    uint32_t count = 0;

    for (uint32_t thread = 0; thread < MAX_LOGGED_THREADS; thread++) {
        uint32_t position = dpor->latest.of[thread];

        while (
            position > racer->past.of[thread] &&
            !footprints_conflict(&dpor->log->transitions[position - 1].footprint, racer->footprint))
            position = dpor->nodes[position - 1].previous;
        if (position > racer->past.of[thread])
            conflicts[count++] = position - 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        bool is_race = true;

        for (uint32_t j = 0; j < count && is_race; j++)
            is_race = j == i || dpor->nodes[conflicts[j]].past.of[thread_at(dpor, conflicts[i])] <=
                                    conflicts[i];
        if (is_race)
            reverse(dpor, conflicts[i], racer);
        join(&racer->past, &dpor->nodes[conflicts[i]].past);
    }
}

static struct racer racer_of(const struct dpor *dpor, uint32_t thread, uint32_t index,
                             const struct footprint *footprint)
{
    const uint32_t previous = dpor->latest.of[thread];

    return (struct racer){thread, index, footprint,
                          previous ? dpor->nodes[previous - 1].past : (struct past){{0}}};
}

static void add_transition(struct dpor *dpor, uint32_t index)
{
    const struct transition *transition = &dpor->log->transitions[index];
    struct node *node = &dpor->nodes[index];
    struct racer racer = racer_of(dpor, thread_at(dpor, index), index, &transition->footprint);

    race_for_awaited(dpor, &racer, &transition->awaited);
    race_for_footprint(dpor, &racer);
    node->past = racer.past;
    node->previous = dpor->latest.of[racer.thread];
    node->past.of[racer.thread] = dpor->latest.of[racer.thread] = index + 1;
    node->to_try |= set_of(racer.thread);
}

static void add_waiter(struct dpor *dpor, uint32_t thread, uint32_t count)
{
    const struct footprint footprint = {.count = 1, .extents = {dpor->log->awaited_at_end[thread]}};
    struct racer racer = racer_of(dpor, thread, count, &footprint);

    race_for_awaited(dpor, &racer, &footprint.extents[0]);
}

static void note_tried(struct node *node, const struct transition *transition)
{
    if (!node->tried || node->tried->thread != transition->thread) {
        struct tried *tried = allocate(1, sizeof *tried);

        *tried = (struct tried){node->tried, .thread = transition->thread};
        node->tried = tried;
    }
    node->tried->footprint.is_total |= transition->footprint.is_total;
    for (uint32_t i = 0; i < transition->footprint.count && i < MAX_EXTENTS; i++)
        footprint_add(&node->tried->footprint, transition->footprint.extents[i]);
}

static void clear_node(struct node *node)
{
    while (node->tried) {
        struct tried *tried = node->tried;

        node->tried = tried->next;
        free(tried);
    }
    node->to_try = 0;
}

/* A sleeping thread's next transition is the one that it last made, from this state or before. */
static void list_sleepers(struct dpor *dpor, uint32_t index)
{
    thread_set_t missing = dpor->log->transitions[index].asleep;

    for (uint32_t position = index + 1; missing && position > 0; position--) {
        for (const struct tried *tried = dpor->nodes[position - 1].tried; tried;
             tried = tried->next) {
            if (missing & set_of(tried->thread))
                dpor->log->sleepers[tried->thread % MAX_LOGGED_THREADS] = tried->footprint;
            missing &= ~set_of(tried->thread);
        }
    }
}

/* Changes the last choice of the transition that has an option left. Its picks end at `end`. */
static bool choose_again(struct dpor *dpor, uint32_t index, uint32_t end)
{
    struct transition_log *log = dpor->log;
    struct transition *transition = &log->transitions[index];
    struct node *node = &dpor->nodes[index];

    while (end > transition->first_pick &&
           log->picks[end - 1].choice + 1 >= log->picks[end - 1].count)
        end--;
    if (end > transition->first_pick) {
        note_tried(node, transition);
        log->picks[end - 1].choice++;
    } else {
        transition->asleep |= set_of(transition->thread);

        const thread_set_t left = node->to_try & ~transition->asleep;
        if (!left)
            return false;
        note_tried(node, transition);
        transition->thread = (uint32_t)__builtin_ctzll(left);
    }
    log->repeated_transitions = index;
    log->repeated_picks = end;
    list_sleepers(dpor, index);
    return true;
}

bool dpor_advance(struct dpor *dpor)
{
    struct transition_log *log = dpor->log;
    /* The program can write over the log, so every index from it is brought into range. */
    uint32_t count = log->count % (MAX_TRANSITIONS + 1);
    uint32_t picks = log->pick_count;

    for (uint32_t index = log->repeated_transitions; index < count; index++)
        add_transition(dpor, index);
    for (uint32_t thread = 0; thread < MAX_LOGGED_THREADS; thread++) {
        add_waiter(dpor, thread, count);
        log->awaited_at_end[thread] = (struct extent){0};
    }
    for (; count > 0; picks = log->transitions[--count].first_pick) {
        dpor->latest.of[thread_at(dpor, count - 1)] = dpor->nodes[count - 1].previous;
        if (choose_again(dpor, count - 1, picks % (MAX_PICKS + 1)))
            return true;
        clear_node(&dpor->nodes[count - 1]);
    }
    return false;
}

struct dpor *dpor_begin(struct transition_log *log)
{
    struct dpor *dpor = allocate(1, sizeof *dpor);

    dpor->log = log;
    log->repeated_transitions = log->repeated_picks = 0;
    return dpor;
}

void dpor_free(struct dpor *dpor)
{
    for (uint32_t index = 0; index < MAX_TRANSITIONS && dpor->nodes[index].to_try; index++)
        clear_node(&dpor->nodes[index]);
    free(dpor);
}
