#include "analysis/trace/gains.h"

#include <stdlib.h>

#include "analysis/trace/simulation.h"
#include "model/alloc.h"

enum {
    /* A simulation of the run as it was must come within this many percent of its real length. */
    REPLAY_TOLERANCE = 8,
    /* A thread that goes on within this many percent of the run after a hold may have polled. */
    POLLING_WINDOW = 5,
    /* The holds are all known if this many percent of their time is. */
    COVERAGE = 90,
    /* A gain that cannot be this many percent of the run is not worth a simulation. */
    LEAST_SIMULATED = 1,
    POLICIES = 2, /* see `hands_over` */
};

/* What is known of all the holds that end at one node. */
struct holder {
    uint32_t node;
    int64_t blame, waits;
    int64_t held;         /* by the agent's sums, which may come from a sample */
    int64_t traced;       /* in the trace */
    int64_t traced_whole; /* and by a thread that was timing all its holds */
    int64_t last_release;
};

/* What the trace has of one lock. */
struct lock_totals {
    int64_t held, waited;
};

struct estimator {
    struct profile *profile;
    const struct history *history;
    int64_t span;
    struct holder *holders; /* for each node */
    struct lock_totals *locks;
    struct workload workload;
    int64_t
        replays[POLICIES]; /* the simulated length of the run as it was, or 0 if it is not close */
};

static void sum_profile(const struct estimator *estimator)
{
    const struct profile *profile = estimator->profile;

    for (uint32_t node = 0; node < profile->nodes.count; node++)
        estimator->holders[node].node = node;
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        const struct sample *sample = profile_sample(profile, row);
        struct holder *holder = &estimator->holders[sample->key.node];

        if (sample->key.role != ROLE_WAITER && sample->key.node >= ROOT_COUNT &&
            !lock_is_idle(profile_lock(profile, sample->key.lock))) {
            holder->blame += (int64_t)sample->metrics.total;
            holder->waits += (int64_t)sample->metrics.count;
        }
    }
    for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
        const struct hold_site *site = profile_hold_site(profile, row);

        estimator->holders[site->key.node].held += (int64_t)site->holds.total;
    }
}

static void sum_trace(const struct estimator *estimator)
{
    const struct history *history = estimator->history;

    for (size_t row = 0; history && row < history->event_count; row++) {
        const struct trace_event *event = &history->events[row];
        const int64_t duration = event->end.now - event->begin.now;

        if (event->type <= TRACE_RELEASE && event->lock < estimator->profile->locks.count)
            *(event->type == TRACE_WAIT ? &estimator->locks[event->lock].waited
                                        : &estimator->locks[event->lock].held) += duration;
        if (event->type != TRACE_RELEASE || event->node >= estimator->profile->nodes.count)
            continue;

        struct holder *holder = &estimator->holders[event->node];
        holder->traced += duration;
        holder->traced_whole += event->flags & TRACE_ALL_TIMED ? duration : 0;
        holder->last_release = later(holder->last_release, event->end.now);
    }
}

/* What halving could gain beyond a simulation: from holds and waits that the trace lacks. */
static int64_t unseen_gain(const struct estimator *estimator, const struct holder *holder)
{
    const struct profile *profile = estimator->profile;
    const int64_t held = later(holder->held, holder->traced);
    const bool is_covered = holder->traced_whole / COVERAGE >= held / 100;
    int64_t unseen = held - holder->traced, waits = 0;

    for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
        const struct hold_site_key key = profile_hold_site(profile, row)->key;
        const struct lock *lock = profile_lock(profile, key.lock);
        const struct lock_totals *totals = &estimator->locks[key.lock];

        if (key.node != holder->node)
            continue;
        waits += later((int64_t)lock->waits.total - totals->waited, 0);
        /* Unless its holds were timed, it may have been held whenever nobody waited for it. */
        if (!kind_has_timed_holds(lock->key.kind) || !holder->held ||
            (!is_covered && holder->traced > holder->held / 2))
            unseen += later(estimator->span - totals->held, 0);
    }
    return earlier(unseen, estimator->span) / 2 + earlier(waits, holder->blame);
}

/* A thread that was not waiting as the last hold ended, but acted just after, may have polled. */
static bool may_have_polled(const struct workload *workload, const struct workload_thread *thread,
                            const struct holder *holder)
{
    const int64_t window = (workload->end - workload->start) / 100 * POLLING_WINDOW;
    int64_t previous = thread->start;
    bool has_acted = false;

    for (const struct step *step = thread->steps; step < thread->steps + thread->step_count;
         step++) {
        const bool spans_release =
            previous <= holder->last_release && step->time > holder->last_release;

        if (step->holder == holder->node ||
            (spans_release && step->operation == OPERATION_AWAIT &&
             previous + step->work + step->sleep < holder->last_release))
            return false;
        has_acted |= step->operation >= OPERATION_ARRIVE && step->time > holder->last_release &&
                     step->time <= holder->last_release + window;
        previous = step->time;
    }
    return has_acted;
}

