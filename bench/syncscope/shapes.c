/*
 * Usage: shapes [SHAPE [halved]]
 * Programs of different shapes, each with one hold that `halved` makes half as long. That hold ends
 * in a function named studied_hold. With no argument, it lists the shapes.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <sync/mutex.h>

#define NAMED static __attribute__((noinline))

enum {
    MAX_THREADS = 16,
    STEPS_PER_MICROSECOND = 800, /* roughly: the work is a fixed amount, and not a fixed time */
};

struct effort {
    long computes, sleeps; /* in microseconds */
};

static long divisor = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;

NAMED void spend(struct effort effort)
{
    uint64_t value = 1;

    for (long step = effort.computes * STEPS_PER_MICROSECOND; step > 0; step--) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    if (effort.sleeps)
        (void)nanosleep(&(struct timespec){effort.sleeps / 1000000, effort.sleeps % 1000000 * 1000},
                        NULL);
}

static void compute(long microseconds)
{
    spend((struct effort){.computes = microseconds});
}

static void sleep_for(long microseconds)
{
    spend((struct effort){.sleeps = microseconds});
}

static enum {
    ON_MUTEX,
    ON_RWLOCK,
    ON_SYNC_MUTEX,
} lock_type;
static pthread_rwlock_t table = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static sync_mutex_t own_lock;

NAMED void studied_hold(struct effort effort) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    effort = (struct effort){effort.computes / divisor, effort.sleeps / divisor};
    if (lock_type == ON_MUTEX) {
        pthread_mutex_lock(&lock);
        spend(effort);
        pthread_mutex_unlock(&lock);
    } else if (lock_type == ON_RWLOCK) {
        pthread_rwlock_wrlock(&table);
        spend(effort);
        pthread_rwlock_unlock(&table);
    } else {
        sync_mutex_lock(&own_lock);
        spend(effort);
        sync_mutex_unlock(&own_lock);
    }
    __asm__ volatile("");
}

NAMED void other_hold(pthread_mutex_t *mutex, struct effort effort)
{
    pthread_mutex_lock(mutex);
    spend(effort);
    pthread_mutex_unlock(mutex);
    __asm__ volatile("");
}

static pthread_t threads[MAX_THREADS];
static size_t thread_count;

static void *run_routine(void *routine)
{
    (*(void (**)(void))routine)();
    return NULL;
}

static void start(size_t count, void (*routine)(void))
{
    static void (*routines[MAX_THREADS])(void);

    for (; count > 0; count--, thread_count++) {
        routines[thread_count] = routine;
        pthread_create(&threads[thread_count], NULL, run_routine, &routines[thread_count]);
    }
}

static void join_all(void)
{
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
}

/* The usual worker: so many rounds of a hold, and then something else. */
static struct {
    int rounds;
    struct effort inside, outside;
} job;

static void work(void)
{
    for (int round = 0; round < job.rounds; round++) {
        studied_hold(job.inside);
        spend(job.outside);
    }
}

static void start_workers(size_t count, int rounds, struct effort inside, struct effort outside)
{
    job.rounds = rounds;
    job.inside = inside;
    job.outside = outside;
    start(count, work);
}

static void saturated(void)
{
    start_workers(4, 400, (struct effort){500, 0}, (struct effort){100, 0});
}

static void becomes_unsaturated(void)
{
    start_workers(4, 100, (struct effort){0, 2000}, (struct effort){0, 5000});
}

static void limited_by_processors(void)
{
    start_workers(8, 200, (struct effort){300, 0}, (struct effort){700, 0});
}

static void light(void)
{
    start_workers(2, 400, (struct effort){200, 0}, (struct effort){1800, 0});
}

/* The threads that fight over the lock are done long before the one that does not. */
static void does_not_matter(void)
{
    start_workers(4, 70, (struct effort){0, 2000}, (struct effort){0, 100});
    compute(900000);
}

static _Atomic bool is_over;

static void work_until_told(void)
{
    while (!atomic_load_explicit(&is_over, memory_order_relaxed)) {
        studied_hold((struct effort){0, 2000});
        sleep_for(100);
    }
}

static void in_the_background(void)
{
    start(4, work_until_told);
    compute(800000);
    atomic_store_explicit(&is_over, true, memory_order_relaxed);
}

