/* libsync's own types. This file is built with SYNC_CHECKED. */
#include <sys/resource.h>
#include <sys/wait.h>

#include <sync/all.h>

#include "faults.h"

static sync_microlock_t microlock, other_microlock;
static sync_mutex_t outer_mutex, inner_mutex;
static sync_rwlock_t rwlock;
static sync_condvar_t sync_condvar;
static uint32_t word;

NAMED void micro_then_bit(void)
{
    sync_microlock_lock(&microlock);
    meet();
    sync_bitlock_lock(SYNC_BITLOCK(&word, 5));
}

NAMED void bit_then_micro(void)
{
    sync_bitlock_lock(SYNC_BITLOCK(&word, 5));
    meet();
    sync_microlock_lock(&microlock);
}

static void deadlock(void)
{
    sync_name_set(&microlock, "the cache");
    spawn("busy", keep_busy);
    run_pair(micro_then_bit, bit_then_micro);
}

static void read_then_mutex(void)
{
    sync_rwlock_read_lock(&rwlock);
    meet();
    lock(&first);
}

static void mutex_then_write(void)
{
    lock(&first);
    meet();
    sync_rwlock_write_lock(&rwlock);
}

static void rwlock_and_mutex(void)
{
    spawn("busy", keep_busy);
    run_pair(read_then_mutex, mutex_then_write);
}

static void nest_micro(sync_microlock_t *outer, sync_microlock_t *inner)
{
    sync_microlock_lock(outer);
    sync_microlock_lock(inner);
    sync_microlock_unlock(inner);
    sync_microlock_unlock(outer);
}

static void forwards(void)
{
    nest_micro(&microlock, &other_microlock);
}

static void inversion(void)
{
    run_thread("forwards", forwards);
    nest_micro(&other_microlock, &microlock);
}

static void backs_off(void)
{
    nest_micro(&microlock, &other_microlock);
    sync_microlock_lock(&other_microlock);
    if (sync_microlock_trylock(&microlock))
        sync_microlock_unlock(&microlock);
    if (sync_microlock_lock_until(&microlock, sync_deadline_after(SECOND)))
        sync_microlock_unlock(&microlock);
    sync_microlock_unlock(&other_microlock);
}

NAMED void use_local_pair(int outer)
{
    sync_microlock_t pair[2] = {0};

    nest_micro(&pair[outer], &pair[!outer]);
}

static void addresses_reused(void)
{
    for (int i = 0; i < 4; i++) {
        sync_microlock_t *pair = malloc(2);

        pair[0] = pair[1] = (sync_microlock_t){0};
        nest_micro(&pair[i % 2], &pair[1 - i % 2]);
        free(pair);
        use_local_pair(i % 2);
    }
}

static void use_every_mode(void)
{
    sync_rwlock_upgradable_lock(&rwlock);
    sync_rwlock_upgrade(&rwlock);
    sync_rwlock_downgrade(&rwlock);
    sync_rwlock_read_unlock(&rwlock);
    sync_rwlock_write_lock(&rwlock);
    sync_rwlock_write_unlock(&rwlock);
    sync_microlock_lock(&microlock);
    (void)sync_condvar_wait_until(&sync_condvar, &microlock, sync_deadline_at(0));
    sync_microlock_unlock_fair(&microlock);
}

static void keep_using_every_mode(void)
{
    for (int i = 0; i < 2000; i++)
        use_every_mode();
}

static void every_mode(void)
{
    run_pair(keep_using_every_mode, keep_using_every_mode);
}

static void wait_for_signal(void)
{
    sync_microlock_lock(&microlock);
    sync_condvar_wait(&sync_condvar, &microlock);
}

NAMED void signal_early(void)
{
    sync_condvar_signal(&sync_condvar);
}

static void lost_signal(void)
{
    run_thread("early", signal_early);
    wait_for_signal();
}

static void take_microlock(void)
{
    sync_microlock_lock(&microlock);
}

