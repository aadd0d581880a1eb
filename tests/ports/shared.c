/* A program that links the shared library, and whose inline code reads that library's data. */
#include <sched.h>
#include <stdlib.h>

#include <sync/all.h>

#include "support/system.h"

#define CHECK(condition) ((condition) ? (void)0 : die(1, "line %d: %s", __LINE__, #condition))

static sync_microlock_t lock;
static sync_mutex_t mutex;
static sync_safepoint_group_t group;

static void *pass_both(void *unused)
{
    sync_microlock_lock(&lock);
    sync_microlock_unlock(&lock);
    sync_mutex_lock(&mutex);
    sync_mutex_unlock(&mutex);
    return unused;
}

/* With a copy of the slots, the program would never see the waiter, and would not wake it. */
static void await_waiter(const void *object)
{
    while (sync_parkinglot_list(NULL, 0) == 0 || sync_impl_slot_is_quiet(object) ||
           __atomic_load_n(sync_impl_slot_of(object), __ATOMIC_RELAXED) == 0)
        sched_yield();
}

static void *attach_and_end(void *record)
{
    CHECK(sync_safepoint_attach(&group, record));
    return NULL;
}

int main(void)
{
    static sync_safepoint_thread_t record;

    sync_microlock_lock(&lock);
    sync_mutex_lock(&mutex);
    const pthread_t thread = start_thread(pass_both, NULL);
    await_waiter(&lock);
    sync_microlock_unlock(&lock);
    await_waiter(&mutex);
    sync_mutex_unlock(&mutex);
    join_thread(thread);
    CHECK(!sync_microlock_is_locked(&lock) && !sync_mutex_is_locked(&mutex));

    join_thread(start_thread(attach_and_end, &record));
    CHECK(sync_safepoint_next(&group, NULL) == NULL);
    return EXIT_SUCCESS;
}
