/* Each workload runs in a process of its own, and leaves its threads and memory to the exit. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/bench.h"
#include "support/slots.h"

enum {
    LINE = 128, /* apart by this, two objects share no cache line or prefetched pair */
    CROWD = 10000,
    SMALL_CROWD = 1000,
    WAKES = 200,
    ARRAYS = 12,
    LOCKS_IN_TURN = 256,
    LINES_A_LOCK = 512, /* in which each of those has a random place */
};

typedef void loop_t(struct job *job);

struct member {
    struct job job;
    loop_t *loop;
    pthread_barrier_t *start;
    pthread_t thread;
};

struct team {
    int size;
    struct member *members;
    pthread_barrier_t start;
    uint32_t *end;
};

static void *pages(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (memory == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map %zu bytes: %s", size, strerror(errno));
    return memory;
}

/* What a lock guards lies right behind it, in the same cache line, as in most structs. */
static struct job job_on(const struct trial *trial, void *object)
{
    const size_t lock_size = trial->locks ? trial->locks->size : 1;

    return (struct job){.object = object,
                        .guarded = (uint64_t *)object + (lock_size + 7) / 8,
                        .limit = UINT64_MAX,
                        .inside = trial->cell->inside,
                        .outside = trial->cell->outside,
                        .writes = trial->cell->writes};
}

static void *run_member(void *argument)
{
    struct member *member = argument;

    pthread_barrier_wait(member->start);
    member->loop(&member->job);
    return NULL;
}

static void start_team(struct team *team, int size, struct job job, loop_t *first, loop_t *others)
{
    uint64_t seed = 1;

    team->size = size;
    team->members = allocate((size_t)size, sizeof *team->members);
    job.end = team->end = pages(LINE);
    pthread_barrier_init(&team->start, NULL, (unsigned)size + 1);
    for (int i = 0; i < size; i++) {
        struct member *member = &team->members[i];

        job.state = next_random(&seed);
        job.index = (uint64_t)i;
        *member = (struct member){.job = job, .loop = i ? others : first, .start = &team->start};
        member->thread = start_thread(run_member, member);
    }
}

static void stop_team(const struct team *team)
{
    __atomic_store_n(team->end, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < team->size; i++)
        join_thread(team->members[i].thread);
}

/* Where the guarded value must be after `units` of work, if the lock really excluded. */
static uint64_t after_work(uint64_t units)
{
    uint64_t state = 0;

    for (uint64_t times = WORK_MULTIPLIER, plus = WORK_INCREMENT; units; units /= 2) {
        if (units & 1)
            state = state * times + plus;
        plus = plus * times + plus;
        times *= times;
    }
    return state;
}

struct stopwatch {
    int64_t time, cpu_time;
    size_t membarriers;
};

static struct stopwatch read_stopwatch(const struct trial *trial)
{
    return (struct stopwatch){now_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID),
                              trial->membarrier_count ? trial->membarrier_count() : 0};
}

/* A sample whose value is `operations` in millions a second since `start`. */
static struct sample rate_since(const struct trial *trial, struct stopwatch start,
                                double operations)
{
    const struct stopwatch end = read_stopwatch(trial);
    const double seconds = (double)(end.time - start.time) / (double)SECOND;
    const double cpu_seconds = (double)(end.cpu_time - start.cpu_time) / (double)SECOND;

    return (struct sample){.value = operations / seconds / 1e6,
                           .cpu_rate = operations / cpu_seconds,
                           .membarriers = (double)(end.membarriers - start.membarriers) / seconds};
}

static struct sample play(const struct trial *trial, struct team *team)
{
    const struct job *job = &team->members[0].job;
    const struct stopwatch start = read_stopwatch(trial);
    uint64_t total = 0;
    double squares = 0;

    pthread_barrier_wait(&team->start);
    sleep_ns(trial->duration);
    stop_team(team);
    for (int i = 0; i < team->size; i++) {
        const uint64_t operations = team->members[i].job.operations;

        total += operations;
        squares += (double)operations * (double)operations;
    }

    struct sample sample = rate_since(trial, start, (double)total);
    if (trial->loop)
        return sample;
    if (job->inside && *job->guarded != after_work(total * job->inside))
        die(EXIT_FAILURE, "the lock did not exclude");
    if (job->inside && total)
        sample.fairness = (double)total * (double)total / (team->size * squares);
    return sample;
}

static struct sample play_loop(const struct trial *trial, void *object, loop_t *loop)
{
    struct team team;

    start_team(&team, trial->threads, job_on(trial, object), loop, loop);
    return play(trial, &team);
}

struct sample run_throughput(const struct trial *trial)
{
    return play_loop(trial, pages(LINE), trial->locks->repeat);
}

struct sample run_named_loop(const struct trial *trial)
{
    return play_loop(trial, pages(LINE), trial->loop);
}

struct sample run_time_each(const struct trial *trial)
{
    struct sample sample = run_named_loop(trial);