static void serial_phases(void)
{
    compute(250000);
    start_workers(3, 300, (struct effort){500, 0}, (struct effort){100, 0});
    join_all();
    compute(250000);
}

static void work_on_two_locks(void)
{
    for (int round = 0; round < 60; round++) {
        studied_hold((struct effort){0, 3000});
        other_hold(&other, (struct effort){0, 2500});
    }
}

static void second_bottleneck(void)
{
    start(4, work_on_two_locks);
}

static void take_from_pool(void)
{
    static _Atomic int taken;

    while (atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed) < 500) {
        studied_hold((struct effort){0, 1500});
        sleep_for(3500);
    }
}

static void shared_pool(void)
{
    start(4, take_from_pool);
}

static pthread_barrier_t barrier;

static void work_in_rounds(void)
{
    for (int round = 0; round < 100; round++) {
        sleep_for(2000);
        studied_hold((struct effort){0, 1500});
        pthread_barrier_wait(&barrier);
    }
}

static void barriers(void)
{
    pthread_barrier_init(&barrier, NULL, 4);
    start(4, work_in_rounds);
}

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int queued;

static void change_queue(int change)
{
    pthread_mutex_lock(&other);
    while (queued + change < 0 || queued + change > 4)
        pthread_cond_wait(&changed, &other);
    queued += change;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&other);
}

static void consume(void)
{
    for (int round = 0; round < 150; round++) {
        change_queue(-1);
        studied_hold((struct effort){0, 2000});
    }
}

/* Once the consumers are faster, the producer sets the pace. */
static void pipeline(void)
{
    start(3, consume);
    for (int round = 0; round < 3 * 150; round++) {
        sleep_for(1500);
        change_queue(1);
    }
}

static void read_table(void)
{
    for (int round = 0; round < 400; round++) {
        pthread_rwlock_rdlock(&table);
        sleep_for(200);
        pthread_rwlock_unlock(&table);
        sleep_for(500);
    }
}

static void readers_and_a_writer(void)
{
    lock_type = ON_RWLOCK;
    start(3, read_table);
    start_workers(1, 50, (struct effort){0, 10000}, (struct effort){0, 4000});
}

static void on_libsync(void)
{
    lock_type = ON_SYNC_MUTEX;
    start_workers(4, 100, (struct effort){0, 2000}, (struct effort){0, 200});
}

static int ends[2];

static void work_and_tell(void)
{
    work();
    (void)!write(ends[1], "", 1);
}

static void awaited_by_pipe(void)
{
    (void)!pipe(ends);
    job.rounds = 100;
    job.inside = (struct effort){0, 2000};
    start(4, work_and_tell);
    for (char byte, left = 4; left > 0; left--)
        (void)!read(ends[0], &byte, 1);
}

static _Atomic int finished;

static void work_and_count(void)
{
    work();
    atomic_fetch_add_explicit(&finished, 1, memory_order_relaxed);
}

static void awaited_by_polling(void)
{
    job.rounds = 100;
    job.inside = (struct effort){0, 2000};
    start(4, work_and_count);
    while (atomic_load_explicit(&finished, memory_order_relaxed) < 4)
        sleep_for(1000);
}

static void very_short_holds(void)
{
    start_workers(4, 150000, (struct effort){1, 0}, (struct effort){1, 0});
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"saturated", saturated},
        {"becomes-unsaturated", becomes_unsaturated},
        {"limited-by-processors", limited_by_processors},
        {"light", light},
        {"does-not-matter", does_not_matter},
        {"in-the-background", in_the_background},
        {"serial-phases", serial_phases},
        {"second-bottleneck", second_bottleneck},
        {"shared-pool", shared_pool},
        {"barriers", barriers},
        {"pipeline", pipeline},
        {"readers-and-a-writer", readers_and_a_writer},
        {"on-libsync", on_libsync},
        {"awaited-by-pipe", awaited_by_pipe},
        {"awaited-by-polling", awaited_by_polling},
        {"very-short-holds", very_short_holds},
    };

    divisor = argc > 2 ? 2 : 1;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        if (argc == 1) {
            puts(shapes[i].name);
        } else if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run();
            join_all();
            return 0;
        }
    }
    return argc > 1;
}
