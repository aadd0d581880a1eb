/* The list of thread records, and the identity in each. */
#include "agent/check/threads.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "agent/check/tasks.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

AGENT_THREAD_LOCAL struct checked_thread *this_thread;

struct checked_thread *_Atomic newest_record;

static struct timed_lock free_list_lock;
static struct checked_thread *free_lists[2]; /* of threads, and of fibers */

struct checked_thread *threads_first(void)
{
    /* Pairs with the release in add_record(). */
    return atomic_load_explicit(&newest_record, memory_order_acquire);
}

static struct checked_thread *add_record(bool is_fiber)
{
    struct checked_thread *thread = arena_allocate(
        sizeof *thread + (is_fiber ? 0 : sizeof(struct call_site) << CALL_SITE_BITS));

    if (thread) {
        thread->is_fiber = is_fiber;
        thread->call_sites = thread->own_call_sites;
    }
    /* Pairs with the acquire in threads_first(). */
    while (thread &&
           !atomic_compare_exchange_weak_explicit(&newest_record, &thread->next, thread,
                                                  memory_order_release, memory_order_relaxed)) {
    }
    return thread;
}

static struct checked_thread *pop_free_record(bool is_fiber)
{
    if (!timed_lock(&free_list_lock))
        return NULL;

    struct checked_thread *thread = free_lists[is_fiber];
    if (thread)
        free_lists[is_fiber] = thread->next_free;
    timed_unlock(&free_list_lock);
    return thread;
}

struct checked_thread *record_allocate(bool is_fiber)
{
    struct checked_thread *thread = pop_free_record(is_fiber);

    if (!thread)
        return add_record(is_fiber);
    for (size_t i = 0; !is_fiber && i < 1 << CALL_SITE_BITS; i++)
        site_key_clear(&thread->call_sites[i].site_key);
    return thread;
}

void record_free(struct checked_thread *thread)
{
    record_set_state(thread, RECORD_FREE);
    if (!timed_lock(&free_list_lock))
        return;
    thread->next_free = free_lists[thread->is_fiber];
    free_lists[thread->is_fiber] = thread;
    timed_unlock(&free_list_lock);
}

void records_after_fork(void)
{
    free_list_lock = (struct timed_lock){0};
    free_lists[false] = free_lists[true] = NULL;
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        thread->lock = (sync_microlock_t){0};
        thread->history = (struct wait_history){0};
    }
}

void record_set_state(struct checked_thread *thread, enum record_state state)
{
    sync_microlock_lock(&thread->lock);
    thread->wait_stack = (struct wait_stack){0};
    thread->is_cancelled = false;
    atomic_store_explicit(&thread->failed_tries, 0, memory_order_relaxed);
    atomic_store_explicit(&thread->state, (uint8_t)state, memory_order_relaxed);
    sync_microlock_unlock(&thread->lock);
}

void thread_set_identity(struct checked_thread *thread, pid_t id)
{
    struct thread_identity who = {.id = id};

    (void)prctl(PR_GET_NAME, who.name);
    sync_microlock_lock(&thread->lock);
    thread->who = who;
    thread->handle = pthread_self();
    sync_microlock_unlock(&thread->lock);
}

void thread_refresh_name(struct checked_thread *thread)
{
    if (!thread->is_fiber)
        thread_set_identity(thread, thread->who.id);
}

struct thread_identity thread_identity_of(struct checked_thread *thread)
{
    struct thread_identity who = {0};

    if (lock_with_timeout(&thread->lock)) {
        who = thread->who;
        sync_microlock_unlock(&thread->lock);
    }
    if (record_state(thread) == RECORD_ALIVE && !thread->is_fiber)
        task_read_name(&who);
    return who;
}

void thread_note_cancel(uintptr_t handle)
{
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        if (record_state(thread) == RECORD_ALIVE && lock_with_timeout(&thread->lock)) {
            thread->is_cancelled |= thread->handle == handle;
            sync_microlock_unlock(&thread->lock);
        }
    }
}