    sample.value = 1000 / sample.value;
    return sample;
}

/* The loop starts the threads that it stops. */
struct sample run_stops(const struct trial *trial)
{
    struct job job = job_on(trial, pages(LINE));
    struct team team;

    job.inside = (uint64_t)trial->threads;
    start_team(&team, 1, job, trial->loop, NULL);

    struct sample sample = play(trial, &team);
    sample.value = (double)team.members[0].job.longest / (double)MICROSECOND;
    return sample;
}

struct sample run_longest_wait(const struct trial *trial)
{
    loop_t *loop = trial->locks->repeat_timed;
    struct team team;
    int64_t longest = 0;

    start_team(&team, trial->threads, job_on(trial, pages(LINE)), loop, loop);
    struct sample sample = play(trial, &team);
    for (int i = 0; i < team.size; i++) {
        if (team.members[i].job.longest > longest)
            longest = team.members[i].job.longest;
    }
    sample.value = (double)longest / (double)MILLISECOND;
    return sample;
}

struct sample run_scatter(const struct trial *trial)
{
    return play_loop(trial, pages(OBJECT_SIZE(trial->locks->size) << SCATTER_BITS),
                     trial->locks->scatter);
}

struct sample run_notify(const struct trial *trial)
{
    return play_loop(trial, pages(LINE), trial->waits->notify);
}

struct sample run_ping_pong(const struct trial *trial)
{
    struct team team;

    start_team(&team, 2, job_on(trial, pages(LINE)), trial->waits->serve, trial->waits->answer);
    return play(trial, &team);
}

/* For the loops and threads below, whose one argument is taken. */
static const struct lock_peer *locks;

static _Alignas(LINE) uint64_t streaks_done;

/* Two threads take turns, and each retakes the lock `limit` times in its turn. */
static void take_turns(struct job *job)
{
    struct job streak = *job;

    for (uint64_t turn = job->index;; turn += 2) {
        while (__atomic_load_n(&streaks_done, __ATOMIC_ACQUIRE) != turn) {
            if (__atomic_load_n(job->end, __ATOMIC_RELAXED))
                return;
        }
        streak.operations = 0;
        locks->repeat(&streak);
        __atomic_store_n(&streaks_done, turn + 1, __ATOMIC_RELEASE);
        if (streak.operations < streak.limit)
            return;
        job->operations += streak.operations;
    }
}

struct sample run_streaks(const struct trial *trial)
{
    struct job job = job_on(trial, pages(LINE));
    struct team team;

    locks = trial->locks;
    job.limit = trial->cell->streak;
    start_team(&team, 2, job, take_turns, take_turns);
    return play(trial, &team);
}

static void hold_slowly(struct job *job)
{
    while (!__atomic_load_n(job->end, __ATOMIC_RELAXED)) {
        locks->lock(job->object);
        sleep_ns(10 * MILLISECOND);
        locks->unlock(job->object);
    }
}

/* Holders sleep, so the process's CPU time is the waiters', and a little for the sleeps. */
struct sample run_slow_holder(const struct trial *trial)
{
    struct team team;

