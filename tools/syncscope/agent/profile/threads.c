#include "agent/profile/threads.h"

#include <pthread.h>
#include <signal.h>
#include <urcu/rculist.h>

#include "agent/registry.h"
#include "agent/timed_lock.h"
#include "base/arena.h"
#include "base/sanitizers.h"

struct member {
    struct cds_list_head link;
    struct member *next_ended;
    uint64_t last_walk;   /* that visited it. Under its thread's lock */
    uint64_t walks_begun; /* when it joined the list */
    struct thread thread;
};

static struct registry {
    sync_microlock_t lock; /* for writers of both lists */
    struct cds_list_head live;
    struct member *ended; /* off the list, but a walk may still be on them */
    uint64_t walks_begun; /* under `lock`, as is the next */
    bool is_walking;
    struct thread finished;
    /*
     * Under the lock of `finished`. A thread that ends after its visit is put by for the next walk,
     * since this one may have counted its last wait already, as one that was under way.
     */
    uint64_t walk; /* the number of the present one, or of the next */
    struct tree finished_late;
    _Atomic uint64_t dropped;
} registry;

static AGENT_THREAD_LOCAL struct member *self;

uint64_t threads_count_dropped(uint64_t more)
{
    return atomic_fetch_add_explicit(&registry.dropped, more, memory_order_relaxed) + more;
}

void thread_file(struct thread *thread)
{
    if (thread->unfiled.stack && !tree_add_wait(&thread->tree, thread->unfiled.stack,
                                                thread->unfiled.lock, thread->unfiled.time))
        threads_count_dropped(1);
    thread->unfiled.stack = NULL;
}

/* A handler that never returned would keep a lock that every other thread needs. */
static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    return old;
}

static void retire(struct member *member)
{
    const sigset_t mask = block_signals();

    /* Both at once, so that a walk finds the metrics in one tree or the other. */
    sync_microlock_lock(&member->thread.lock);
    thread_file(&member->thread);
    sync_microlock_lock(&registry.finished.lock);
    threads_count_dropped(tree_drain(&member->thread.tree, tree_absorb,
                                     member->last_walk == registry.walk ? &registry.finished_late
                                                                        : &registry.finished.tree));
    sync_microlock_unlock(&registry.finished.lock);
    tree_free(&member->thread.tree);
    sync_microlock_unlock(&member->thread.lock);

    sync_microlock_lock(&registry.lock);
    cds_list_del_rcu(&member->link);
    /* Members join at the front, so a walk cannot come to one that joined after it began. */
    const bool is_in_reach = registry.is_walking && member->walks_begun != registry.walks_begun;
    if (is_in_reach) {
        member->next_ended = registry.ended;
        registry.ended = member;
    }
    sync_microlock_unlock(&registry.lock);
    if (!is_in_reach)
        arena_free(member, sizeof *member);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void release_own_record(void)
{
    struct member *member = self;

    self = NULL;
    if (member)
        retire(member);
}

void threads_forget_all(void)
{
    registry = (struct registry){.live = CDS_LIST_HEAD_INIT(registry.live), .walk = 1};
    tree_init(&registry.finished.tree);
    tree_init(&registry.finished_late);
    self = NULL;
}

void threads_start(void)
{
    threads_forget_all();
    registry_on_exit(EXIT_RELEASE, release_own_record);
}

struct thread *thread_current(void)
{
    return self ? &self->thread : NULL;
}

struct thread *thread_register(void)
{
    if (self || !registry_watch_exit())
        return thread_current();

    struct member *member = arena_allocate(sizeof *member);
    if (!member)
        return NULL;
    tree_init(&member->thread.tree);

    const sigset_t mask = block_signals();
    sync_microlock_lock(&registry.lock);
    member->walks_begun = registry.walks_begun;
    cds_list_add_rcu(&member->link, &registry.live);
    sync_microlock_unlock(&registry.lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    self = member;
    return &member->thread;
}

/* Returns the first link. */
static struct cds_list_head *begin_walk(void)
{
    sync_microlock_lock(&registry.lock);
    struct cds_list_head *first = registry.live.next;
    registry.walks_begun++;
    registry.is_walking = true;
    sync_microlock_unlock(&registry.lock);
    return first;
}

/* liburcu orders its lists with volatile accesses and fences, which TSan does not follow. */
static struct cds_list_head *next_link(struct cds_list_head *link)
{
    if (WITH_THREAD_SANITIZER)
        sync_microlock_lock(&registry.lock);

    struct cds_list_head *next = rcu_dereference(link->next);
    if (WITH_THREAD_SANITIZER)
        sync_microlock_unlock(&registry.lock);
    return next;
}

/*
 * The walk that has just ended was the only reader, so that is the grace period. liburcu's own
 * would also wait for the program's readers, if it uses liburcu too, and could deadlock with them.
 */
static void end_walk(void)
{
    sync_microlock_lock(&registry.lock);
    struct member *member = registry.ended;
    registry.ended = NULL;
    registry.is_walking = false;
    sync_microlock_unlock(&registry.lock);

    for (struct member *next; member; member = next) {
        next = member->next_ended;
        arena_free(member, sizeof *member);
    }
}

void threads_visit(void (*visit)(void *context, struct thread *thread), void *context)
{
    const sigset_t mask = block_signals();
    const sync_deadline_t give_up = sync_deadline_after(LOCK_TIMEOUT);

    for (struct cds_list_head *link = begin_walk(); link != &registry.live;
         link = next_link(link)) {
        struct member *member = cds_list_entry(link, struct member, link);
        struct thread *thread = &member->thread;

        /* One that is suspended keeps its metrics for the next walk. We may be its handler. */
        if (sync_microlock_lock_until(&thread->lock,
                                      member == self ? sync_deadline_at(0) : give_up)) {
            thread_file(thread);
            visit(context, thread);
            member->last_walk = registry.walk;
            sync_microlock_unlock(&thread->lock);
        }
    }

    sync_microlock_lock(&registry.finished.lock);
    visit(context, &registry.finished);
    threads_count_dropped(
        tree_drain(&registry.finished_late, tree_absorb, &registry.finished.tree));
    registry.walk++;
    sync_microlock_unlock(&registry.finished.lock);
    end_walk();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
