/*
 * Usage: stuck-fibers NAME [COUNT]
 * Programs of fibers for check-inspect-fibers. Each prints a line once it is ready to be inspected,
 * and never ends. They are built without -DSYNC_CHECKED.
 *
 * The scheduler's one thread runs fibers in order, each until it parks. So the fiber that is
 * spawned last knows that the others have parked.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sync/all.h>

#include "scheduler.h"

#define NAMED static __attribute__((noinline))

enum {
    STACK_SIZE = 256 << 10,
    SMALL_STACK_SIZE = 6 << 10,
    BUSY_LOCKS = 3,
};

static struct scheduler *scheduler;
static size_t count;

static sync_mutex_t accounts, journal;
static sync_microlock_t index_lock, page_lock;
static sync_latch_t both_hold = SYNC_LATCH_INIT(2), never = SYNC_LATCH_INIT(1);

static void spawn(void (*function)(void *))
{
    scheduler_spawn(scheduler, function, NULL);
}

static void say_ready(void *unused)
{
    (void)unused;
    if (write(STDOUT_FILENO, "ready\n", 6) != 6)
        abort();
}

/* The first fiber to come here goes on only after the second has parked for its next lock. */
static void meet(void)
{
    sync_latch_count_down(&both_hold, 1);
    sync_latch_wait(&both_hold);
}

/* It yields once, so that a fiber which meet() has woken runs first. */
static void say_ready_after_meeting(void *unused)
{
    sync_latch_wait(&both_hold);
    fiber_yield();
    say_ready(unused);
}

NAMED void accounts_then_journal(void *unused)
{
    (void)unused;
    sync_mutex_lock(&accounts);
    meet();
    sync_mutex_lock(&journal);
    abort();
}

NAMED void journal_then_accounts(void *unused)
{
    (void)unused;
    sync_mutex_lock(&journal);
    meet();
    sync_mutex_lock(&accounts);
    abort();
}

NAMED void await_work(void *unused)
{
    (void)unused;
    sync_latch_wait(&never);
    abort();
}

NAMED void queue_for_accounts(void *unused)
{
    (void)unused;
    sync_mutex_lock(&accounts);
    abort();
}

static void cycle(void)
{
    for (size_t i = 0; i < count; i++)
        spawn(await_work);
    spawn(accounts_then_journal);
    spawn(journal_then_accounts);
    spawn(say_ready_after_meeting);
}

static void spawn_queue(void *unused)
{
    (void)unused;
    sync_latch_wait(&both_hold);
    for (size_t i = 0; i < count; i++)
        spawn(queue_for_accounts);
    spawn(say_ready);
}

static void queue_behind_cycle(void)
{
    spawn(accounts_then_journal);
    spawn(journal_then_accounts);
    spawn(spawn_queue);
}

/* Returns once some thread or fiber waits for the mutex. */
static void await_waiter(const sync_mutex_t *mutex)
{
    for (;; sched_yield()) {
        sync_parked_thread_t waiters[4];
        const size_t found = sync_parkinglot_list(waiters, 4);

        for (size_t i = 0; i < found && i < 4; i++) {
            if (waiters[i].key.address == mutex)
                return;
        }
    }
}

static void *run_thread(void *unused)
{
    journal_then_accounts(unused);
    return NULL;
}

static void cycle_with_thread(void)
{
    pthread_t thread;

    spawn(accounts_then_journal);
    if (pthread_create(&thread, NULL, run_thread, NULL) != 0)
        abort();
    await_waiter(&accounts);
    await_waiter(&journal);
    spawn(say_ready);
}

static void *run_other_thread(void *unused)
{
    accounts_then_journal(unused);
    return NULL;
}

/* Every thread is blocked, so the agent of `check` sees a hang too. */
static void cycle_of_threads(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run_other_thread, NULL) != 0)
        abort();
    journal_then_accounts(NULL);
}

NAMED void lock_twice(void *unused)
{
    sync_mutex_lock(&accounts);
    queue_for_accounts(unused);
}

static void relock(void)
{
    spawn(lock_twice);
    spawn(say_ready);
}

NAMED void journal_then_accounts_for_a_day(void *unused)
{
    (void)unused;
    sync_mutex_lock(&journal);
    meet();
    (void)!sync_mutex_lock_until(&accounts, sync_deadline_after(INT64_C(86400000000000)));
    abort();
}

