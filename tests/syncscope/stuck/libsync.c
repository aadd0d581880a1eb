/* Hangs on libsync's own objects, in code that is not built with -DSYNC_CHECKED. */
#include <sync/all.h>

#include "tests/syncscope/stuck/stuck.h"

static sync_mutex_t accounts, journal;
static sync_microlock_t index_lock, page_lock;
static sync_condvar_t changed;

NAMED void nest_mutexes(sync_mutex_t *outer, sync_mutex_t *inner, int streak)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    for (int i = 0; i < streak; i++) {
        sync_mutex_lock(outer);
        sync_mutex_unlock(outer);
    }
    sync_mutex_lock(outer);
    meet();
    sync_mutex_lock(inner);
}

static int streak;

static void accounts_then_journal(void)
{
    nest_mutexes(&accounts, &journal, streak);
}

static void journal_then_accounts(void)
{
    nest_mutexes(&journal, &accounts, streak);
}

static void mutex_cycle(void)
{
    run_pair(accounts_then_journal, journal_then_accounts);
}

static void biased_mutex_cycle(void)
{
    streak = 1000000;
    mutex_cycle();
}

NAMED void lock_accounts(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_mutex_lock(&accounts);
}

static void mutex_owner_exits(void)
{
    pthread_join(spawn("left", lock_accounts), NULL);
    lock_accounts();
}

NAMED void wait_for_change(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_mutex_lock(&journal);
    sync_mutex_lock(&accounts);
    meet();
    sync_condvar_wait_mutex(&changed, &accounts);
}

NAMED void signal_then_journal(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    meet();
    while (!sync_mutex_trylock(&accounts))
        sleep_ns(MILLISECOND);
    sync_condvar_signal(&changed);
    sync_mutex_lock(&journal);
}

/* The signalled thread sleeps on, as a waiter for the mutex. */
static void signalled_waiter_in_cycle(void)
{
    run_pair(wait_for_change, signal_then_journal);
}

NAMED void index_then_page(void)
{
    SYNC_MICROLOCK_GUARD(&index_lock);
    meet();
    SYNC_MICROLOCK_GUARD(&page_lock);
}

NAMED void page_then_index(void)
{
    SYNC_MICROLOCK_GUARD(&page_lock);
    meet();
    SYNC_MICROLOCK_GUARD(&index_lock);
}

static void microlock_cycle(void)
{
    run_pair(index_then_page, page_then_index);
}

NAMED void await_permit(void)
{
    static sync_semaphore_t permits;

    spawn("ticker", tick);
    sync_semaphore_acquire(&permits);
}

#define CYCLE "waits for sync-mutex (accounts|journal), which .*\"(left|right)\" holds; and"

const struct stuck_case libsync_cases[] = {
    {"sync-mutex-cycle", 2, "deadlock", "csk", CYCLE, mutex_cycle},
    {"sync-mutex-biased", 2, "deadlock", "csk", CYCLE, biased_mutex_cycle},
    {"sync-mutex-owner-exits", 1, "exit-holding-lock", "cs",
     "ended while it held sync-mutex accounts", mutex_owner_exits},
    {"sync-condvar-signalled", 2, "deadlock", "cs", CYCLE, signalled_waiter_in_cycle},
    {"sync-microlock-cycle", 2, "note:deadlock", "c",
     "sync-microlock (index|page)_lock, which .* probably holds", microlock_cycle},
    {"sync-semaphore", 1, "clean", "cs", "waits for sync-semaphore permits", await_permit},
    {0},
};