    locks = trial->locks;
    start_team(&team, trial->threads, job_on(trial, pages(LINE)), hold_slowly, hold_slowly);
    const int64_t cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    const int64_t start = now_ns();
    struct sample sample = play(trial, &team);
    sample.value =
        100.0 * (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (double)(now_ns() - start);
    return sample;
}

/*
 * Runs uncontended in the calling thread, over `count` locks in turn. Returns the operations. At an
 * even spacing, the locks would all have the same luck with a linear hash.
 */
static double run_alone(const struct trial *trial, char *first, size_t count, int64_t duration)
{
    const uint32_t never = 0;
    const int64_t end = now_ns() + duration;
    double operations = 0;

    for (size_t turn = 0; now_ns() < end; turn++) {
        const size_t index = turn % count;
        uint64_t seed = index;
        const size_t line = index * LINES_A_LOCK + next_random(&seed) % (index ? LINES_A_LOCK : 1);
        struct job job = {.object = first + line * LINE, .end = &never, .limit = 20000};

        trial->locks->repeat(&job);
        operations += (double)job.operations;
    }
    return operations;
}

/*
 * In the thread's own CPU time: the time that the contending threads take is not this lock's cost.
 */
static double speed_alone(const struct trial *trial, char *own)
{
    const int64_t cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const double operations = run_alone(trial, own, LOCKS_IN_TURN, trial->duration);

    return operations / (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

struct sample run_bystander(const struct trial *trial)
{
    loop_t *loop = trial->locks->repeat;
    char *own = pages((size_t)LOCKS_IN_TURN * LINES_A_LOCK * LINE);
    struct team team;

    start_team(&team, trial->threads, job_on(trial, pages(LINE)), loop, loop);
    const double in_peace = speed_alone(trial, own);
    const struct stopwatch start = read_stopwatch(trial);
    pthread_barrier_wait(&team.start);
    const double in_war = speed_alone(trial, own);
    struct sample sample = rate_since(trial, start, 0);
    stop_team(&team);
    sample.value = 100 * in_war / in_peace;
    return sample;
}

static int64_t woken_at;

/* Blocks on a lock that the main thread holds, and for good once it gets it. */
static void *sleep_on(void *lock)
{
    locks->lock(lock);
    __atomic_store_n(&woken_at, now_ns(), __ATOMIC_RELAXED);
    for (;;)
        pause();
    return NULL;
}

/* Waits until the other threads have stopped using the CPU. */
static void let_sleepers_settle(void)
{
    for (int64_t used = SECOND; used > MILLISECOND;) {
        const int64_t before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

        sleep_ns(50 * MILLISECOND);
        used = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
    }
}

static void park_on_each(const struct trial *trial, char *first, size_t count)
{
    pthread_attr_t small_stack;

    locks = trial->locks;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, (size_t)128 * 1024);
    pthread_setattr_default_np(&small_stack);
    for (size_t i = 0; i < count; i++) {
        locks->lock(first + i * LINE);
        (void)start_thread(sleep_on, first + i * LINE);
    }
    let_sleepers_settle();
}

static struct sample rate_alone(const struct trial *trial, char *first, size_t count)
{
    const struct stopwatch start = read_stopwatch(trial);

    return rate_since(trial, start, run_alone(trial, first, count, trial->duration));
}

struct sample run_slot_sleeper(const struct trial *trial)
{
    uint8_t *own = pages(LINE + SLOT_POOL_SIZE);
    uint8_t *other = own + LINE;

    if (trial->membarrier_count)
        other = next_in_slot(own, other, other + SLOT_POOL_SIZE);
    park_on_each(trial, (char *)other, 1);
    return rate_alone(trial, (char *)own, 1);
}

/* Over many locks, so that the result does not hang on where one of them hashes. */
struct sample run_crowd(const struct trial *trial)
{
    park_on_each(trial, pages((size_t)CROWD * LINE), CROWD);
    return rate_alone(trial, pages((size_t)LOCKS_IN_TURN * LINES_A_LOCK * LINE), LOCKS_IN_TURN);
}

/*
 * Evenly spaced locks can all have the same luck with the hash. So this tries arrays of several
 * spacings, at several distances from the sleepers' own array, and reports the slowest.
 */
struct sample run_crowd_array(const struct trial *trial)
{
    static const size_t spacings[] = {LINE / 2, LINE, (size_t)2 * LINE, (size_t)32 * LINE};
    const size_t span = LOCKS_IN_TURN * spacings[COUNT_OF(spacings) - 1];
    const uint32_t never = 0;
    char *crowd = pages((size_t)CROWD * LINE + ARRAYS * span);
    struct sample slowest = {0};

    park_on_each(trial, crowd, CROWD);
    for (size_t array = 0; array < ARRAYS; array++) {
        const struct stopwatch start = read_stopwatch(trial);
        char *first = crowd + (size_t)CROWD * LINE + array * span;
        double operations = 0;

        for (size_t turn = 0; now_ns() < start.time + trial->duration / 4; turn++) {
            struct job job = {.object = first +
                                        turn % LOCKS_IN_TURN * spacings[array % COUNT_OF(spacings)],
                              .end = &never,
                              .limit = 2000};

            trial->locks->repeat(&job);
            operations += (double)job.operations;
        }

        const struct sample sample = rate_since(trial, start, operations);
        if (array == 0 || sample.value < slowest.value)
            slowest = sample;
    }
    return slowest;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median time from an unlock until its sleeper runs, over sleepers of all ages. */
static double wake_time(char *first, size_t count)
{
    int64_t times[WAKES];

    for (size_t i = 0; i < WAKES; i++) {
        __atomic_store_n(&woken_at, 0, __ATOMIC_RELAXED);
        const int64_t start = now_ns();
        locks->unlock(first + (WAKES - 1 - i) * (count / WAKES) * LINE);
        while (!__atomic_load_n(&woken_at, __ATOMIC_RELAXED))
            sched_yield();
        times[i] = __atomic_load_n(&woken_at, __ATOMIC_RELAXED) - start;
        sleep_ns(100 * MICROSECOND);
    }
    qsort(times, WAKES, sizeof times[0], compare_times);
    const int64_t median = times[WAKES / 2];
    return (double)median;
}

struct sample run_wake_scaling(const struct trial *trial)
{
    const struct stopwatch start = read_stopwatch(trial);
    const size_t more = CROWD - (SMALL_CROWD - WAKES);
    char *few = pages((size_t)SMALL_CROWD * LINE);
    char *many = pages(more * LINE);

    park_on_each(trial, few, SMALL_CROWD);
    const double among_few = wake_time(few, SMALL_CROWD);
    park_on_each(trial, many, more);
    const double among_many = wake_time(many, more);
    struct sample sample = rate_since(trial, start, 0);
    sample.value = among_many / among_few;
    return sample;
}