static void forbid_core(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static void relock(void)
{
    forbid_core();
    take_microlock();
    take_microlock();
}

static bool run_once_again(void *once)
{
    return sync_once(once, run_once_again, once);
}

static void once_inside_itself(void)
{
    static sync_once_t once;

    forbid_core();
    (void)run_once_again(&once);
}

static void unlock_rwlock(void)
{
    sync_rwlock_write_unlock(&rwlock);
}

static void unlock_anothers(void)
{
    forbid_core();
    sync_rwlock_write_lock(&rwlock);
    run_thread("stranger", unlock_rwlock);
}

static void exit_holding(void)
{
    run_thread("leaver", take_microlock);
    take_microlock();
}

static void free_held(void)
{
    sync_microlock_t *heap = allocate(1, 1);

    sync_microlock_lock(heap);
    free(heap);
}

static void hold_for_ever(void)
{
    take_microlock();
    meet();
    keep_busy();
}

static void fork_while_held(void (*in_child)(void))
{
    spawn("holder", hold_for_ever);
    meet();
    if (fork() == 0) {
        in_child();
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

static void held_at_fork(void)
{
    fork_while_held(take_microlock);
}

static void pass_through(void)
{
    nest_micro(&microlock, &other_microlock);
}

static void renew_and_contend(void)
{
    microlock = (sync_microlock_t){0};
    take_microlock();

    const pthread_t newcomer = spawn("newcomer", pass_through);
    linger();
    sync_microlock_unlock(&microlock);
    join_thread(newcomer);
}

static void renewed_after_fork(void)
{
    fork_while_held(renew_and_contend);
}

static void renew_microlock(void)
{
    microlock = (sync_microlock_t){0};
}

static void release_microlock(void)
{
    sync_microlock_unlock(&microlock);
}

static void hold_a_while(void)
{
    take_microlock();
    meet();
    linger();
    release_microlock();
}

static void forkers_own_is_renewed(void)
{
    pthread_atfork(take_microlock, release_microlock, renew_microlock);
    if (fork() == 0) {
        spawn("holder", hold_a_while);
        meet();
        pass_through();
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

/* The hold that is left is the first, whose place the report must show. */
NAMED void hold_once_of_twice(sync_mutex_t *mutex)
{
    sync_mutex_lock(mutex);
    sync_mutex_lock_recursive(mutex);
    sync_mutex_unlock(mutex);
}

NAMED void outer_then_inner(void)
{
    hold_once_of_twice(&outer_mutex);
    meet();
    sync_mutex_lock(&inner_mutex);
}

NAMED void inner_then_outer(void)
{
    hold_once_of_twice(&inner_mutex);
    meet();
    sync_mutex_lock_recursive(&outer_mutex);
}

static void mutex_deadlock(void)
{
    spawn("busy", keep_busy);
    run_pair(outer_then_inner, inner_then_outer);
}

/* To take the outer mutex again under the inner one cannot block, so it is no inversion. */
static void hold_recursively(void)
{
    for (int i = 0; i < 2000; i++) {
        sync_mutex_lock_recursive(&outer_mutex);
        sync_mutex_lock_recursive(&outer_mutex);
        (void)sync_condvar_wait_mutex_until(&sync_condvar, &outer_mutex, sync_deadline_at(0));
        sync_mutex_lock(&inner_mutex);
        sync_mutex_lock_recursive(&outer_mutex);
        sync_mutex_unlock(&outer_mutex);
        sync_mutex_unlock(&inner_mutex);
        sync_mutex_unlock(&outer_mutex);
        sync_mutex_unlock_fair(&outer_mutex);
    }
}

static void mutex_recursion(void)
{
    run_pair(hold_recursively, hold_recursively);
}

static void nest_mutexes(sync_mutex_t *outer, sync_mutex_t *inner)
{
    SYNC_MUTEX_GUARD(outer);
    SYNC_MUTEX_GUARD(inner);
}

static void nest_mutexes_forwards(void)
{
    nest_mutexes(&outer_mutex, &inner_mutex);
}

static void mutex_inversion(void)
{
    run_thread("forwards", nest_mutexes_forwards);
    nest_mutexes(&inner_mutex, &outer_mutex);
}

static void mutex_relock(void)
{
    forbid_core();
    nest_mutexes(&outer_mutex, &outer_mutex);
}

static void mutex_freed_held(void)
{
    sync_mutex_t *heap = allocate(1, sizeof *heap);

    hold_once_of_twice(heap);
    free(heap);
}

static void write_briefly(void)
{
    sync_rwlock_write_lock(&rwlock);
    sync_rwlock_write_unlock(&rwlock);
}

static void reread_past_writer(void)
{
    sync_rwlock_read_lock(&rwlock);

    const pthread_t writer = spawn("writer", write_briefly);
    linger();
    sync_rwlock_read_lock_recursive(&rwlock);
    sync_rwlock_read_lock_recursive(&rwlock);
    for (int i = 0; i < 3; i++)
        sync_rwlock_read_unlock(&rwlock);
    join_thread(writer);
}

static void reread_then_mutex(void)
{
    sync_rwlock_read_lock_recursive(&rwlock);
    sync_rwlock_read_lock_recursive(&rwlock);
    sync_rwlock_read_unlock(&rwlock);
    meet();
    lock(&first);
}

static void rereader_and_mutex(void)
{
    spawn("busy", keep_busy);
    run_pair(reread_then_mutex, mutex_then_write);
}

static void wait_at_barrier_of_three(void)
{
    static sync_barrier_t of_three = SYNC_BARRIER_INIT(3);

    (void)sync_barrier_wait(&of_three);
}

static void barrier_one_short(void)
{
    run_pair(wait_at_barrier_of_three, wait_at_barrier_of_three);
}

const struct fault checked_faults[] = {
    {"sync-deadlock", "deadlock", deadlock},
    {"sync-rwlock-and-mutex", "deadlock", rwlock_and_mutex},
    {"sync-inversion", "lock-order", inversion},
    {"sync-backs-off", "clean", backs_off},
    {"sync-addresses-reused", "clean", addresses_reused},
    {"sync-every-mode", "clean", every_mode},
    {"sync-lost-signal", "stuck-wait", lost_signal},
    {"sync-relock", "self-deadlock", relock},
    {"sync-once-inside-itself", "self-deadlock", once_inside_itself},
    {"sync-unlock-anothers", "bad-unlock", unlock_anothers},
    {"sync-exit-holding", "exit-holding-lock", exit_holding},
    {"sync-free-held", "destroy-held", free_held},
    {"sync-held-at-fork", "fork-held-lock", held_at_fork},
    {"sync-renewed-after-fork", "clean", renewed_after_fork},
    {"sync-forkers-own-is-renewed", "clean", forkers_own_is_renewed},
    {"sync-mutex-deadlock", "deadlock", mutex_deadlock},
    {"sync-mutex-recursion", "clean", mutex_recursion},
    {"sync-mutex-inversion", "lock-order", mutex_inversion},
    {"sync-mutex-relock", "self-deadlock", mutex_relock},
    {"sync-mutex-freed-held", "destroy-held", mutex_freed_held},
    {"sync-recursive-read", "clean", reread_past_writer},
    {"sync-recursive-read-and-mutex", "deadlock", rereader_and_mutex},
    {"sync-barrier-one-short", "stuck-wait", barrier_one_short},
    {0},
};
