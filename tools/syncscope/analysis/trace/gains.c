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
    /* Nor is one of which this many percent of the run depend on what the trace lacks. */
    MOST_UNSEEN = 25,
    POLICIES = 2, /* see `hands_over` */
};

/* What is known of all the holds that end at one group of nodes. */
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
    const uint32_t *groups;
    const struct history *history;
    int64_t span;
    struct holder *holders; /* for each node */
    struct lock_totals *locks;
    bool has_exit;
    int64_t spinning;         /* at barriers that the trace lacks. A simulation takes it for work */
    struct workload workload; /* all zero until it is needed */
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
        struct holder *holder = &estimator->holders[estimator->groups[sample->key.node]];

        if (sample->key.role != ROLE_WAITER && sample->key.node >= ROOT_COUNT &&
            !lock_is_idle(profile_lock(profile, sample->key.lock))) {
            holder->blame += (int64_t)sample->metrics.total;
            holder->waits += (int64_t)sample->metrics.count;
        }
    }
    for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
        const struct hold_site *site = profile_hold_site(profile, row);

        estimator->holders[estimator->groups[site->key.node]].held += (int64_t)site->holds.total;
    }
}

static void sum_spinning(struct estimator *estimator)
{
    const struct history *history = estimator->history;
    const struct profile *profile = estimator->profile;

    for (size_t row = 0; history && row < history->sample_count; row++)
        estimator->spinning +=
            history->samples[row].spins ? (int64_t)history->samples[row].weight : 0;
    for (uint32_t row = 0; row < profile->locks.count; row++) {
        if (profile_lock(profile, row)->key.kind == KIND_OPENMP_LOCK &&
            (profile->flags & (PROFILE_NO_RUNNING_STACKS | PROFILE_UNSAMPLED)))
            estimator->spinning = estimator->span;
    }
}

static void sum_trace(struct estimator *estimator)
{
    const struct history *history = estimator->history;

    for (size_t row = 0; history && row < history->event_count; row++) {
        const struct trace_event *event = &history->events[row];
        const int64_t duration = event->end.now - event->begin.now;

        estimator->has_exit |= event->type == TRACE_PROCESS_ENDS;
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
    bool *is_counted = allocate_array(profile->locks.count, sizeof *is_counted);
    int64_t unseen = held - holder->traced, waits = 0;

    for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
        const struct hold_site_key key = profile_hold_site(profile, row)->key;
        const struct lock *lock = profile_lock(profile, key.lock);
        const struct lock_totals *totals = &estimator->locks[key.lock];

        if (estimator->groups[key.node] != holder->node || is_counted[key.lock])
            continue;
        is_counted[key.lock] = true;
        waits += later((int64_t)lock->waits.total - totals->waited, 0);
        /* Unless its holds were timed, it may have been held whenever nobody waited for it. */
        if (!kind_has_timed_holds(lock->key.kind) || !holder->held ||
            (!is_covered && holder->traced > holder->held / 2))
            unseen += later(estimator->span - totals->held, 0);
    }
    free(is_counted);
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

/* Makes the range include `gain`. */
static void widen(struct range *range, int64_t gain, enum doubt doubt)
{
    const int64_t added = later(gain - range->most, range->least - gain);

    if (added > range->widest) {
        range->widest = added;
        range->doubt = doubt;
    }
    range->least = earlier(range->least, gain);
    range->most = later(range->most, gain);
}

/* Returns false if no simulation came to an end. */
static bool simulate_range(const struct estimator *estimator, const struct holder *holder,
                           int64_t bound, struct range *range)
{
    const struct workload *workload = &estimator->workload;
    struct scenario scenario = {estimator->history->processors, .halved = holder->node};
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

    scenario.pollers = NULL;
    scenario.keeps_pace = true;
    gain = 0;
    (void)simulate_gain(estimator, scenario, &gain);
    widen(range, gain, DOUBT_UNSEEN_WAKES);
    widen(range, later(range->least - estimator->spinning, 0), DOUBT_UNSEEN_WAKES);
    widen(range, earlier(range->most + estimator->spinning, later(bound, range->most)),
          DOUBT_UNSEEN_WAKES);
    return true;
}

/* The first call makes the workload, and simulates it as it was. */
static void replay(struct estimator *estimator)
{
    const struct workload *workload = &estimator->workload;

    if (workload->threads)
        return;
    estimator->workload = workload_of(estimator->history);
    for (int policy = 0; policy < POLICIES; policy++) {
        const int64_t end = simulate(workload, (struct scenario){estimator->history->processors,
                                                                 NO_ROW, .hands_over = policy});

        if (end && llabs(end - workload->end) <=
                       (workload->end - workload->start) / 100 * REPLAY_TOLERANCE)
            estimator->replays[policy] = end - workload->start;
    }
}

static struct gain estimate(struct estimator *estimator, const struct holder *holder)
{
    /* No path through the run can lose more than half of the holds, and the waits for them. */
    const int64_t bound =
        holder->traced / 2 + earlier(holder->blame, holder->waits * LONGEST_LATENCY);
    const int64_t unseen = unseen_gain(estimator, holder);
    struct range range = {0};

    if (!estimator->history) {
        widen(&range, bound, DOUBT_TOO_MANY_EVENTS);
    } else if (bound < estimator->span / 100 * LEAST_SIMULATED ||
               unseen > estimator->span / 100 * MOST_UNSEEN) {
        range.most = bound;
    } else if (!estimator->has_exit) {
        widen(&range, bound, DOUBT_NO_EXIT);
    } else {
        replay(estimator);
        if (!simulate_range(estimator, holder, bound, &range))
            widen(&range, bound, DOUBT_REPLAY_DIFFERS);
    }
    widen(&range, range.most + unseen,
          estimator->history ? DOUBT_UNSEEN_HOLDS : DOUBT_TOO_MANY_EVENTS);
    range.most = earlier(range.most, estimator->span);
    return (struct gain){(uint64_t)earlier(range.least, range.most), (uint64_t)range.most,
                         range.doubt};
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = left;
    const struct holder *b = right;

    return (a->blame < b->blame) - (a->blame > b->blame);
}

void estimate_gains(struct profile *profile, const uint32_t *groups, const struct history *history,
                    int64_t span)
{
    struct estimator estimator = {
        profile,
        groups,
        history,
        span,
        allocate_array(profile->nodes.count, sizeof *estimator.holders),
        .locks = allocate_array(profile->locks.count, sizeof *estimator.locks)};

    sum_profile(&estimator);
    sum_trace(&estimator);
    sum_spinning(&estimator);
    qsort(estimator.holders, profile->nodes.count, sizeof *estimator.holders, compare_holders);
    for (const struct holder *holder = estimator.holders;
         holder < estimator.holders + earlier(ESTIMATED_HOLDERS, profile->nodes.count) &&
         holder->blame;
         holder++) {
        const struct gain gain = estimate(&estimator, holder);

        for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
            if (groups[profile_hold_site(profile, row)->key.node] == holder->node)
                profile_hold_site(profile, row)->gain = gain;
        }
    }
    workload_free(&estimator.workload);
    free(estimator.holders);
    free(estimator.locks);
}
