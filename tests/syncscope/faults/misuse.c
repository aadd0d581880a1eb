/* Locks that are unlocked, destroyed or left behind wrongly. */
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "faults.h"

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *heap_mutex;

NAMED void lock_first(void)
{
    lock(&first);
}

NAMED void unlock_first(void)
{
    unlock(&first);
}

static void unlock_unlocked(void)
{
    for (volatile int i = 0; i < 5; i++)
        unlock_first();
}

/* Another thread unlocks the mutex, so its holder must not be reported for exiting with it. */
static void lock_and_hand_over(void)
{
    lock(&first);
    run_thread("taker", unlock_first);
}

static void handed_over(void)
{
    run_thread("giver", lock_and_hand_over);
}

static void unlock_rwlock(void)
{
    pthread_rwlock_unlock(&rwlock);
}

static void unlock_anothers_read(void)
{
    pthread_rwlock_rdlock(&rwlock);
    run_thread("stranger", unlock_rwlock);
}

static void wait_without_mutex(void)
{
    pthread_cond_timedwait(&condvar, &first, &(struct timespec){0});
    unlock(&first);
}

static void probe_first(void)
{
    if (pthread_mutex_unlock(&first) != EPERM)
        abort();
}

static void errorcheck_answers(void)
{
    init_mutex(&first, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    lock(&first);
    if (pthread_mutex_lock(&first) != EDEADLK)
        abort();
    run_thread("prober", probe_first);
    unlock(&first);
}

static void wrong_unlocks_are_refused(void)
{
    for (int robust = 0; robust < 2; robust++) {
        init_mutex(&first, robust ? PTHREAD_MUTEX_NORMAL : PTHREAD_MUTEX_RECURSIVE,
                   robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
        probe_first();
        lock(&first);
        run_thread("prober", probe_first);
        unlock(&first);
    }
}

static void write_twice(void)
{
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
}

static void destroy_rwlock_in_use(void)
{
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_destroy(&rwlock);
    pthread_rwlock_unlock(&rwlock);
}

static void hold_heap_mutex(void)
{
    lock(&heap_mutex[1000]);
    meet();
    meet();
}

static void free_block(void)
{
    meet();
    free(heap_mutex);
    meet();
}

static void free_anothers(void)
{
    heap_mutex = allocate(2000, sizeof(pthread_mutex_t));
    run_pair(hold_heap_mutex, free_block);
}

static void unmap_held(void)
{
    pthread_mutex_t *mapped = shared_memory(sizeof(pthread_mutex_t));

    lock(mapped);
    munmap(mapped, sizeof(pthread_mutex_t));
}

static void free_beside_held(void)
{
    char *neighbours[8];
    pthread_mutex_t *held = allocate(1, sizeof(pthread_mutex_t));

    lock(held);
    for (size_t i = 0; i < COUNT_OF(neighbours); i++)
        neighbours[i] = allocate(1, 1);
    for (size_t i = 0; i < COUNT_OF(neighbours); i++)
        free(neighbours[i]);
    unlock(held);
    free(held);
}

/* A mutex that has been used before has an embedded serial, which the checker may rely on. */
static void destroy_copy_in_use(void)
{
    nest(&first, &second);
    memcpy(&third, &first, sizeof third);
    lock(&third);
    pthread_mutex_destroy(&third);
}

static void destroy_in_use_after_hand_over(void)
{
    handed_over();
    lock(&first);
    pthread_mutex_destroy(&first);
}

static void exit_holding_unwanted(void)
{
    run_thread("leaver", lock_first);
}

static void exit_holding_then_unlocked(void)
{
    exit_holding_unwanted();
    unlock(&first);
    nest(&first, &second);
}

static void exit_holding_then_tried(void)
{
    exit_holding_unwanted();
    (void)pthread_mutex_timedlock(&first, &(struct timespec){0});
}

static void exit_holding_then_probed(void)
{
    exit_holding_unwanted();
    if (pthread_mutex_trylock(&first) != EBUSY)
        abort();
}

static atomic_bool is_leaving;

static void lock_and_leave(void)
{
    lock(&first);
    is_leaving = true;
}

/* In some runs the process exits while the note is still being sent. */
static void exit_holding_as_process_ends(void)
{
    spawn("leaver", lock_and_leave);
    while (!is_leaving) {
    }
    for (const int64_t end = now_ns() + getpid() % 50 * MICROSECOND; now_ns() < end;) {
    }
    _exit(EXIT_SUCCESS);
}

static void lock_meet_and_leave(void)
{
    lock(&first);
    meet();
    linger();
}

static void exit_holding_while_wanted(void)
{
    spawn("busy", keep_busy);
    spawn("leaver", lock_meet_and_leave);
    meet();
    lock(&first);
}

static void robust_holder_ends(void)
{
    init_mutex(&first, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);
    run_thread("leaver", lock_first);
    if (pthread_mutex_lock(&first) != EOWNERDEAD || pthread_mutex_consistent(&first) != 0)
        abort();
    unlock(&first);
}

static void unlock_in_destructor(void *mutex)
{
    unlock(mutex);
}

static void lock_until_destructor(void)
{
    pthread_key_t key;

    pthread_key_create(&key, unlock_in_destructor);
    pthread_setspecific(key, &first);
    lock(&first);
}

static void unlocked_by_key_destructor(void)
{
    run_thread("leaver", lock_until_destructor);
}

const struct fault misuse_faults[] = {
    {"unlock-unlocked", "bad-unlock", unlock_unlocked},
    {"handed-over", "bad-unlock", handed_over},
    {"unlock-anothers-read", "bad-unlock", unlock_anothers_read},
    {"wait-without-mutex", "bad-unlock", wait_without_mutex},
    {"errorcheck-answers", "clean", errorcheck_answers},
    {"wrong-unlocks-are-refused", "clean", wrong_unlocks_are_refused},
    {"write-twice", "self-deadlock", write_twice},
    {"destroy-rwlock-in-use", "destroy-held", destroy_rwlock_in_use},
    {"destroy-copy-in-use", "destroy-held", destroy_copy_in_use},
    {"destroy-in-use-after-hand-over", "bad-unlock,destroy-held", destroy_in_use_after_hand_over},
    {"free-anothers", "destroy-held", free_anothers},
    {"unmap-held", "destroy-held", unmap_held},
    {"free-beside-held", "clean", free_beside_held},
    {"exit-holding-unwanted", "note:exit-holding-lock", exit_holding_unwanted},
    {"exit-holding-then-unlocked", "note:exit-holding-lock", exit_holding_then_unlocked},
    {"exit-holding-then-tried", "exit-holding-lock", exit_holding_then_tried},
    {"exit-holding-then-probed", "note:exit-holding-lock", exit_holding_then_probed},
    {"exit-holding-as-process-ends", "manual", exit_holding_as_process_ends},
    {"exit-holding-while-wanted", "exit-holding-lock", exit_holding_while_wanted},
    {"process-ends-holding", "clean", lock_first},
    {"robust-holder-ends", "clean", robust_holder_ends},
    {"unlocked-by-key-destructor", "clean", unlocked_by_key_destructor},
    {0},
};