static void timed_cycle(void)
{
    spawn(accounts_then_journal);
    spawn(journal_then_accounts_for_a_day);
    spawn(say_ready_after_meeting);
}

NAMED void index_then_page(void *unused)
{
    (void)unused;
    SYNC_MICROLOCK_GUARD(&index_lock);
    meet();
    SYNC_MICROLOCK_GUARD(&page_lock);
}

NAMED void page_then_index(void *unused)
{
    (void)unused;
    SYNC_MICROLOCK_GUARD(&page_lock);
    meet();
    SYNC_MICROLOCK_GUARD(&index_lock);
}

static void microlock_cycle(void)
{
    spawn(index_then_page);
    spawn(page_then_index);
    spawn(say_ready_after_meeting);
}

/* A thread is to wait for it, since its own thread can run no other fiber. */
NAMED void hold_and_pause(void *unused)
{
    (void)unused;
    sync_mutex_lock(&accounts);
    sync_latch_count_down(&both_hold, 2);
    await_waiter(&accounts);
    say_ready(NULL);
    for (;;)
        pause();
}

static void holder_is_not_parked(void)
{
    spawn(hold_and_pause);
    sync_latch_wait(&both_hold);
    queue_for_accounts(NULL);
}

NAMED void await_condvar(void *unused)
{
    static sync_condvar_t changed;

    (void)unused;
    sync_mutex_lock(&journal);
    for (;;)
        sync_condvar_wait_mutex(&changed, &journal);
}

NAMED void await_permit(void *unused)
{
    static sync_semaphore_t permits;

    (void)unused;
    sync_semaphore_acquire(&permits);
    abort();
}

NAMED void await_either_word(void *unused)
{
    static uint32_t words[2];
    const sync_atomic_watch_t watches[] = {{&words[0], 4, 0}, {&words[1], 4, 0}};

    (void)unused;
    (void)sync_atomic_wait_any(watches, 2);
    abort();
}

static void idle(void)
{
    spawn(await_condvar);
    spawn(await_permit);
    spawn(await_either_word);
    for (size_t i = 0; i < count; i++)
        spawn(await_work);
    spawn(say_ready);
}

/*
 * Each takes any two locks in either order, so waits that never overlap often form a cycle. A gate
 * keeps them from deadlocking: all who are inside it take the locks in one order.
 */
static void take_pairs(void *argument)
{
    static sync_mutex_t locks[BUSY_LOCKS];
    static sync_rwlock_t gate;
    static bool descends;

    for (size_t round = (uintptr_t)argument;; round++) {
        const size_t low = round % (BUSY_LOCKS - 1);

        sync_rwlock_read_lock(&gate);

        sync_mutex_t *first = &locks[low + descends], *second = &locks[low + !descends];
        sync_mutex_lock(first);
        fiber_yield();
        sync_mutex_lock(second);
        fiber_yield();
        sync_mutex_unlock(second);
        sync_mutex_unlock(first);
        sync_rwlock_read_unlock(&gate);
        if (!argument) {
            sync_rwlock_write_lock(&gate);
            descends = !descends;
            sync_rwlock_write_unlock(&gate);
        }
    }
}

static void busy(void)
{
    for (uintptr_t i = 0; i < count; i++)
        scheduler_spawn(scheduler, take_pairs, (void *)i);
    spawn(say_ready);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*start)(void);
        unsigned threads;
    } programs[] = {
        {"cycle", cycle, 1},
        {"queue-behind-cycle", queue_behind_cycle, 1},
        {"cycle-with-thread", cycle_with_thread, 1},
        {"cycle-of-threads", cycle_of_threads, 1},
        {"relock", relock, 1},
        {"timed-cycle", timed_cycle, 1},
        {"microlock-cycle", microlock_cycle, 1},
        {"holder-is-not-parked", holder_is_not_parked, 1},
        {"idle", idle, 1},
        {"busy", busy, 2},
    };

    count = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(argv[1], programs[i].name) != 0)
            continue;
        scheduler =
            scheduler_start(programs[i].threads, count > 1000 ? SMALL_STACK_SIZE : STACK_SIZE);
        programs[i].start();
        scheduler_finish(scheduler);
    }
    return 2;
}
