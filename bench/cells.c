#include <string.h>

#include "bench/bench.h"

const struct contestant contestants[CONTESTANT_COUNT] = {
    [LIBSYNC] = {"libsync", "libsync", "this project"},
    [LIBSYNC_FENCED] = {"libsync, membarrier off", "libsync", "this project"},
    [PTHREAD] = {"pthread", "pthread", "libc"},
    [NSYNC] = {"nsync", "nsync", "Debian's libnsync-dev"},
    [ABSL] = {"absl", "absl", "Debian's libabsl-dev"},
    [PYMUTEX] = {"PyMutex", "pymutex", "conda-forge's python 3.14, through micromamba"},
    [FOLLY] = {"folly", "folly", "conda-forge's folly, through micromamba"},
    [PARKING_LOT] = {"parking_lot", "parking_lot", "cargo and Debian's librust-parking-lot-dev"},
    [LIBSTDCXX] = {"libstdc++", "libstdcxx", "g++"},
    [MICROLOCK] = {"micro-lock", "libsync", "this project"},
    [SPINLOCK] = {"bare exchange and store", "spinlock", "this project"},
};

enum {
    ALL_LOCKS =
        1 << PTHREAD | 1 << NSYNC | 1 << ABSL | 1 << PYMUTEX | 1 << FOLLY | 1 << PARKING_LOT,
    ALL_CONDVARS = 1 << PTHREAD | 1 << NSYNC | 1 << ABSL,
    ALL_RWLOCKS = ALL_CONDVARS | 1 << FOLLY | 1 << PARKING_LOT,
    ALL_ONCES = ALL_CONDVARS | 1 << FOLLY,
    STANDARD = 1 << PTHREAD | 1 << LIBSTDCXX,
    ALL_WAITS = 1 << FOLLY | 1 << LIBSTDCXX,
};

#define RATE "M/s"
#define LOOP(threads_, inside_, outside_) \
    .threads = (threads_), .inside = (inside_), .outside = (outside_)
#define HOT(threads) LOOP(threads, 1, 0)
#define SHORT(threads) LOOP(threads, 20, 100)
#define LONG(threads) LOOP(threads, 500, 500)
#define AGAINST_ALL RATE, run_throughput, ALL_LOCKS, .charted = true
#define BESIDE_BUSY RATE, run_throughput, 1 << PTHREAD, .busy_machine = true, .target = 1
#define NAMED(name, field) RATE, run_named_loop, field, .loop = "bench_" #name
#define RWLOCK(percent) NAMED(rwlock, ALL_RWLOCKS), .writes = (percent), .target = 1
#define TIME_EACH(name) \
    "ns", run_time_each, 1 << PTHREAD, .threads = 1, .loop = "bench_" #name, .goal = VALUE_AT_MOST
#define CONTENDED .contended = true

#define MUTEX(workload) RATE, workload, 1 << MICROLOCK, .of_mutex = true, .target = 0.9
#define STREAKS(length) MUTEX(run_streaks), .threads = 2, .streak = (length)

/* As fast as pthread, to within the noise, by the clock and in CPU time. */
#define PAR 0.97
#define POOL(name) NAMED(name, 1 << PTHREAD), .target = PAR, .cpu_counts = true, CONTENDED
#define STOPS \
    "us", run_stops, 1 << PTHREAD, .loop = "bench_stop", .goal = RATIO_AT_MOST, .target = 1