/* Returns false if the simulated threads block each other. */
static bool simulate_gain(const struct estimator *estimator, struct scenario scenario,
                          int64_t *gain)
{
    const struct workload *workload = &estimator->workload;
    const int64_t before = estimator->replays[scenario.hands_over];
    const int64_t end = before ? simulate(workload, scenario) : 0;

    if (end)
        *gain = later((int64_t)((double)(workload->end - workload->start) *
                                (1 - (double)(end - workload->start) / (double)before)),
                      0);
    return end != 0;
}

struct range {
    int64_t least, most;
    int64_t widest; /* the most that one doubt has added */
    enum doubt doubt;
};

static void widen(struct range *range, int64_t most, enum doubt doubt)
{
    if (most - range->most > range->widest) {
        range->widest = most - range->most;
        range->doubt = doubt;
    }
    range->most = later(range->most, most);
}

/* Returns false if no simulation came to an end. */
static bool simulate_range(const struct estimator *estimator, const struct holder *holder,
                           int64_t bound, struct range *range)
{
    const struct workload *workload = &estimator->workload;
    struct scenario scenario = {estimator->history->processors, holder->node, false, NULL};
    int64_t gains[POLICIES] = {0}, gain = bound;

    const bool overtakes = simulate_gain(estimator, scenario, &gains[0]);
    scenario.hands_over = true;

    const bool hands_over = simulate_gain(estimator, scenario, &gains[1]);
    if (!overtakes && !hands_over)
        return false;
    if (!overtakes || !hands_over)
        gains[0] = gains[1] = gains[hands_over];
    range->least = range->most = earlier(gains[0], gains[1]);
    widen(range, later(gains[0], gains[1]), DOUBT_LOCK_POLICY);

    bool *pollers = allocate_array(workload->thread_count, sizeof *pollers);
    for (size_t i = 0; i < workload->thread_count; i++)
        pollers[i] = may_have_polled(workload, &workload->threads[i], holder);
    scenario.hands_over = !overtakes;
    scenario.pollers = pollers;
    (void)simulate_gain(estimator, scenario, &gain);
    widen(range, earlier(gain, bound), DOUBT_UNSEEN_WAKES);
    free(pollers);
    return true;
}

static struct gain estimate(const struct estimator *estimator, const struct holder *holder)
{
    /* No path through the run can lose more than half of the holds, and the waits for them. */
    const int64_t bound =
        holder->traced / 2 + earlier(holder->blame, holder->waits * LONGEST_LATENCY);
    struct range range = {0};

    if (!estimator->history)
        widen(&range, bound, DOUBT_TOO_MANY_EVENTS);
    else if (!estimator->workload.end)
        widen(&range, bound, DOUBT_NO_EXIT);
    else if (bound < estimator->span / 100 * LEAST_SIMULATED)
        range.most = bound;
    else if (!simulate_range(estimator, holder, bound, &range))
        widen(&range, bound, DOUBT_REPLAY_DIFFERS);
    widen(&range, range.most + unseen_gain(estimator, holder),
          estimator->history ? DOUBT_UNSEEN_HOLDS : DOUBT_TOO_MANY_EVENTS);
    range.most = earlier(range.most, estimator->span);
    return (struct gain){(uint64_t)earlier(range.least, range.most), (uint64_t)range.most,
                         range.doubt};
}

static void replay(struct estimator *estimator)
{
    const struct workload *workload = &estimator->workload;
    const int64_t length = workload->end - workload->start;

    for (int policy = 0; workload->end && policy < POLICIES; policy++) {
        const int64_t end = simulate(
            workload, (struct scenario){estimator->history->processors, NO_ROW, policy, NULL});

        if (end && llabs(end - workload->end) <= length / 100 * REPLAY_TOLERANCE)
            estimator->replays[policy] = end - workload->start;
    }
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = left;
    const struct holder *b = right;

    return (a->blame < b->blame) - (a->blame > b->blame);
}

/* Every holder needs a site for each of its locks, even if none of its holds was timed. */
static void add_missing_sites(struct profile *profile)
{
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        const struct sample_key key = profile_sample(profile, row)->key;

        if (key.role == ROLE_HOLDER && key.node >= ROOT_COUNT &&
            !lock_is_idle(profile_lock(profile, key.lock)))
            require_memory(
                profile_add_hold_site(profile, (struct hold_site_key){key.node, key.lock}));
    }
}

void estimate_gains(struct profile *profile, const struct history *history, int64_t span)
{
    struct estimator estimator = {
        profile, history, span, allocate_array(profile->nodes.count, sizeof *estimator.holders),
        .locks = allocate_array(profile->locks.count, sizeof *estimator.locks)};

    add_missing_sites(profile);
    sum_profile(&estimator);
    sum_trace(&estimator);
    qsort(estimator.holders, profile->nodes.count, sizeof *estimator.holders, compare_holders);
    if (history && estimator.holders->blame) {
        estimator.workload = workload_of(history);
        replay(&estimator);
    }
    for (const struct holder *holder = estimator.holders;
         holder < estimator.holders + earlier(ESTIMATED_HOLDERS, profile->nodes.count) &&
         holder->blame;
         holder++) {
        const struct gain gain = estimate(&estimator, holder);

        for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
            if (profile_hold_site(profile, row)->key.node == holder->node)
                profile_hold_site(profile, row)->gain = gain;
        }
    }
    workload_free(&estimator.workload);
    free(estimator.holders);
    free(estimator.locks);
}
