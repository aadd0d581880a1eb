/*
 * Puts threads exactly where a test needs them. Nothing here waits for a length of time: it waits
 * for a state, and a state that never comes ends in the test's timeout.
 */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

#include <sync/all.h>

#include "support/system.h"

#define TEST(name) \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_teardown(name, reset_probes)

/* Skips a test of membarrier, of affinity, or of a wake that finds its sleeper in a handler. */
#define needs_linux_back_end()   \
    do {                         \
        if (!HAS_LINUX_BACK_END) \
            skip();              \
    } while (0)

/*
 * Skips a test of signals, of a thread that is cancelled or exits inside libsync, or with a child
 * that must inherit memory.
 */
#ifdef _WIN32
#define needs_posix() skip()
#else
#define needs_posix() ((void)0)
#endif

/* Where in the platform layer a task can be stopped. */
enum stop {
    NOWHERE,
    AFTER_SLEEP,
    BEFORE_WAKE,
    BEFORE_MEMBARRIER,
};

/* A thread, with counts of what it has asked of the platform. Only the main thread asserts. */
struct task {
    void (*body)(struct task *task);
    void *object;
    uint64_t argument;
    sync_deadline_t deadline; /* zero stands for never */
    uint64_t result;
    _Atomic enum stop stop_at; /* once */
    void (*on_clock_read)(void);

    pthread_t thread;
    _Atomic pid_t id;
    atomic_bool done, stopped, in_sleep;
    atomic_uint sleeps, naps, clock_reads;
    _Atomic(const uint32_t *) sleep_word;
    _Atomic int64_t sleep_deadline;
};

extern _Thread_local struct task *this_task;

void start(struct task *task);

pid_t own_thread_id(void);
bool kernel_says_asleep(pid_t id);

/* Whether an entry of sync_parkinglot_list() is for this task. */
bool is_entry_of(const sync_parked_thread_t *entry, const struct task *task);

/* Returns once the kernel has put the task to sleep inside libsync. */
void await_asleep(struct task *task);
void start_asleep(struct task *task);

/* Interrupts the task's sleep with a signal, and waits until it has come out of it. */
void interrupt(struct task *task);

/* A task stops at its `stop_at`, or by calling stop_here(), until it is resumed. */
void stop_here(void);
void await_stopped(struct task *task);
void resume(struct task *task);

/* Holds the task in a signal handler, as a collector does, until it is resumed. */
void hold_in_handler(struct task *task);

/* Joins the task, and returns its result. */
uint64_t finish(struct task *task);

/*
 * Under the fake clock, with the task asleep on something that the caller has: wakes it in vain
 * after two milliseconds, and waits until it sleeps again. `let_go` and `retake` get its object.
 */
void starve(struct task *task, void (*let_go)(void *object), bool (*retake)(void *object));

/* Bodies, whose `object` is a micro-lock. The result is 0 if they timed out. */
void pass_lock(struct task *task); /* results grow in the order in which tasks got the lock */
void hold_lock(struct task *task); /* stops while it has the lock */

/* Holds the lock until a task with this body sleeps on it. Returns whether the task then got it. */
bool contend(sync_microlock_t *lock, void (*body)(struct task *task));

/* `object` is a byte, and the result whether it became nonzero. */
void wait_for_byte(struct task *task);
void set_and_notify(uint8_t *byte);

/* Parks on `object` with no condition. The result is the park's. */
void park_on_atomic_queue(struct task *task);

static inline size_t parked_count(void)
{
    return sync_parkinglot_list(NULL, 0);
}

/* Notifies an address that nobody waits on until its slot is quiet. Returns how many it took. */
unsigned make_quiet(const void *address);

/* From now on the library's clock moves by 1 us a reading and by advance_clock(), and only so. */
void use_fake_clock(void);
void use_real_clock(void);
void advance_clock(int64_t duration);

/* Until this call, the library takes every thread to have several CPUs. */
void use_real_affinity(void);

/* Until the test ends, the price of membarrier is that of a machine with this many CPUs. */
void use_cpu_count(unsigned count);

/* While this is set, the thread is granted biases beyond the process's rate limit. */
extern _Thread_local bool biases_are_free;

/* Futex wakes so far, by any thread. */
unsigned wake_count(void);

/* Ends a sleep as a signal does a futex wait. */
void wake_spuriously(const uint32_t *word);

int reset_probes(void **state);

/* Runs `body` in a child process. CHECK is the child's assert. */
struct outcome {
    int status;
    char errors[1024];
};

/* A child that exits with this has its test skipped. */
#define NOT_PERMITTED 77

struct outcome run_in_child(void (*body)(void));
void assert_passes_in_child(void (*body)(void));
void assert_aborts(void (*body)(void), const char *expected_format, const volatile void *object);
#define CHECK(condition) \
    ((condition) ? (void)0 : die(1, "%s:%d: %s", __FILE__, __LINE__, #condition))

#endif