static const struct cell cells[] = {
    {"uncontended", RATE, run_throughput, ALL_LOCKS | 1 << SPINLOCK, .charted = true, LOOP(1, 0, 0),
     .target = 1.5},
    {"hot-2", AGAINST_ALL, HOT(2), .target = 1.25, CONTENDED},
    {"hot-4", AGAINST_ALL, HOT(4), .target = 1.25, CONTENDED},
    {"hot-16", AGAINST_ALL, HOT(16), .target = 1.25, .least_fairness = 0.9, CONTENDED},
    {"hot-64", AGAINST_ALL, HOT(64), .target = 1.25, CONTENDED},
    {"short-2", AGAINST_ALL, SHORT(2), .target = 1, CONTENDED},
    {"short-16", AGAINST_ALL, SHORT(16), .target = 1, CONTENDED},
    {"long-2", AGAINST_ALL, LONG(2), .target = 1, CONTENDED},
    {"long-16", AGAINST_ALL, LONG(16), .target = 1, CONTENDED},
    {"longest-wait", "ms", run_longest_wait, ALL_LOCKS, LOOP(16, 20, 0), .goal = RATIO_AT_MOST,
     .target = 3},
    {"scattered", RATE, run_scatter, ALL_LOCKS, .threads = 4, .target = 1, .charted = true,
     CONTENDED},
    {"notify-idle", RATE, run_notify, ALL_WAITS, .threads = 1, .target = 3},
    {"ping-pong", RATE, run_ping_pong, ALL_WAITS, .threads = 2, .target = 1, CONTENDED},

    {"mutex-uncontended", RATE, run_throughput, ALL_LOCKS, LOOP(1, 0, 0), .of_mutex = true,
     .target = 2.5},
    {"mutex-hot-2", MUTEX(run_throughput), HOT(2)},
    {"mutex-hot-16", MUTEX(run_throughput), HOT(16)},
    {"mutex-short-2", MUTEX(run_throughput), SHORT(2)},
    {"mutex-short-16", MUTEX(run_throughput), SHORT(16)},
    {"mutex-long-16", MUTEX(run_throughput), LONG(16)},
    {"mutex-scattered", MUTEX(run_scatter), .threads = 4},
    {"mutex-streak-1", STREAKS(1)},
    {"mutex-streak-10", STREAKS(10)},
    {"mutex-streak-100", STREAKS(100)},
    {"mutex-streak-1k", STREAKS(1000)},
    {"mutex-streak-3k", STREAKS(3000)},
    {"mutex-streak-10k", STREAKS(10000)},
    {"mutex-streak-100k", STREAKS(100000)},

    {"cv-ping-pong", NAMED(condvar_ping_pong, 1 << PTHREAD), .threads = 2, .target = 2, CONTENDED},
    {"queue", NAMED(queue, ALL_CONDVARS), .threads = 16, .target = 1, CONTENDED},
    {"queue-work", NAMED(queue, ALL_CONDVARS), LOOP(16, 0, 500), .target = 1, CONTENDED},
    {"read-1", RWLOCK(0), .threads = 1},
    {"read-2", RWLOCK(0), .threads = 2, CONTENDED},
    {"w1-hot-2", RWLOCK(1), HOT(2), CONTENDED},
    {"w1-hot-16", RWLOCK(1), HOT(16), CONTENDED},
    {"w1-short-2", RWLOCK(1), SHORT(2), CONTENDED},
    {"w1-short-16", RWLOCK(1), SHORT(16), CONTENDED},
    {"w10-hot-2", RWLOCK(10), HOT(2), CONTENDED},
    {"w10-hot-16", RWLOCK(10), HOT(16), CONTENDED},
    {"w10-short-2", RWLOCK(10), SHORT(2), CONTENDED},
    {"w10-short-16", RWLOCK(10), SHORT(16), CONTENDED},
    {"once", NAMED(once, ALL_ONCES), .threads = 1, .target = 1},
    {"sem-ping-pong", NAMED(semaphore_ping_pong, STANDARD), .threads = 2, .target = 1, CONTENDED},
    {"sem-pool", NAMED(semaphore_pool, STANDARD), SHORT(16), .target = 1, CONTENDED},
    {"latch", NAMED(latch, STANDARD), .threads = 2, .target = 1, CONTENDED},
    {"wait-any", NAMED(wait_any, 1 << PTHREAD), .threads = 2, .target = 1, CONTENDED},
    {"sqlite-1", NAMED(sqlite_apart, 1 << PTHREAD), .threads = 1, .target = 1},
    {"sqlite-apart", NAMED(sqlite_apart, 1 << PTHREAD), .threads = 4, .target = 1, CONTENDED},
    {"sqlite-shared", NAMED(sqlite_shared, 1 << PTHREAD), .threads = 4, .target = 1, CONTENDED},
    {"wake-in-lock", POOL(wake_under_a_lock), .threads = 5},
    {"libuv-1", POOL(libuv_pool), .threads = 1, .inside = 1},
    {"libuv-16", POOL(libuv_pool), .threads = 1, .inside = 16},

    {"vm-poll", TIME_EACH(poll), .target = 1},
    {"vm-push-pop", TIME_EACH(push_pop), .target = 10},
    {"vm-stop-2", STOPS, .threads = 2},
    {"vm-stop-16", STOPS, .threads = 16},
    {"vm-stop-256", STOPS, .threads = 256},

    /* The guards: ways in which a lock could win the cells above and still be bad to use. */
    {"slow-holder", "% of a core", run_slow_holder, 1 << PTHREAD, .threads = 16,
     .goal = VALUE_AT_MOST, .target = 5},
    {"busy-hot-2", BESIDE_BUSY, HOT(2)},
    {"busy-hot-4", BESIDE_BUSY, HOT(4)},
    {"busy-hot-16", BESIDE_BUSY, HOT(16)},
    {"busy-hot-64", BESIDE_BUSY, HOT(64)},
    {"busy-short-2", BESIDE_BUSY, SHORT(2)},
    {"busy-short-16", BESIDE_BUSY, SHORT(16)},
    {"busy-long-2", BESIDE_BUSY, LONG(2)},
    {"busy-long-16", BESIDE_BUSY, LONG(16)},
    {"busy-cv", NAMED(condvar_ping_pong, 1 << PTHREAD), .threads = 2, .busy_machine = true,
     .target = 1},
    {"busy-queue", NAMED(queue, 1 << PTHREAD), .threads = 16, .busy_machine = true, .target = 1},
    {"busy-w10-16", NAMED(rwlock, 1 << PTHREAD), .writes = 10, SHORT(16), .busy_machine = true,
     .target = 1},
    {"bystander", "% kept", run_bystander, 1 << PTHREAD, HOT(4), .goal = VALUE_AT_LEAST,
     .target = 90},
    {"slot-sleeper", RATE, run_slot_sleeper, 1 << PTHREAD, .threads = 1, .target = 1},
    {"crowd", RATE, run_crowd, 1 << PTHREAD, .threads = 1, .target = 1},
    {"crowd-array", RATE, run_crowd_array, 1 << PTHREAD, .threads = 1, .target = 1},
    {"wake-scaling", "times", run_wake_scaling, 1 << PTHREAD, .threads = 1, .goal = VALUE_AT_MOST,
     .target = 2},
};

/* Against pthread, if that has such a primitive. */
static struct cell on_one_cpu(const struct cell *cell)
{
    enum {
        NAME_SIZE = 32
    };
    struct cell twin = *cell;
    char *name = allocate(NAME_SIZE, 1);

    (void)snprintf(name, NAME_SIZE, "1cpu-%s", cell->name);
    twin.name = name;
    twin.field = cell->field & 1 << PTHREAD ? 1 << PTHREAD : cell->field;
    twin.target = PAR;
    twin.least_fairness = 0;
    twin.one_cpu = twin.cpu_counts = true;
    twin.charted = false;
    return twin;
}

const struct cell *list_cells(size_t *count)
{
    static struct cell all[2 * COUNT_OF(cells)];

    *count = COUNT_OF(cells);
    memcpy(all, cells, sizeof cells);
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        if (cells[i].contended)
            all[(*count)++] = on_one_cpu(&cells[i]);
    }
    return all;
}

/* One and two threads mean the same on any machine. Larger counts keep their ratio to the cores. */
int cell_threads(const struct cell *cell)
{
    const int cores = core_count();

    return cell->threads <= 2 || cores <= 2 || cell->one_cpu ? cell->threads
                                                             : cell->threads * cores / 2;
}
