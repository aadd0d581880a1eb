#include "host/search.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/shrink.h"
#include "report/words.h"
#include "support/system.h"

enum {
    MAX_FIRST_STEPS = 10000000,
    /* A run is endless once it has taken this many steps, and twenty times the first's. */
    SPARE_STEPS = 200000,
};

struct crew {
    struct search *search;
    struct request request;
    _Atomic uint64_t next;
    _Atomic uint64_t end; /* the lowest run that has failed or stopped */
    _Atomic bool has_spins;
};

struct hand {
    struct crew *crew;
    struct worker worker;
    pthread_t thread;
    uint64_t last_run;
};

static uint64_t seed_of(uint64_t search_seed, uint64_t run)
{
    uint64_t state = next_random(&search_seed) + run;

    return next_random(&state) | 1;
}

/* Earlier runs are always finished, so that the outcome does not depend on the number of jobs. */
static void *work(void *argument)
{
    struct hand *hand = argument;
    struct crew *crew = hand->crew;
    const struct result *result = &hand->worker.control->result;

    worker_join_cpu(&hand->worker);
    for (uint64_t run; (run = crew->next++) < crew->end; crew->search->done++) {
        struct request request = crew->request;

        request.seed = seed_of(crew->search->seed, run);
        request.has_spins = crew->has_spins;
        worker_run(&hand->worker, request);
        hand->last_run = run;
        if (result->has_spins)
            crew->has_spins = true;
        if (result->ending == ENDS_BY_ITSELF && result->status == 0)
            continue;
        for (uint64_t end = crew->end;
             run < end && !atomic_compare_exchange_weak(&crew->end, &end, run);) {
        }
    }
    return NULL;
}

static void show_progress(const struct crew *crew, int64_t time, bool on_terminal)
{
    (void)fprintf(stderr, "%ssyncscope: %s of %s schedules, %s a second%s", on_terminal ? "\r" : "",
                  say_count(crew->search->done).text, say_count(crew->search->runs).text,
                  say_count(crew->search->done * SECOND / (uint64_t)time).text,
                  on_terminal ? "\033[K" : "\n");
}

static void await_hands(const struct crew *crew, struct hand *hands, unsigned count, int64_t began)
{
    const bool on_terminal = isatty(STDERR_FILENO);

    for (unsigned i = 0; i < count;) {
        const int64_t next = clock_ns(CLOCK_REALTIME) + (on_terminal ? SECOND / 4 : 10 * SECOND);

        if (pthread_timedjoin_np(hands[i].thread, NULL,
                                 &(struct timespec){next / SECOND, next % SECOND}) == 0)
            i++;
        else if (!crew->search->quiet)
            show_progress(crew, now_ns() - began, on_terminal);
    }
    if (on_terminal && !crew->search->quiet)
        (void)fputs("\r\033[K", stderr);
}

/* Returns how many. */
static unsigned hire(struct hand **hands, const struct search *search)
{
    const cpu_set_t allowed = allowed_processors();
    const struct conditions conditions = {(uint32_t)CPU_COUNT(&allowed),
                                          !search->fires_any_timeout};
    const unsigned count = search->jobs ? search->jobs : (unsigned)CPU_COUNT(&allowed);

    *hands = allocate(count, sizeof **hands);
    /* From our own processor, so that two searches of one job each are not on the same. */
    size_t cpu = (size_t)(sched_getcpu() > 0 ? sched_getcpu() : 0);
    for (unsigned i = 0; i < count; i++, cpu++) {
        while (!CPU_ISSET(cpu % CPU_SETSIZE, &allowed))
            cpu++;
        worker_open(&(*hands)[i].worker, (int)(cpu % CPU_SETSIZE), conditions);
    }
    return count;
}

static void start(struct hand *hand, char **command)
{
    uint64_t settings[SETTING_COUNT] = {[SETTING_MEMORY_LIMIT] = SIZE_MAX};

    worker_start(&hand->worker, command, settings, true);
    worker_await_ready(&hand->worker, command[0]);
}

/* Returns the hand whose board has the run that ended the search, or NULL if none did. */
static struct hand *run_the_rest(struct crew *crew, struct hand *hands, unsigned count,
                                 int64_t began)
{
    for (unsigned i = 0; i < count; i++) {
        if (i > 0)
            start(&hands[i], crew->search->command);
        hands[i].crew = crew;
        hands[i].thread = start_thread(work, &hands[i]);
    }
    await_hands(crew, hands, count, began);
    for (unsigned i = 0; i < count; i++) {
        if (hands[i].last_run == crew->end)
            return &hands[i];
    }
    return NULL;
}

void search_run(struct search *search)
{
    struct hand *hands;
    const unsigned count = hire(&hands, search);
    const struct result *first = &hands->worker.control->result;
    const int64_t began = now_ns();
    struct hand *ender = hands;

    start(hands, search->command);
    worker_run(&hands->worker, (struct request){.max_steps = MAX_FIRST_STEPS});
    search->last = *first;
    search->done = 1;
    if (first->ending == ENDS_BY_ITSELF && first->status == 0 && first->should_be_deep &&
        !first->is_deep)
        hands->worker.control->result.ending = STOPS_FOR_NO_INSTRUMENTATION;
    if (first->ending == ENDS_BY_ITSELF && first->status == 0) {
        struct crew crew = {
            search,
            {.usual_length = first->choices, .max_steps = SPARE_STEPS + 20 * first->steps},
            1,
            search->runs,
            first->has_spins};

        search->is_only_schedule = first->thread_count == 1;
        ender = search->is_only_schedule ? NULL : run_the_rest(&crew, hands, count, began);
        search->done = search->is_only_schedule ? 1 : ender ? crew.end + 1 : search->runs;
    }
    search->duration = now_ns() - began;
    if (ender) {
        search->last = ender->worker.control->result;
        search->system_call = ender->worker.system_call;
        schedule_take(&search->schedule, ender->worker.control);
    }
    if (ender && has_failed(&search->last)) {
        search->unshrunk_count = search->schedule.count;
        search->is_repeatable = shrink(&search->schedule, &ender->worker);
    }
    for (unsigned i = 0; i < count; i++)
        worker_close(&hands[i].worker);
    free(hands);
}
